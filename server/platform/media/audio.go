package media

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"io"
)

// maxElements bounds the walk through a container's headers.
const maxElements = 2000

func wavSeconds(file *io.SectionReader) float64 {
	var bytesPerSecond uint32
	offset := int64(12)
	for range maxElements {
		chunk := readAt(file, offset, 20)
		if len(chunk) < 8 {
			break
		}
		size := int64(binary.LittleEndian.Uint32(chunk[4:]))
		switch offset += 8; {
		case string(chunk[:4]) == "fmt " && len(chunk) == 20:
			bytesPerSecond = binary.LittleEndian.Uint32(chunk[16:])
		case string(chunk[:4]) == "data" && bytesPerSecond > 0:
			// A recorder that streams writes a size that it does not know yet.
			return float64(min(size, file.Size()-offset)) / float64(bytesPerSecond)
		}
		offset += size + size%2
	}
	return 0
}

// oggSeconds divides the position in the first stream's last page by that stream's rate.
func oggSeconds(file *io.SectionReader) float64 {
	const headerBytes, maxPageBytes = 27, 65307
	first := readAt(file, 0, 512)
	if len(first) < headerBytes || len(first) < headerBytes+int(first[26])+16 {
		return 0
	}
	var rate, skipped int64
	switch packet := first[headerBytes+int(first[26]):]; {
	case bytes.HasPrefix(packet, []byte("OpusHead")):
		rate, skipped = 48000, int64(binary.LittleEndian.Uint16(packet[10:]))
	case bytes.HasPrefix(packet, []byte("\x01vorbis")):
		rate = int64(binary.LittleEndian.Uint32(packet[12:]))
	}
	tail := readAt(file, max(0, file.Size()-2*maxPageBytes), 2*maxPageBytes)
	for end := len(tail); rate > 0; {
		if end = bytes.LastIndex(tail[:end], []byte("OggS\x00")); end < 0 {
			break
		}
		if page := tail[end:]; len(page) >= headerBytes && bytes.Equal(page[14:18], first[14:18]) {
			if position := int64(binary.LittleEndian.Uint64(page[6:])); position >= 0 {
				return float64(position-skipped) / float64(rate)
			}
		}
	}
	return 0
}

// mp3Seconds adds up every frame, since a file of varying rate need not state its length.
func mp3Seconds(file *io.SectionReader) (seconds float64, found bool) {
	const longestGap, framesOfProof = 4 << 10, 3
	var start int64
	tag := readAt(file, 0, 10)
	tagged := len(tag) == 10 && string(tag[:3]) == "ID3"
	if tagged {
		start = 10 + (int64(tag[6]&0x7f)<<21 | int64(tag[7]&0x7f)<<14 | int64(tag[8]&0x7f)<<7 | int64(tag[9]&0x7f))
	}
	frames := bufio.NewReader(io.NewSectionReader(file, start, max(0, file.Size()-start)))
	for inRow, skipped := 0, 0; found || skipped < longestGap; {
		header, _ := frames.Peek(4)
		if len(header) < 4 {
			break
		}
		size, duration := mp3Frame(header)
		if inRow++; size == 0 {
			size, inRow, skipped = 1, 0, skipped+1
		}
		seconds, found = seconds+duration, found || inRow == framesOfProof
		_, _ = frames.Discard(size) // The next Peek finds the end.
	}
	if !found {
		return 0, tagged
	}
	return seconds, true
}

// mp3Frame returns the size and duration of a layer III frame, or zeros.
func mp3Frame(header []byte) (size int, seconds float64) {
	const mpeg25, reserved, mpeg2, mpeg1 = 0, 1, 2, 3
	version, layer, speed, frequency := header[1]>>3&3, header[1]>>1&3, header[2]>>4, header[2]>>2&3
	if header[0] != 0xff || header[1]&0xe0 != 0xe0 || version == reserved || layer != 1 || speed == 0 || speed == 15 || frequency == 3 {
		return 0, 0
	}
	rate := [...]int{44100, 48000, 32000}[frequency] / [...]int{mpeg1: 1, mpeg2: 2, mpeg25: 4}[version]
	samples, kilobits := 576, [...]int{0, 8, 16, 24, 32, 40, 48, 56, 64, 80, 96, 112, 128, 144, 160}[speed]
	if version == mpeg1 {
		samples, kilobits = 1152, [...]int{0, 32, 40, 48, 56, 64, 80, 96, 112, 128, 160, 192, 224, 256, 320}[speed]
	}
	return samples*kilobits*125/rate + int(header[2]>>1&1), float64(samples) / float64(rate)
}
