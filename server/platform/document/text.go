package document

import (
	"bytes"
	"errors"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"
	utf16 "golang.org/x/text/encoding/unicode"

	"clark/server/platform/document/pdf"
)

// PageBreak stands between the pages of a PDF's text.
const PageBreak = "\f"

// decodeText returns text in UTF-8, with plain line ends and no byte-order mark.
func decodeText(data []byte) (string, error) {
	var zeros [2]int
	for i, b := range data {
		if b == 0 {
			zeros[i%2]++
		}
	}
	// Text that is not Latin has few zeros in UTF-16, but its line ends still have one.
	if !utf8.Valid(data) {
		inner := bytes.TrimRight(data, "\x00")
		for order, lineEnd := range []string{"\x00\n", "\n\x00"} {
			if bytes.Index(inner, []byte(lineEnd))%2 == 0 && zeros[order] >= zeros[1-order] {
				zeros[order] = len(data)
			}
		}
	}
	source := encoding.Nop
	switch starts := func(mark string) bool { return bytes.HasPrefix(data, []byte(mark)) }; {
	case starts("\xff\xfe\x00\x00") || starts("\x00\x00\xfe\xff"):
		return "", unreadable("it is in UTF-32: save it as UTF-8")
	case starts("\xfe\xff") || !starts("\xff\xfe") && zeros[0] > len(data)/4:
		source = utf16.UTF16(utf16.BigEndian, utf16.IgnoreBOM)
	case starts("\xff\xfe") || zeros[1] > len(data)/4:
		source = utf16.UTF16(utf16.LittleEndian, utf16.IgnoreBOM)
	case !utf8.Valid(data):
		return decodeLegacy(data)
	}
	decoded, err := source.NewDecoder().Bytes(data)
	return plainLines(string(decoded)), err
}

// decodeLegacy reads what is not UTF-8 as Windows-1252, and keeps what is, since files get
// joined. It refuses text that would come out as rows of accents, as other scripts do,
// or with signs inside its words, as Polish does.
func decodeLegacy(data []byte) (string, error) {
	var text strings.Builder
	legacy, unlikely, run := 0, 0, 0
	for line := range bytes.Lines(data) {
		if utf8.Valid(line) {
			text.Write(line)
			continue
		}
		for i, b := range line {
			text.WriteRune(charmap.Windows1252.DecodeByte(b))
			if run++; b <= unicode.MaxASCII {
				run = 0
				continue
			}
			if legacy++; run > 3 || signInWord(line, i) {
				unlikely++
			}
		}
	}
	if unlikely*8 > legacy {
		return "", unreadable("its encoding is not UTF-8, UTF-16 or Windows-1252: save it as UTF-8")
	}
	return plainLines(text.String()), nil
}

func signInWord(line []byte, i int) bool {
	letter := func(at int) bool {
		return at >= 0 && at < len(line) && unicode.IsLetter(charmap.Windows1252.DecodeByte(line[at]))
	}
	return strings.ContainsRune("£¥³¹¼¾¿±¶", rune(line[i])) && letter(i+1) && (letter(i-1) || line[i] == '£' && line[i+1] > unicode.MaxASCII)
}

func plainLines(text string) string {
	text = strings.TrimSuffix(strings.TrimLeft(text, "\uFEFF"), "\x1a") // DOS ends a file so.
	return strings.NewReplacer("\r\r\n", "\n", "\r\n", "\n", "\r", "\n").Replace(text)
}

func pdfText(data []byte) (text string, pageCount int, _ error) {
	pages, err := pdf.Text(data)
	if errors.Is(err, pdf.ErrPassword) {
		return "", 0, unreadable("it needs a password: save a copy without one")
	}
	text = strings.Join(pages, "\n"+PageBreak)
	switch known := strings.TrimSpace(strings.ReplaceAll(text, "\uFFFD", "")); {
	case err != nil:
	case strings.TrimSpace(text) == "":
		err = unreadable("it holds no text, as with a scan: attach its pages as pictures")
	case len(known) < strings.Count(text, "\uFFFD")*2:
		err = unreadable("its fonts do not say which letters they draw: attach its pages as pictures")
	}
	return text, len(pages), err
}
