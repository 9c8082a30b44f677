package media

import (
	"encoding/binary"
	"io"
	"math"
	"math/bits"
)

// The ids of WebM's elements.
const (
	webmSegment   = 0x18538067
	webmInfo      = 0x1549a966
	webmTimescale = 0x2ad7b1
	webmDuration  = 0x4489
	webmTracks    = 0x1654ae6b
	webmTrack     = 0xae
	webmPicture   = 0xe0
	webmCluster   = 0x1f43b675
)

// webm reads the headers before the first cluster. A parent's children follow its header,
// so the walk needs no stack.
func webm(file *io.SectionReader) Info {
	kind, nanoseconds, ticks, offset := WebMAudio, 1e6, 0.0, int64(0)
	for range maxElements {
		header := readAt(file, offset, 24)
		id, rest := variableInteger(header)
		size, body := variableInteger(rest)
		if body == nil || id == webmCluster {
			break
		}
		size &^= 1 << (bits.Len64(size) - 1) // The mark of its length.
		offset, body = offset+int64(len(header)-len(body)), body[:min(size, uint64(len(body)))]
		switch {
		case id == webmSegment || id == webmInfo || id == webmTracks || id == webmTrack:
			continue
		case id == webmPicture:
			kind = WebMVideo
		case id == webmTimescale:
			nanoseconds = float64(bigEndian(body))
		case id == webmDuration && len(body) == 4:
			ticks = float64(math.Float32frombits(uint32(bigEndian(body))))
		case id == webmDuration:
			ticks = math.Float64frombits(bigEndian(body))
		}
		offset += int64(size)
	}
	return Info{kind, plausible(ticks * nanoseconds / 1e9)}
}

// variableInteger returns a nil rest if data holds none.
func variableInteger(data []byte) (value uint64, rest []byte) {
	if len(data) == 0 || data[0] == 0 || len(data) <= bits.LeadingZeros8(data[0]) {
		return 0, nil
	}
	length := bits.LeadingZeros8(data[0]) + 1
	return bigEndian(data[:length]), data[length:]
}

func bigEndian(data []byte) (value uint64) {
	for _, b := range data {
		value = value<<8 | uint64(b)
	}
	return value
}

// mp4 walks the boxes as webm does its elements. It reads QuickTime files too.
func mp4(file *io.SectionReader) Info {
	info, offset := Info{Type: Unknown}, int64(0)
	for range maxElements {
		box := readAt(file, offset, 40)
		if len(box) < 20 {
			break
		}
		size := int64(binary.BigEndian.Uint32(box))
		if size == 1 {
			size = int64(binary.BigEndian.Uint64(box[8:]))
		}
		switch name := string(box[4:8]); {
		case name == "moov" || name == "trak" || name == "mdia":
			size = 8
		case name == "hdlr" && string(box[16:20]) == "vide":
			info.Type = MP4Video
		case name == "hdlr" && string(box[16:20]) == "soun" && info.Type == Unknown:
			info.Type = MP4Audio
		case name == "mvhd" && len(box) == 40 && box[8] == 0:
			info.Seconds = plausible(float64(bigEndian(box[24:28])) / float64(bigEndian(box[20:24])))
		case name == "mvhd" && len(box) == 40:
			info.Seconds = plausible(float64(bigEndian(box[32:40])) / float64(bigEndian(box[28:32])))
		}
		if size < 8 || size > file.Size() {
			break
		}
		offset += size
	}
	return info
}
