package pdf

import (
	"bytes"
	"cmp"
	"crypto/aes"
	"crypto/cipher"
	"crypto/md5" //nolint:gosec // The format prescribes it.
	"crypto/rc4" //nolint:gosec // Likewise.
	"crypto/sha256"
	"crypto/sha512"
	"encoding/binary"
	"hash"
	"slices"
)

// padding is what the standard puts in the place of an empty password.
const padding = "\x28\xbf\x4e\x5e\x4e\x75\x8a\x41\x64\x00\x4e\x56\xff\xfa\x01\x08\x2e\x2e\x00\xb6\xd0\x68\x3e\x80\x2f\x0c\xa9\xfe\x64\x53\x69\x7a"

// cipher returns how to decrypt the streams of a file that opens without a password, as many
// statements and papers do. It follows ISO 32000-2, 7.6.4.
func (f *file) cipher() (func(*stream) []byte, error) {
	settings := get[dict](f, f.trailer["Encrypt"])
	if settings == nil {
		return func(s *stream) []byte { return s.raw }, nil
	}
	revision, user := int(get[float64](f, settings["R"])), []byte(get[string](f, settings["U"]))
	if revision >= 5 {
		if len(user) < 48 || !bytes.Equal(saltedHash(user[32:40], revision), user[:32]) {
			return nil, ErrPassword
		}
		key := decryptCBC(saltedHash(user[40:48], revision), append(make([]byte, aes.BlockSize), get[string](f, settings["UE"])...))
		return func(s *stream) []byte { return unpadded(decryptCBC(key, s.raw)) }, nil
	}
	id := as[string](append(f.list(f.trailer["ID"]), nil)[0])
	key := f.oldKey(settings, revision, id)
	proof := applyRC4(key, []byte(padding))
	if revision >= 3 {
		proof = sumMD5([]byte(padding + id))
		for round := range byte(20) {
			varied := slices.Clone(key)
			for i := range varied {
				varied[i] ^= round
			}
			proof = applyRC4(varied, proof)
		}
	}
	if !bytes.HasPrefix(user, proof) {
		return nil, ErrPassword
	}
	method := get[name](f, get[dict](f, get[dict](f, settings["CF"])[get[name](f, settings["StmF"])])["CFM"])
	return func(s *stream) []byte {
		seed := append(slices.Clip(key), byte(s.number), byte(s.number>>8), byte(s.number>>16), byte(s.generation), byte(s.generation>>8))
		if method == "AESV2" {
			return unpadded(decryptCBC(sumMD5(append(seed, "sAlT"...)), s.raw))
		}
		return applyRC4(sumMD5(seed)[:min(len(seed), md5.Size)], s.raw)
	}, nil
}

func (f *file) oldKey(settings dict, revision int, id string) []byte {
	length := min(max(int(cmp.Or(get[float64](f, settings["Length"]), 40))/8, 5), md5.Size)
	seed := binary.LittleEndian.AppendUint32([]byte(padding+get[string](f, settings["O"])), uint32(int64(get[float64](f, settings["P"]))))
	if seed = append(seed, id...); revision == 4 {
		if length = md5.Size; get[keyword](f, settings["EncryptMetadata"]) == "false" {
			seed = append(seed, 0xff, 0xff, 0xff, 0xff)
		}
	}
	key := sumMD5(seed)[:length]
	for round := 0; revision >= 3 && round < 50; round++ {
		key = sumMD5(key)[:length]
	}
	return key
}

// saltedHash is the standard's algorithm 2.B, for an empty password.
func saltedHash(salt []byte, revision int) []byte {
	first := sha256.Sum256(salt)
	key := first[:]
	for round, last := 0, 0; revision > 5 && (round < 64 || last > round-32); round++ {
		block, _ := aes.NewCipher(key[:16]) // The size is right.
		mixed := bytes.Repeat(key, 64)
		cipher.NewCBCEncrypter(block, key[16:32]).CryptBlocks(mixed, mixed)
		sum := 0
		for _, b := range mixed[:16] {
			sum += int(b)
		}
		next := [...]func() hash.Hash{sha256.New, sha512.New384, sha512.New}[sum%3]()
		next.Write(mixed)
		key, last = next.Sum(nil), int(mixed[len(mixed)-1])
	}
	return key[:32]
}

func sumMD5(data []byte) []byte {
	sum := md5.Sum(data) //nolint:gosec // The format prescribes it.
	return sum[:]
}

func applyRC4(key, data []byte) []byte {
	out := make([]byte, len(data))
	if c, err := rc4.NewCipher(key); err == nil { //nolint:gosec // The format prescribes it.
		c.XORKeyStream(out, data)
	}
	return out
}

// decryptCBC takes the first block as the initial vector.
func decryptCBC(key, data []byte) []byte {
	block, err := aes.NewCipher(key)
	if err != nil || len(data) < aes.BlockSize {
		return nil
	}
	out := slices.Clone(data[aes.BlockSize : len(data)/aes.BlockSize*aes.BlockSize])
	cipher.NewCBCDecrypter(block, data[:aes.BlockSize]).CryptBlocks(out, out)
	return out
}

func unpadded(data []byte) []byte {
	if len(data) == 0 {
		return nil
	}
	return data[:max(0, len(data)-int(data[len(data)-1]))]
}
