package pdf

import (
	"bytes"
	"cmp"
	"slices"
	"strconv"
	"strings"
	"unicode/utf16"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/japanese"
	"golang.org/x/text/encoding/korean"
	"golang.org/x/text/encoding/simplifiedchinese"
	"golang.org/x/text/encoding/traditionalchinese"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/unicode/norm"
)

const maxCode = 0xffff

// font says what each code of a string means, and how wide it is in ems.
type font struct {
	codeBytes    int
	letters      map[int]string
	widths       map[int]float64
	defaultWidth float64
	// charset is set for a font whose strings are in a known encoding of several bytes.
	charset encoding.Encoding
}

func (f *file) font(value any) *font {
	ref, shared := value.(reference)
	if shared && f.fonts[ref] != nil {
		return f.fonts[ref]
	}
	d := get[dict](f, value)
	made := &font{codeBytes: 1, letters: map[int]string{}, widths: map[int]float64{}, defaultWidth: 0.5}
	if descendants := f.list(d["DescendantFonts"]); len(descendants) > 0 {
		made.codeBytes, made.charset = 2, charsetOf(string(get[name](f, d["Encoding"])))
		f.readCompositeWidths(made, get[dict](f, descendants[0]))
	} else {
		f.readSimple(made, d)
	}
	made.readUnicodeMap(f.decode(d["ToUnicode"]))
	if shared {
		f.fonts[ref] = made
	}
	return made
}

func charsetOf(cmap string) encoding.Encoding {
	switch has := func(part string) bool { return strings.Contains(cmap, part) }; {
	case has("UCS2") || has("UTF16"):
		return unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM)
	case has("RKSJ"):
		return japanese.ShiftJIS
	case has("GB"):
		return simplifiedchinese.GB18030
	case has("B5"):
		return traditionalchinese.Big5
	case has("KSC"):
		return korean.EUCKR
	}
	return nil
}

func (f *file) readSimple(made *font, d dict) {
	custom, base := get[dict](f, d["Encoding"]), charmap.Windows1252
	if cmp.Or(get[name](f, d["Encoding"]), get[name](f, custom["BaseEncoding"])) == "MacRomanEncoding" {
		base = charmap.Macintosh
	}
	for code := ' '; code <= 0xff; code++ {
		made.letters[int(code)] = string(base.DecodeByte(byte(code)))
	}
	if d["Encoding"] == nil { // TeX's fonts keep theirs in the font program.
		program, _, _ := bytes.Cut(f.decode(get[dict](f, d["FontDescriptor"])["FontFile"]), []byte("eexec"))
		for _, entry := range bytes.Split(program, []byte("dup "))[1:] {
			s := scanner{rest: entry}
			code := int(as[float64](s.next()))
			made.letters[code] = cmp.Or(glyphText(string(as[name](s.next()))), made.letters[code])
		}
	}
	code := 0
	for _, item := range get[array](f, custom["Differences"]) {
		if glyph, named := item.(name); named {
			made.letters[code] = cmp.Or(glyphText(string(glyph)), made.letters[code])
			code++
		} else {
			code = int(as[float64](item))
		}
	}
	unit := cmp.Or(get[float64](f, append(f.list(d["FontMatrix"]), nil)[0]), 0.001)
	for i, width := range get[array](f, d["Widths"]) {
		made.widths[int(get[float64](f, d["FirstChar"]))+i] = get[float64](f, width) * unit
	}
}

func (f *file) readCompositeWidths(made *font, d dict) {
	made.defaultWidth = cmp.Or(get[float64](f, d["DW"]), 1000) / 1000
	for items := get[array](f, d["W"]); len(items) >= 2; {
		first := max(0, int(get[float64](f, items[0])))
		if widths := get[array](f, items[1]); widths != nil || len(items) == 2 {
			for i, width := range widths {
				made.widths[first+i] = get[float64](f, width) / 1000
			}
			items = items[2:]
			continue
		}
		for code := first; code <= min(int(get[float64](f, items[1])), maxCode); code++ {
			made.widths[code] = get[float64](f, items[2]) / 1000
		}
		items = items[3:]
	}
}

