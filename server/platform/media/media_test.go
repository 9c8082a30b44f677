package media_test

import (
	"bytes"
	"io"
	"math"
	"os"
	"testing"

	"clark/server/platform/media"
)

// recordings were made by ffmpeg. An MP3 has some frames of padding.
var recordings = map[string]media.Info{
	"tone.wav":     {Type: media.WAV, Seconds: 2},
	"tone.mp3":     {Type: media.MP3, Seconds: 2.23},
	"untagged.mp3": {Type: media.MP3, Seconds: 2.04},
	"vorbis.ogg":   {Type: media.Ogg, Seconds: 2},
	"opus.ogg":     {Type: media.Ogg, Seconds: 2},
	"tone.webm":    {Type: media.WebMAudio, Seconds: 2},
	"live.webm":    {Type: media.WebMAudio},
	"tone.m4a":     {Type: media.MP4Audio, Seconds: 2},
	"clip.webm":    {Type: media.WebMVideo, Seconds: 20},
	"clip.mp4":     {Type: media.MP4Video, Seconds: 2},
}

func read(t testing.TB, name string) []byte {
	t.Helper()
	data, err := os.ReadFile("testdata/" + name)
	if err != nil {
		t.Fatal(err)
	}
	return data
}

func sniff(data []byte) media.Info {
	return media.Sniff(io.NewSectionReader(bytes.NewReader(data), 0, int64(len(data))))
}

func TestRecordings(t *testing.T) {
	t.Parallel()
	for name, want := range recordings {
		if got := sniff(read(t, name)); got.Type != want.Type || math.Abs(got.Seconds-want.Seconds) > 0.01 {
			t.Errorf("%s: got %v, want %v", name, got, want)
		}
	}
}

func TestTextIsToldFromBinary(t *testing.T) {
	t.Parallel()
	for content, want := range map[string]string{
		"":                                 media.Text,
		"caf\xe9":                          media.Text,
		"a\x00b\x00c\x00":                  media.Text,
		"ID3 tags, explained":              media.Text,
		"<svg onload=alert(1)>":            media.Text,
		"\x7fELF\x02\x01\x01\x00\x00\x00":  media.Unknown,
		"\x00\x00\x00\x00\x00\x00\x00\x00": media.Unknown,
		"\x00\x00\x00\x18ftypheic":         media.HEIF,
	} {
		if got := sniff([]byte(content)).Type; got != want {
			t.Errorf("%q: got %s, want %s", content, got, want)
		}
	}
}

func FuzzContainers(f *testing.F) {
	for name := range recordings {
		data := read(f, name)
		f.Add(data[:min(len(data), 600)])
		f.Add(data[:40])
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		if got := sniff(data); got.Type == "" || got.Seconds < 0 || math.IsNaN(got.Seconds) || math.IsInf(got.Seconds, 0) {
			t.Errorf("got %v", got)
		}
	})
}
