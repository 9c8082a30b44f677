package servertest

import (
	"bytes"
	"image"
	"image/color"
	"image/png"
	"net/http"
	"net/http/httptest"
	"slices"
	"sync"
	"testing"
)

// TileServer stands in for a provider of map tiles, on loopback.
type TileServer struct {
	URL  string
	Tile []byte // What it answers with, unless told otherwise.

	mu       sync.Mutex
	requests []*http.Request
	answer   http.HandlerFunc
}

// NewTileServer starts one, until the test ends.
func NewTileServer(t testing.TB) *TileServer {
	t.Helper()
	squared := image.NewPaletted(image.Rect(0, 0, 256, 256), color.Palette{color.Gray{0xF0}, color.Gray{0xD8}})
	for i := range squared.Pix {
		squared.Pix[i] = uint8(i/256/128+i%256/128) % 2
	}
	var tile bytes.Buffer
	if err := png.Encode(&tile, squared); err != nil {
		t.Fatal(err)
	}
	s := &TileServer{Tile: tile.Bytes()}
	s.Answer(nil)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		s.mu.Lock()
		s.requests = append(s.requests, r.Clone(r.Context()))
		answer := s.answer
		s.mu.Unlock()
		answer(w, r)
	}))
	t.Cleanup(server.Close)
	s.URL = server.URL
	return s
}

// Answer changes how it answers. Nil means with its tile.
func (s *TileServer) Answer(answer http.HandlerFunc) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.answer = answer; answer == nil {
		s.answer = func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write(s.Tile) }
	}
}

// Requests returns all that it has been sent.
func (s *TileServer) Requests() []*http.Request {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.requests)
}
