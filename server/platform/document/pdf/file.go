// Package pdf extracts the text of PDF files. It bounds neither time nor memory, so it is
// for a capped process.
//
// It finds objects by scanning rather than through the cross-reference table, which also
// reads files whose table is damaged.
package pdf

import (
	"bytes"
	"cmp"
	"compress/zlib"
	"encoding/ascii85"
	"errors"
	"io"
	"maps"
	"regexp"
	"slices"
	"strconv"

	"golang.org/x/image/tiff/lzw"
)

// ErrPassword means that a file opens only with a password.
var ErrPassword = errors.New("the file needs a password")

type object struct {
	value  any
	offset int // The later of two definitions is the update.
}

type file struct {
	objects map[reference]object
	trailer dict
	decrypt func(*stream) []byte
	fonts   map[reference]*font
}

// Text returns the text of each page.
func Text(data []byte) (pages []string, err error) {
	f := &file{objects: map[reference]object{}, trailer: dict{}, fonts: map[reference]*font{}}
	f.scan(data)
	if f.decrypt, err = f.cipher(); err != nil {
		return nil, err
	}
	f.unpackObjects()
	root := get[dict](f, f.trailer["Root"])
	for _, o := range f.objects {
		if d := as[dict](o.value); root == nil && as[name](d["Type"]) == "Catalog" {
			root = d
		}
	}
	f.eachPage(root["Pages"], nil, map[reference]bool{}, func(page, resources dict) {
		var content []byte
		for _, part := range f.list(page["Contents"]) {
			content = append(append(content, f.decode(part)...), '\n')
		}
		pages = append(pages, f.pageText(content, resources))
	})
	if len(pages) == 0 {
		return nil, errors.New("it has no pages")
	}
	return pages, nil
}

func (f *file) scan(data []byte) {
	header := regexp.MustCompile(`(\d+)\s+(\d+)\s+obj|trailer`)
	for s := (scanner{rest: data}); ; {
		rest := s.rest
		at := header.FindSubmatchIndex(rest)
		if at == nil {
			return
		}
		s.rest = rest[at[1]:]
		value := s.next()
		d := as[dict](value)
		if at[2] < 0 || as[name](d["Type"]) == "XRef" {
			maps.Copy(f.trailer, d)
		}
		if at[2] < 0 {
			continue
		}
		number, _ := strconv.Atoi(string(rest[at[2]:at[3]]))
		generation, _ := strconv.Atoi(string(rest[at[4]:at[5]]))
		if s.skipSpace(); s.take("stream") {
			value = &stream{dict: d, raw: s.streamBytes(d), number: number, generation: generation}
		}
		f.objects[reference(number)] = object{value, len(data) - len(s.rest)}
	}
}

func (s *scanner) streamBytes(d dict) (raw []byte) {
	const end = "endstream"
	s.take("\r")
	s.take("\n")
	if length := int(as[float64](d["Length"])); length > 0 && length <= len(s.rest) && bytes.HasPrefix(bytes.TrimLeft(s.rest[length:], spaces), []byte(end)) {
		raw, s.rest = s.rest[:length], s.rest[length:]
	} else {
		raw, s.rest, _ = bytes.Cut(s.rest, []byte(end))
	}
	return raw
}

// unpackObjects adds the objects that lie compressed within streams.
func (f *file) unpackObjects() {
	for _, o := range slices.Collect(maps.Values(f.objects)) {
		packed := as[*stream](o.value)
		if packed == nil || as[name](packed.dict["Type"]) != "ObjStm" {
			continue
		}
		data, first := f.decode(packed), get[float64](f, packed.dict["First"])
		index := scanner{rest: data}
		for range min(int(get[float64](f, packed.dict["N"])), len(data)) {
			number, start := reference(as[float64](index.next())), int(first+as[float64](index.next()))
			if start >= 0 && start < len(data) && f.objects[number].offset <= o.offset {
				f.objects[number] = object{(&scanner{rest: data[start:]}).next(), o.offset}
			}
		}
	}
}

// get follows a reference.
func get[T any](f *file, value any) T {
	if ref, ok := value.(reference); ok {
		value = f.objects[ref].value
	}
	return as[T](value)
}

// list takes a single value as a list of one.
func (f *file) list(value any) array {
	if items := get[array](f, value); items != nil || value == nil {
		return items
	}
	return array{value}
}

func (f *file) eachPage(node any, resources dict, seen map[reference]bool, visit func(page, resources dict)) {
	if ref, ok := node.(reference); ok {
		if seen[ref] {
			return
		}
		seen[ref] = true
	}
	d := get[dict](f, node)
	if own := get[dict](f, d["Resources"]); own != nil {
		resources = own
	}
	if d != nil && d["Kids"] == nil {
		visit(d, resources)
	}
	for _, kid := range get[array](f, d["Kids"]) {
		f.eachPage(kid, resources, seen, visit)
	}
}

// decode returns what can be read of a stream.
func (f *file) decode(value any) []byte {
	s := get[*stream](f, value)
	if s == nil {
		return nil
	}
	data := f.decrypt(s)
	for _, filter := range f.list(s.dict["Filter"]) {
		var decoded io.Reader
		switch get[name](f, filter) {
		case "FlateDecode":
			decoded, _ = zlib.NewReader(bytes.NewReader(data))
		case "LZWDecode":
			decoded = lzw.NewReader(bytes.NewReader(data), lzw.MSB, 8)
		case "ASCII85Decode":
			data, _, _ = bytes.Cut(data, []byte("~"))
			decoded = ascii85.NewDecoder(bytes.NewReader(data))
		case "ASCIIHexDecode":
			decoded = bytes.NewReader(fromHex(data))
		}
		data, _ = io.ReadAll(cmp.Or[io.Reader](decoded, bytes.NewReader(nil)))
	}
	return data
}
