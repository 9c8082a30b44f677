package servertest

import (
	"bytes"
	"encoding/binary"
	"image"
	"image/color"
	"image/png"
	"testing"

	"clark/server/client"
	"clark/server/wire"
)

// Attach uploads a file that has to be accepted.
func Attach(t testing.TB, c *client.Client, conversationID, name string, content []byte) wire.AttachmentRef {
	t.Helper()
	ref, err := c.Attach(t.Context(), conversationID, name, bytes.NewReader(content))
	if err != nil {
		t.Fatalf("attach %s: %v", name, err)
	}
	return ref
}

// PNG returns a gradient, whose tint tells it from others.
func PNG(width, height int, tint uint8) []byte {
	picture := image.NewRGBA(image.Rect(0, 0, width, height))
	for y := range height {
		for x := range width {
			picture.SetRGBA(x, y, color.RGBA{tint, uint8(x * 255 / width), uint8(y * 255 / height), 255})
		}
	}
	var encoded bytes.Buffer
	_ = png.Encode(&encoded, picture) // Memory takes any write.
	return encoded.Bytes()
}

// WAV returns silence, in one channel of 8 bits.
func WAV(seconds, rate int) []byte {
	le, size := binary.LittleEndian, uint32(seconds*rate)
	header := append(le.AppendUint32([]byte("RIFF"), size+36), "WAVEfmt \x10\x00\x00\x00\x01\x00\x01\x00"...)
	header = append(le.AppendUint32(le.AppendUint32(header, uint32(rate)), uint32(rate)), "\x01\x00\x08\x00data"...)
	return append(le.AppendUint32(header, size), bytes.Repeat([]byte{128}, int(size))...)
}
