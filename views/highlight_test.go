package views

import (
	"html"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/a-h/templ"
)

func TestHighlightKeepsTheCodeAndItsBounds(t *testing.T) {
	t.Parallel()
	later, tags := time.Now().Add(time.Hour), regexp.MustCompile(`<[^>]*>`)
	for name, c := range map[string]struct {
		language, code string
		deadline       time.Time
		coloured       bool
	}{
		"known":       {"go", "if a < b {\r\n\treturn \"c\"\n}", later, true},
		"unfinished":  {"python", "# a", later, true},
		"unknown":     {"nonsense", "if a", later, false},
		"too long":    {"go", strings.Repeat("if a ", maxHighlightBytes), later, false},
		"out of time": {"go", "if a", time.Now(), false},
	} {
		drawn, err := templ.ToGoHTML(t.Context(), highlight(c.language, c.code, c.deadline))
		if text := html.UnescapeString(tags.ReplaceAllString(string(drawn), "")); err != nil || text != c.code {
			t.Errorf("%s: the code became %.80q, %v", name, text, err)
		}
		if coloured := strings.Contains(string(drawn), `class="hl-`); coloured != c.coloured {
			t.Errorf("%s: coloured = %v", name, coloured)
		}
	}
}
