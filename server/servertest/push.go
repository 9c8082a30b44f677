package servertest

import (
	"bytes"
	"crypto/aes"
	"crypto/cipher"
	"crypto/ecdh"
	"crypto/hkdf"
	"crypto/rand"
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"clark/server/wire"
)

// PushService stands in for a browser's push service, on loopback, and decrypts as the browser would.
type PushService struct {
	Subscription wire.PushSubscription
	// Status is what it answers with, if not zero.
	Status atomic.Int32

	t        testing.TB
	key      *ecdh.PrivateKey
	secret   []byte
	received chan Push
}

// Push is a message that a PushService took.
type Push struct {
	wire.Notification
	Plain  string
	Header http.Header
}

// NewPushService runs one until the test ends.
func NewPushService(t testing.TB) *PushService {
	t.Helper()
	s := &PushService{t: t, secret: []byte(rand.Text()[:16]), received: make(chan Push, 100)}
	s.key, _ = ecdh.P256().GenerateKey(rand.Reader)
	service := httptest.NewServer(http.HandlerFunc(s.receive))
	t.Cleanup(service.Close)
	encode := base64.RawURLEncoding.EncodeToString
	s.Subscription = wire.PushSubscription{Endpoint: service.URL + "/push", Keys: wire.PushKeys{P256DH: encode(s.key.PublicKey().Bytes()), Auth: encode(s.secret)}}
	return s
}

// Next waits for the next push.
func (s *PushService) Next() Push {
	s.t.Helper()
	select {
	case push := <-s.received:
		return push
	case <-time.After(30 * time.Second):
		s.t.Fatal("no push came")
		return Push{}
	}
}

func (s *PushService) receive(w http.ResponseWriter, r *http.Request) {
	if status := s.Status.Load(); status != 0 {
		w.WriteHeader(int(status))
		return
	}
	body, _ := io.ReadAll(r.Body)
	plain, err := s.decrypt(body)
	push := Push{Plain: string(plain), Header: r.Header}
	if err := errors.Join(err, json.Unmarshal(plain, &push.Notification)); err != nil {
		s.t.Errorf("read a push: %v", err)
	}
	s.received <- push
	w.WriteHeader(http.StatusCreated)
}

// decrypt follows RFC 8291.
func (s *PushService) decrypt(body []byte) ([]byte, error) {
	const keyStart, keyEnd = 21, 86
	if len(body) < keyEnd {
		return nil, io.ErrUnexpectedEOF
	}
	sender, err := ecdh.P256().NewPublicKey(body[keyStart:keyEnd])
	if err != nil {
		return nil, err
	}
	// Whatever fails from here on makes Open fail.
	shared, _ := s.key.ECDH(sender)
	material, _ := hkdf.Key(sha256.New, shared, s.secret, "WebPush: info\x00"+string(slices.Concat(s.key.PublicKey().Bytes(), sender.Bytes())), 32)
	key, _ := hkdf.Key(sha256.New, material, body[:16], "Content-Encoding: aes128gcm\x00", 16)
	nonce, _ := hkdf.Key(sha256.New, material, body[:16], "Content-Encoding: nonce\x00", 12)
	block, _ := aes.NewCipher(key)
	aead, _ := cipher.NewGCM(block)
	plain, err := aead.Open(nil, nonce, body[keyEnd:], nil)
	return bytes.TrimRight(plain, "\x00\x02"), err
}
