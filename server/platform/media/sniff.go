// Package media tells what a file is from its bytes, and how long a recording lasts from
// its container. It decodes nothing, and reads in bounded memory.
package media

import (
	"bytes"
	"io"
	"strings"
)

// The types that Sniff tells apart.
const (
	PNG       = "image/png"
	JPEG      = "image/jpeg"
	GIF       = "image/gif"
	WebP      = "image/webp"
	HEIF      = "image/heif"
	PDF       = "application/pdf"
	Zip       = "application/zip"
	Compound  = "application/x-ole-storage" // Office files before 2007, and later ones with a password.
	Text      = "text/plain"
	WAV       = "audio/wav"
	MP3       = "audio/mpeg"
	Ogg       = "audio/ogg"
	WebMAudio = "audio/webm"
	WebMVideo = "video/webm"
	MP4Audio  = "audio/mp4"
	MP4Video  = "video/mp4"
	Unknown   = "application/octet-stream"
)

const headBytes = 8 << 10

// Info is what a file's bytes say of it.
type Info struct {
	Type    string
	Seconds float64 // Zero if the container does not say.
}

// Sniff inspects a file. A read that fails counts as the file's end.
func Sniff(file *io.SectionReader) Info {
	head := readAt(file, 0, headBytes)
	at := func(offset int, marks ...string) bool {
		for _, mark := range marks {
			if len(head) >= offset && bytes.HasPrefix(head[offset:], []byte(mark)) {
				return true
			}
		}
		return false
	}
	switch {
	case at(0, "\x89PNG\r\n\x1a\n"):
		return Info{Type: PNG}
	case at(0, "\xff\xd8\xff"):
		return Info{Type: JPEG}
	case at(0, "GIF87a", "GIF89a"):
		return Info{Type: GIF}
	case at(0, "RIFF") && at(8, "WEBP"):
		return Info{Type: WebP}
	case bytes.HasPrefix(bytes.TrimLeft(head, "\uFEFF\x00 \r\n"), []byte("%PDF-")):
		return Info{Type: PDF}
	case at(0, "PK\x03\x04"):
		return Info{Type: Zip}
	case at(0, "\xd0\xcf\x11\xe0"):
		return Info{Type: Compound}
	case at(0, "RIFF") && at(8, "WAVE"):
		return Info{WAV, plausible(wavSeconds(file))}
	case at(0, "OggS\x00"):
		return Info{Ogg, plausible(oggSeconds(file))}
	case at(0, "\x1a\x45\xdf\xa3"):
		return webm(file)
	case at(0, "\x00") && at(4, "ftyp") && at(8, "hei", "mif1", "avif"):
		return Info{Type: HEIF}
	case at(0, "\x00") && at(4, "ftyp"):
		return mp4(file)
	case at(0, "\xff\xfe", "\xfe\xff", "\x00\x00\xfe\xff") || isText(head):
		return Info{Type: Text}
	}
	if seconds, found := mp3Seconds(file); found {
		return Info{MP3, plausible(seconds)}
	}
	return Info{Type: Unknown}
}

// isText takes any encoding of single bytes, and UTF-16 without a mark.
func isText(head []byte) bool {
	var zeros [2]int
	controls := 0
	for i, b := range head {
		if b == 0 {
			zeros[i%2]++
		} else if b < ' ' && !strings.ContainsRune("\t\n\v\f\r\x1a\x1b", rune(b)) {
			controls++
		}
	}
	if more, fewer := max(zeros[0], zeros[1]), min(zeros[0], zeros[1]); more > len(head)/4 {
		return fewer <= more/20 && controls <= len(head)/8
	}
	return controls+zeros[0]+zeros[1] <= len(head)/50
}

func plausible(seconds float64) float64 {
	if seconds > 0 && seconds < 1e9 { // Not so for NaN.
		return seconds
	}
	return 0
}

// readAt returns fewer bytes than asked for at the end of the file.
func readAt(file *io.SectionReader, offset int64, length int) []byte {
	data := make([]byte, length)
	n, _ := file.ReadAt(data, offset)
	return data[:n]
}
