package action

import (
	"bytes"
	"regexp"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"

	"clark/server/runner"
	"clark/server/wire"
)

const byteOrderMark = "\uFEFF"

// Change is a change to one text file: an exact replacement, or with Whole, new content.
// The model is shown neither a file's encoding nor its line endings, so both are kept.
type Change struct {
	Old   string `json:"old,omitempty"`
	New   string `json:"new"`
	All   bool   `json:"all,omitempty"` // Replace every occurrence, not the only one.
	Whole bool   `json:"whole,omitempty"`
}

// encodingOf keeps a byte order mark as a character, and leaves all but UTF-16 as its bytes.
func encodingOf(content []byte) encoding.Encoding {
	switch {
	case bytes.HasPrefix(content, []byte{0xff, 0xfe}):
		return unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM)
	case bytes.HasPrefix(content, []byte{0xfe, 0xff}):
		return unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM)
	}
	return encoding.Nop
}

func textOf(content []byte) string {
	text, _ := encodingOf(content).NewDecoder().Bytes(content) // What is malformed is replaced.
	return string(text)
}

func (c Change) apply(content []byte) ([]byte, error) {
	text, encoder := textOf(content), encodingOf(content).NewEncoder()
	if again, err := encoder.Bytes([]byte(text)); err != nil || !bytes.Equal(again, content) || strings.ContainsRune(text+c.New, 0) {
		return nil, wire.Invalid("only text files can be changed this way, and text holds no NUL")
	}
	if !c.Whole {
		replaced, err := c.replace(text)
		if err != nil {
			return nil, err
		}
		return encoder.Bytes([]byte(replaced))
	}
	whole := withEndingsOf(text, c.New)
	if strings.HasPrefix(text, byteOrderMark) {
		whole = byteOrderMark + strings.TrimPrefix(whole, byteOrderMark)
	}
	return encoder.Bytes([]byte(whole))
}

func (c Change) replace(text string) (string, error) {
	if c.Old == "" || c.Old == c.New || !utf8.ValidString(c.Old) {
		return "", wire.Invalid("the old text must not be empty, and must differ from the new")
	}
	old, count := c.Old, strings.Count(text, c.Old)
	replaceAll := func() string { return strings.ReplaceAll(text, old, withEndingsOf(text, c.New)) }
	if strings.Contains(text, "\r\n") && strings.Contains(old, "\n") {
		anyEnding, err := regexp.Compile(strings.ReplaceAll(regexp.QuoteMeta(strings.ReplaceAll(old, "\r\n", "\n")), "\n", `\r?\n`))
		if err != nil {
			return "", wire.Invalid("the old text is too long: change less at once")
		}
		count = len(anyEnding.FindAllStringIndex(text, -1))
		replaceAll = func() string {
			return anyEnding.ReplaceAllStringFunc(text, func(found string) string { return withEndingsOf(found, c.New) })
		}
	}
	switch {
	case count == 0:
		return "", wire.Invalid("the old text is not in the file: it must match exactly, white space included and without line numbers")
	case count > 1 && !c.All:
		return "", wire.Invalid("the old text is in the file %d times: include more around it, or replace all", count)
	case len(text)+count*(len(c.New)-len(old)) > runner.MaxReadFile:
		return "", wire.Invalid("the file would be over the limit of %d bytes", runner.MaxReadFile)
	}
	return replaceAll(), nil
}

var toCRLF = strings.NewReplacer("\r\n", "\r\n", "\n", "\r\n")

// withEndingsOf gives text the line endings that most lines of a sample have.
func withEndingsOf(sample, text string) string {
	if 2*strings.Count(sample, "\r\n") > strings.Count(sample, "\n") {
		return toCRLF.Replace(text)
	}
	return text
}
