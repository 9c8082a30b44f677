package locale

import (
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"
)

// Fold returns text as a search compares it: in lower case, and without accents or
// tone marks. The marks of other scripts, which are part of their letters, stay.
func Fold(text string) string {
	if !strings.ContainsFunc(text, func(r rune) bool { return r >= utf8.RuneSelf }) {
		return strings.ToLower(text)
	}
	return norm.NFC.String(strings.Map(func(r rune) rune {
		switch r = unicode.ToLower(r); {
		case r >= '\u0300' && r <= '\u036F':
			return -1
		case r == 'đ':
			return 'd'
		}
		return r
	}, norm.NFD.String(text)))
}
