package action

import (
	"strings"
	"testing"
)

func TestAChangeKeepsAFilesEncodingAndLineEndings(t *testing.T) {
	t.Parallel()
	twoLines, whole := Change{Old: "a\nb", New: "é\nb"}, Change{New: "x\ny\n", Whole: true}
	for name, tc := range map[string]struct {
		change       Change
		before, want string
	}{
		"plain":              {twoLines, "a\nb", "é\nb"},
		"CRLF and a mark":    {twoLines, "\uFEFFa\r\nb\r\n", "\uFEFFé\r\nb\r\n"},
		"mixed, at CRLF":     {twoLines, "1\n2\na\r\nb\n", "1\n2\né\r\nb\n"},
		"mixed, at LF":       {twoLines, "1\r\n2\r\na\nb\r\n", "1\r\n2\r\né\nb\r\n"},
		"a line is added":    {Change{Old: "a", New: "a\nz"}, "a\r\nb\r\n", "a\r\nz\r\nb\r\n"},
		"Latin-1 nearby":     {twoLines, "caf\xe9\r\na\r\nb", "caf\xe9\r\né\r\nb"},
		"UTF-16LE":           {twoLines, "\xff\xfea\x00\r\x00\n\x00b\x00", "\xff\xfe\xe9\x00\r\x00\n\x00b\x00"},
		"UTF-16BE, whole":    {whole, "\xfe\xff\x00a", "\xfe\xff\x00x\x00\n\x00y\x00\n"},
		"CRLF, whole":        {whole, "a\r\n", "x\r\ny\r\n"},
		"signs of a pattern": {Change{Old: "(a\n.*", New: "$1\n"}, "(a\r\n.*!", "$1\r\n!"},
		"twice":              {twoLines, "a\nb a\r\nb", "2 times"},
		"binary":             {twoLines, "a\nb\x00", "only text files"},
		"broken UTF-16":      {whole, "\xff\xfea\x00b", "only text files"},
	} {
		got, err := tc.change.apply([]byte(tc.before))
		if err == nil && string(got) != tc.want || err != nil && !strings.Contains(err.Error(), tc.want) {
			t.Errorf("%s: got %q, %v; want %q", name, got, err, tc.want)
		}
	}
}
