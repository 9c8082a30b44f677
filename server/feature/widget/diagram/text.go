package diagram

import (
	"math"
	"strings"
	"unicode"

	"clark/server/wire"
)

// In pixels, for text of 13.
const (
	nodeTextWidth  = 170
	roundTextWidth = 110 // A diamond or a circle grows much faster with its text.
	labelTextWidth = 130
	nodePadding    = 12
	labelPadding   = 5
)

func sizeNode(node wire.DiagramNode) wire.DrawnNode {
	limit := nodeTextWidth
	if node.Shape == wire.ShapeDiamond || node.Shape == wire.ShapeCircle {
		limit = roundTextWidth
	}
	group := wrap(node.Group, limit)
	drawn := wire.DrawnNode{GroupLines: len(group), TextBox: textBox(append(group, wrap(node.Label, limit)...))}
	width, height := drawn.Size[0], drawn.Size[1]
	switch node.Shape {
	case wire.ShapeDiamond: // Three wide to two high, around the text's corners.
		width = width + height*3/2 + nodePadding
		height = width * 2 / 3
	case wire.ShapeCircle:
		width = int(math.Hypot(float64(width), float64(height))) + nodePadding
		height = width
	default:
		width, height = width+2*nodePadding, height+3*nodePadding/2
	}
	drawn.Size = wire.Point{even(max(width, 4*nodePadding)), even(height)}
	if node.Shape == wire.ShapeCircle {
		drawn.Size[1] = drawn.Size[0]
	}
	return drawn
}

func sizeLabel(label string) *wire.TextBox {
	if label == "" {
		return nil
	}
	box := textBox(wrap(label, labelTextWidth))
	box.Size = wire.Point{even(box.Size[0] + 2*labelPadding), box.Size[1] + 2}
	return &box
}

// even sizes keep centres whole.
func even(size int) int { return size + size%2 }

func textBox(lines []string) wire.TextBox {
	box := wire.TextBox{Lines: lines, Size: wire.Point{0, len(lines) * wire.DiagramLineHeight}}
	for _, line := range lines {
		box.Size[0] = max(box.Size[0], widthOf(line))
	}
	return box
}

// wrap breaks a text between words, and within a word that is too wide.
func wrap(text string, limit int) (lines []string) {
	for word := range strings.FieldsSeq(text) {
		if last := len(lines) - 1; last >= 0 && widthOf(lines[last]+" "+word) <= limit {
			lines[last] += " " + word
			continue
		}
		start, width := 0, 0
		for i, r := range word {
			if width += runeWidth(r); width > limit && runeWidth(r) > 0 {
				lines, start, width = append(lines, word[start:i]), i, runeWidth(r)
			}
		}
		lines = append(lines, word[start:])
	}
	return lines
}

func widthOf(text string) (width int) {
	for _, r := range text {
		width += runeWidth(r)
	}
	return width
}

// runeWidth is generous, because the reader's typeface is not known here.
func runeWidth(r rune) int {
	switch {
	case unicode.In(r, unicode.Mn, unicode.Me, unicode.Cf):
		return 0
	case strings.ContainsRune(" .,:;'!|iIjl", r):
		return 4
	case strings.ContainsRune("ftr()[]-/", r):
		return 6
	case strings.ContainsRune("mwMW@%", r):
		return 13
	case r >= 0x1F000:
		return 18
	case r >= 0x2000 || unicode.Is(unicode.Hangul, r):
		return 14
	case unicode.IsLower(r) || unicode.IsDigit(r):
		return 8
	default:
		return 10
	}
}
