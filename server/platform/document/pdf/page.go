package pdf

import (
	"bytes"
	"cmp"
	"math"
	"slices"
	"strings"
	"unicode"

	"golang.org/x/text/unicode/norm"
)

// Distances between two glyphs, in ems.
const (
	wordGap      = 0.15
	columnGap    = 2
	lineGap      = 0.6
	paragraphGap = 1.9

	maxFormDepth = 8
)

type matrix [6]float64

func translation(x, y float64) matrix { return matrix{1, 0, 0, 1, x, y} }

func matrixOf(numbers array) matrix {
	m := translation(0, 0)
	for i := range min(len(numbers), len(m)) {
		m[i] = as[float64](numbers[i])
	}
	return m
}

func (m matrix) times(n matrix) matrix {
	return matrix{
		m[0]*n[0] + m[1]*n[2], m[0]*n[1] + m[1]*n[3], m[2]*n[0] + m[3]*n[2], m[2]*n[1] + m[3]*n[3],
		m[4]*n[0] + m[5]*n[2] + n[4], m[4]*n[1] + m[5]*n[3] + n[5],
	}
}

// graphics is the state that q saves and Q restores.
type graphics struct {
	transform                                    matrix
	font                                         *font
	size, letterSpace, wordSpace, scale, leading float64
}

// reader follows a page's drawing, and writes its text in the order in which it is drawn.
type reader struct {
	*file
	graphics
	cursor, lineStart matrix

	text       []byte
	endX, endY float64 // Of the last glyph.
	lastEm     float64
	// actual is the text of the glyphs being drawn, where the page gives it, until the first takes it.
	actual *string
}

func (f *file) pageText(content []byte, resources dict) string {
	r := reader{file: f, graphics: graphics{transform: translation(0, 0), font: f.font(nil), scale: 1}}
	r.run(content, resources, 0)
	return norm.NFC.String(strings.TrimSpace(string(r.text)))
}

func (r *reader) run(content []byte, resources dict, depth int) {
	var (
		operands array
		saved    []graphics
	)
	for s := (scanner{rest: content}); len(s.rest) > 0; {
		value := s.next()
		operator, ok := value.(keyword)
		if !ok {
			operands = append(operands, value)
			continue
		}
		operands = append(operands, nil, nil, nil) // So that missing ones read as zero.
		switch operator {
		case "q":
			saved = append(saved, r.graphics)
		case "Q":
			if last := len(saved) - 1; last >= 0 {
				r.graphics, saved = saved[last], saved[:last]
			}
		case "cm":
			r.transform = matrixOf(operands).times(r.transform)
		case "Tf":
			r.graphics.font, r.size = r.file.font(get[dict](r.file, resources["Font"])[as[name](operands[0])]), as[float64](operands[1])
		case "Do":
			r.form(get[dict](r.file, resources["XObject"])[as[name](operands[0])], resources, depth)
		case "ID":
			s.skipPicture()
		default:
			r.textOperator(operator, operands)
		}
		operands = operands[:0]
	}
}

func (s *scanner) skipPicture() {
	for len(s.rest) > 0 {
		var before []byte
		before, s.rest, _ = bytes.Cut(s.rest, []byte("EI"))
		if len(before) > 0 && len(s.rest) > 0 && strings.IndexByte(spaces+">", before[len(before)-1]) >= 0 && strings.IndexByte(spaces, s.rest[0]) >= 0 {
			return
		}
	}
}

func (r *reader) form(value any, resources dict, depth int) {
	form := get[*stream](r.file, value)
	if form == nil || depth == maxFormDepth || as[name](form.dict["Subtype"]) != "Form" {
		return
	}
	if own := get[dict](r.file, form.dict["Resources"]); own != nil {
		resources = own
	}
	outer := r.graphics
	r.transform = matrixOf(get[array](r.file, form.dict["Matrix"])).times(r.transform)
	r.run(r.decode(form), resources, depth+1)
	r.graphics = outer
}

