package locale

import (
	"io/fs"
	"maps"
	"os"
	"path"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/nicksnyder/go-i18n/v2/i18n"
)

func TestNegotiate(t *testing.T) {
	t.Parallel()
	for header, want := range map[string]string{
		"": "en", ";;;": "en", "de": "en", "en-GB,vi;q=0.5": "en", "de,vi;q=0.8": "vi", "vi-VN": "vi", "pt": "pt-BR", "pt-PT": "pt-BR",
	} {
		if got := Negotiate(header).Tag; got != want {
			t.Errorf("Negotiate(%q) = %s, want %s", header, got, want)
		}
	}
}

func TestTextFillsValuesAndPlurals(t *testing.T) {
	t.Parallel()
	for got, want := range map[string]string{
		Negotiate("en").Text("security.codesLeft", "Count", 1):        "1 code left",
		Negotiate("pt").Text("security.codesLeft", "Count", 2):        "2 códigos restantes",
		Negotiate("vi").Text("entry.welcomeNamed", "Name", "{{.}}<>"): "Chào {{.}}<>",
		Negotiate("vi").Text("no.such"):                               "no.such",
	} {
		if got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestLanguagesHaveTheSameMessagesAndValues(t *testing.T) {
	t.Parallel()
	placeholder := regexp.MustCompile(`{{[^}]*}}`)
	values := func(text string) []string { return slices.Sorted(slices.Values(placeholder.FindAllString(text, -1))) }
	for _, l := range languages() {
		for _, other := range languages() {
			for key, message := range l.messages {
				if theirs := other.messages[key]; theirs == nil || theirs.Other == "" {
					t.Errorf("%s lacks %s, which %s has", other.Tag, key, l.Tag)
				} else if !slices.Equal(values(message.Other), values(theirs.Other)) {
					t.Errorf("%s has other values in %s than in %s", key, l.Tag, other.Tag)
				}
			}
		}
	}
}

// A key is used where it is passed to t, or where a string has the form and area of
// one. A string that ends in a dot uses every key that it begins.
func TestViewsUseExactlyTheCatalogue(t *testing.T) {
	t.Parallel()
	unused, areas := maps.Clone(languages()[0].messages), map[string]bool{}
	for key := range unused {
		area, _, _ := strings.Cut(key, ".")
		areas[area] = true
	}
	literal := regexp.MustCompile(`(\bt\((?:ctx, )?)?["` + "`" + `](([a-z]+)\.[\w.-]*)["$]`)
	views := os.DirFS("../../../views")
	err := fs.WalkDir(views, ".", func(name string, _ fs.DirEntry, err error) error {
		generated := strings.HasSuffix(name, "_templ.go") || strings.HasSuffix(name, "_test.go") || strings.Contains(name, "vendor/")
		if err != nil || generated || !slices.Contains([]string{".templ", ".go", ".js"}, path.Ext(name)) {
			return err
		}
		source, err := fs.ReadFile(views, name)
		for _, match := range literal.FindAllStringSubmatch(string(source), -1) {
			switch called, key, area := match[1] != "", match[2], match[3]; {
			case strings.HasSuffix(key, "."):
				maps.DeleteFunc(unused, func(k string, _ *i18n.Message) bool { return strings.HasPrefix(k, key) })
			case !called && (!areas[area] || path.Ext(key) == ".js" || path.Ext(key) == ".css"):
			case !languages()[0].Has(key):
				t.Errorf("%s uses %s, which is in no catalogue", name, key)
			case path.Ext(name) == ".js" && !strings.HasPrefix(key, scriptPrefix):
				t.Errorf("%s uses %s, which pages do not hand to scripts", name, key)
			default:
				delete(unused, key)
			}
		}
		return err
	})
	if err != nil || len(unused) > 0 {
		t.Errorf("unused: %v, %v", slices.Sorted(maps.Keys(unused)), err)
	}
}