func (f *font) readUnicodeMap(data []byte) {
	for s := (scanner{rest: data}); len(s.rest) > 0; {
		switch as[keyword](s.next()) {
		case "beginbfchar":
			for items := s.list("endbfchar"); len(items) >= 2; items = items[2:] {
				f.letters[codeOf(as[string](items[0]))] = fromUTF16(as[string](items[1]), 0)
			}
		case "beginbfrange":
			for items := s.list("endbfrange"); len(items) >= 3; items = items[3:] {
				first, last := codeOf(as[string](items[0])), codeOf(as[string](items[1]))
				for i, text := range as[array](items[2]) {
					f.letters[first+i] = fromUTF16(as[string](text), 0)
				}
				for code := first; code <= last && as[string](items[2]) != ""; code++ {
					f.letters[code] = fromUTF16(as[string](items[2]), code-first)
				}
			}
		}
	}
}

func codeOf(bytes string) (code int) {
	for _, b := range []byte(bytes) {
		code = (code<<8 | int(b)) & maxCode
	}
	return code
}

// fromUTF16 adds to the last unit, as a range of a character map does.
func fromUTF16(bytes string, add int) string {
	var units []uint16
	for pair := range slices.Chunk([]byte(bytes), 2) {
		units = append(units, uint16(codeOf(string(pair))))
	}
	if len(units) > 0 {
		units[len(units)-1] += uint16(add)
	}
	return string(utf16.Decode(units))
}

// glyphNames are the common ones of the Adobe Glyph List that no rule gives, each before its text.
const glyphNames = " exclam ! quotedbl \" numbersign # dollar $ percent % ampersand & quotesingle ' parenleft ( parenright ) asterisk * plus + comma , " +
	"hyphen - period . slash / zero 0 one 1 two 2 three 3 four 4 five 5 six 6 seven 7 eight 8 nine 9 colon : semicolon ; less < equal = greater > " +
	"question ? at @ bracketleft [ backslash \\ bracketright ] asciicircum ^ underscore _ grave ` braceleft { bar | braceright } asciitilde ~ " +
	"space \u00a0 quoteleft ‘ quoteright ’ quotedblleft “ quotedblright ” quotedblbase „ guillemotleft « guillemotright » endash – emdash — " +
	"bullet • ellipsis … dagger † daggerdbl ‡ section § paragraph ¶ copyright © registered ® trademark ™ degree ° minus − multiply × divide ÷ " +
	"plusminus ± periodcentered · Euro € sterling £ yen ¥ cent ¢ exclamdown ¡ questiondown ¿ ordfeminine ª ordmasculine º mu µ fi ﬁ fl ﬂ ff ﬀ " +
	"ffi ﬃ ffl ﬄ germandbls ß ae æ AE Æ oe œ OE Œ oslash ø Oslash Ø lslash ł Lslash Ł dcroat đ Dcroat Đ dotlessi ı eth ð thorn þ " +
	"lessequal ≤ greaterequal ≥ arrowright → "

// accentNames follow a letter in the name of a glyph.
const accentNames = " grave \u0300 acute \u0301 circumflex \u0302 tilde \u0303 macron \u0304 breve \u0306 dotaccent \u0307 dieresis \u0308 " +
	"ring \u030a hungarumlaut \u030b caron \u030c cedilla \u0327 ogonek \u0328 "

func glyphText(glyph string) (text string) {
	lookUp := func(table, key string) string {
		_, after, _ := strings.Cut(table, " "+key+" ")
		found, _, _ := strings.Cut(after, " ")
		return found
	}
	glyph, _, _ = strings.Cut(glyph, ".")
	for part := range strings.SplitSeq(glyph, "_") {
		digits := strings.TrimPrefix(strings.TrimPrefix(part, "u"), "ni")
		switch code, err := strconv.ParseUint(digits, 16, 21); {
		case len(part) <= 1:
			text += part
		case err == nil && digits != part && len(digits) >= 4:
			text += string(rune(code))
		case lookUp(accentNames, part[1:]) != "":
			text += norm.NFC.String(part[:1] + lookUp(accentNames, part[1:]))
		default:
			text += lookUp(glyphNames, part)
		}
	}
	return text
}