func (r *reader) textOperator(operator keyword, operands array) {
	first, second := as[float64](operands[0]), as[float64](operands[1])
	switch operator {
	case "BT":
		r.startLine(translation(0, 0))
	case "Tm":
		r.startLine(matrixOf(operands))
	case "Tc":
		r.letterSpace = first
	case "Tw":
		r.wordSpace = first
	case "Tz":
		r.scale = first / 100
	case "TL":
		r.leading = first
	case "TD":
		r.leading = -second
		fallthrough
	case "Td":
		r.startLine(translation(first, second).times(r.lineStart))
	case `"`:
		r.wordSpace, r.letterSpace, operands = first, second, operands[2:]
		fallthrough
	case "T*", "'":
		r.startLine(translation(0, -r.leading).times(r.lineStart))
		fallthrough
	case "Tj":
		r.show(as[string](operands[0]))
	case "TJ":
		for _, item := range as[array](operands[0]) {
			r.advance(-as[float64](item) / 1000 * r.size)
			r.show(as[string](item))
		}
	case "BDC":
		if text, ok := strings.CutPrefix(as[string](as[dict](operands[1])["ActualText"]), "\xfe\xff"); ok {
			r.actual = new(fromUTF16(text, 0))
		}
	case "EMC":
		r.actual = nil
	}
}

func (r *reader) startLine(m matrix) { r.cursor, r.lineStart = m, m }

func (r *reader) advance(distance float64) {
	r.cursor = translation(distance*r.scale, 0).times(r.cursor)
}

func (r *reader) show(codes string) {
	f := r.graphics.font
	if f.charset != nil {
		text, _ := f.charset.NewDecoder().String(codes) // It replaces what it cannot read.
		r.glyph(text, float64(len(codes))/2*r.size)
		return
	}
	for bytes := range slices.Chunk([]byte(codes), f.codeBytes) {
		code := codeOf(string(bytes))
		width, known := f.widths[code]
		if !known {
			width = f.defaultWidth
		}
		r.glyph(cmp.Or(f.letters[code], "\uFFFD"), width*r.size)
		if r.advance(r.letterSpace); code == ' ' && f.codeBytes == 1 {
			r.advance(r.wordSpace)
		}
	}
}

// glyph writes a text, after the space or line break that its distance from the last one implies.
func (r *reader) glyph(text string, width float64) {
	if r.actual != nil {
		text, *r.actual = *r.actual, ""
	}
	at := r.cursor.times(r.transform)
	unit := math.Hypot(at[0], at[1])
	em := math.Abs(r.size) * math.Hypot(at[2], at[3])
	x, y, larger := at[4]-r.endX, at[5]-r.endY, max(em, r.lastEm)
	along, across := (x*at[0]+y*at[1])/unit/larger, math.Abs(y*at[0]-x*at[1])/unit/larger
	switch {
	case across > paragraphGap:
		r.separate("\n\n")
	case across > lineGap:
		r.separate("\n")
	case along > columnGap:
		r.separate("\t")
	case along > wordGap || along < -columnGap:
		r.separate(" ")
	}
	for _, letter := range text {
		switch {
		case unicode.IsSpace(letter):
			r.separate(" ")
		case letter >= 'ﬀ' && letter <= 'ﬆ' || unicode.Is(unicode.Radical, letter): // Fonts share these with plain letters.
			r.text = norm.NFKC.AppendString(r.text, string(letter))
		case !unicode.IsControl(letter):
			r.text = append(r.text, string(letter)...)
		}
	}
	r.advance(width)
	at = r.cursor.times(r.transform)
	r.endX, r.endY, r.lastEm = at[4], at[5], em
}

func (r *reader) separate(with string) {
	if r.text = bytes.TrimRight(r.text, " "); len(r.text) > 0 && (with[0] == '\n' || r.text[len(r.text)-1] > ' ') && !bytes.HasSuffix(r.text, []byte("\n\n")) {
		r.text = append(r.text, with...)
	}
}
