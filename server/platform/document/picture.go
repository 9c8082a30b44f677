package document

import (
	"bytes"
	"encoding/binary"
	"image"
	"image/color"
	"image/draw"
	_ "image/gif" // Registers its format.
	"image/jpeg"
	"image/png"

	_ "golang.org/x/image/webp" // Registers its format.

	"clark/server/platform/media"
)

const (
	// MaxPictureBytes bounds the copy of a picture that a model gets.
	MaxPictureBytes = 768 << 10
	// Providers shrink a picture to about this, and refuse one that is far larger.
	maxSide   = 1568
	maxPixels = 64_000_000
)

// readPicture draws the picture anew, which also leaves out where and when it was taken.
func readPicture(mediaType string, data []byte) (Reading, error) {
	size, _, err := image.DecodeConfig(bytes.NewReader(data))
	if err != nil {
		return Reading{}, err
	}
	if size.Width < 1 || size.Height < 1 || int64(size.Width)*int64(size.Height) > maxPixels {
		return Reading{}, unreadable("it has %d×%d pixels, and the limit is %d million", size.Width, size.Height, maxPixels/1_000_000)
	}
	original, _, err := image.Decode(bytes.NewReader(data))
	if err != nil {
		return Reading{}, err
	}
	reading, orientation := Reading{Width: size.Width, Height: size.Height}, 1
	if mediaType == media.JPEG {
		orientation = exifOrientation(data)
	}
	if orientation > 4 {
		reading.Width, reading.Height = reading.Height, reading.Width
	}
	small := upright(shrink(original, maxSide), orientation)
	var encoded bytes.Buffer
	if mediaType != media.JPEG { // A screenshot's letters stay sharp.
		err = png.Encode(&encoded, small)
	}
	for quality := 85; err == nil && quality > 0 && (encoded.Len() == 0 || encoded.Len() > MaxPictureBytes); quality -= 20 {
		encoded.Reset()
		err = jpeg.Encode(&encoded, small, &jpeg.Options{Quality: quality})
	}
	reading.Data = encoded.Bytes()
	return reading, err
}

// shrink averages the pixels under each new one, over white. It holds one row at a time,
// where the scalers of x/image hold the whole picture as floats.
func shrink(source image.Image, side int) *image.RGBA {
	bounds := source.Bounds()
	width, height := bounds.Dx(), bounds.Dy()
	longest := max(width, height, side)
	small := image.NewRGBA(image.Rect(0, 0, max(1, width*side/longest), max(1, height*side/longest)))
	row, sums := image.NewRGBA(image.Rect(0, 0, width, 1)), make([]struct{ r, g, b, count int }, small.Rect.Dx())
	for y := range height {
		draw.Draw(row, row.Rect, source, bounds.Min.Add(image.Pt(0, y)), draw.Src)
		for x := range width {
			pixel, sum := row.Pix[4*x:], &sums[x*len(sums)/width]
			white := 255 - int(pixel[3])
			sum.r, sum.g, sum.b, sum.count = sum.r+int(pixel[0])+white, sum.g+int(pixel[1])+white, sum.b+int(pixel[2])+white, sum.count+1
		}
		if at := y * small.Rect.Dy() / height; at != (y+1)*small.Rect.Dy()/height {
			for x, sum := range sums {
				small.SetRGBA(x, at, color.RGBA{uint8(sum.r / sum.count), uint8(sum.g / sum.count), uint8(sum.b / sum.count), 255})
			}
			clear(sums)
		}
	}
	return small
}

// upright undoes one of Exif's eight orientations.
func upright(source *image.RGBA, orientation int) *image.RGBA {
	if orientation == 1 {
		return source
	}
	width, height := source.Rect.Dx(), source.Rect.Dy()
	if orientation > 4 {
		width, height = height, width
	}
	turned := image.NewRGBA(image.Rect(0, 0, width, height))
	for y := range height {
		for x := range width {
			from := image.Pt(x, y)
			if orientation%4 > 1 {
				from.X = width - 1 - x
			}
			if orientation%4 == 0 || orientation%4 == 3 {
				from.Y = height - 1 - y
			}
			if orientation > 4 {
				from.X, from.Y = from.Y, from.X
			}
			turned.SetRGBA(x, y, source.RGBAAt(from.X, from.Y))
		}
	}
	return turned
}

// exifOrientation says how a camera was held: 1 is upright.
func exifOrientation(data []byte) int {
	const orientationTag, entryBytes = 0x0112, 12
	_, tiff, _ := bytes.Cut(data[:min(len(data), 128<<10)], []byte("Exif\x00\x00"))
	if len(tiff) < 8 {
		return 1
	}
	var order binary.ByteOrder = binary.BigEndian
	if tiff[0] == 'I' {
		order = binary.LittleEndian
	}
	entries := tiff[min(int64(len(tiff)-2), int64(order.Uint32(tiff[4:]))):]
	count, entries := int(order.Uint16(entries)), entries[2:]
	for i := range min(count, len(entries)/entryBytes) {
		entry := entries[i*entryBytes:]
		if value := order.Uint16(entry[8:]); order.Uint16(entry) == orientationTag && value >= 1 && value <= 8 {
			return int(value)
		}
	}
	return 1
}
