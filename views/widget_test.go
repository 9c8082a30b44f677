package views

import (
	"context"
	"math"
	"math/rand/v2"
	"regexp"
	"strings"
	"testing"

	"github.com/a-h/templ"

	"clark/auth"
	"clark/server/feature/widget"
	"clark/server/platform/locale"
	"clark/server/wire"
)

func drawWidget(t *testing.T, w wire.WidgetInstance) string {
	t.Helper()
	html, err := templ.ToGoHTML(t.Context(), Widget("w", w, 0))
	if err != nil {
		t.Fatal(err)
	}
	return string(html)
}

func TestEachWidgetHasItsComponentAndKeepsTextAsText(t *testing.T) {
	t.Parallel()
	library, _ := widget.Library(t.Context(), auth.Caller{}, wire.None{})
	// What samples call things begins with a capital, and their keywords do not.
	words := regexp.MustCompile(`"(\p{Lu}[^"]*)"`)
	var all strings.Builder
	for _, definition := range library.Widgets {
		sample, err := widget.Sample(t.Context(), definition.Name, nil)
		if err != nil {
			t.Fatal(err)
		}
		if language := locale.From(t.Context()); !language.Has("library.name."+definition.Name) || !language.Has("library.about."+definition.Name) {
			t.Errorf("the catalogues do not describe %s", definition.Name)
		}
		for _, document := range []*[]byte{(*[]byte)(&sample.Props), (*[]byte)(&sample.Data)} {
			*document = words.ReplaceAll(*document, []byte(`"$1\"><img>"`))
		}
		html := drawWidget(t, sample)
		if !strings.Contains(html, "&lt;img") && definition.Name != "code" || strings.Contains(html, "<img>") || strings.Contains(html, "cannot draw") {
			t.Errorf("%s is drawn as %s", definition.Name, html)
		}
		all.WriteString(html)
	}
	files, _ := Static()
	for name := range files {
		if sheet, found := strings.CutPrefix(name, "widgets/"); found && strings.HasSuffix(sheet, ".css") && sheet != "library.css" && !strings.Contains(all.String(), name) {
			t.Errorf("no widget uses %s", name)
		}
	}
	if html := drawWidget(t, wire.WidgetInstance{DefinitionID: "canvas.later@1"}); !strings.Contains(html, "cannot draw") {
		t.Errorf("an unknown widget is drawn as %s", html)
	}
}

func TestScalesHoldTheirValuesBetweenAFewTicks(t *testing.T) {
	t.Parallel()
	random := rand.New(rand.NewPCG(1, 2))
	for range 5000 {
		base := random.NormFloat64() * math.Pow(10, float64(random.IntN(590)-295)) * float64(random.IntN(3))
		values := []float64{base, base * (1 + math.Pow(10, -float64(random.IntN(20))))}[:1+random.IntN(2)]
		s := scaleOf(values, random.IntN(2) == 0)
		for _, value := range values {
			if at, ticks := s.at(value), len(s.ticks()); !(at > -0.01 && at < 100.01) || ticks < 2 || ticks > 7 {
				t.Fatalf("%v is at %v on %+v, with %d ticks", value, at, s, ticks)
			}
		}
	}
}

func TestNumbersAreWrittenInTheReadersWay(t *testing.T) {
	t.Parallel()
	in := func(language string) context.Context { return locale.With(t.Context(), locale.Negotiate(language)) }
	for got, want := range map[string]string{
		numeral(in("en"), "-1234567.25"):            "-1,234,567.25",
		numeral(in("pt"), "1234.5"):                 "1.234,5",
		numeral(in("vi"), "12345678901234567891"):   "12.345.678.901.234.567.891",
		numeral(in("en"), "2026"):                   "2026",
		amount(in("en"), 0.30000000000000004):       "0.3",
		scale{0, 2e6, 5e5}.label(in("en"), 1500000): "1.5M",
	} {
		if got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestLibrarySearchIgnoresToneMarks(t *testing.T) {
	t.Parallel()
	ctx := locale.With(t.Context(), locale.Negotiate("vi"))
	if !LibraryFinds(ctx, "bieu do duong", "line") || !LibraryFinds(ctx, "DÒNG LỆNH", "terminal") || LibraryFinds(ctx, "bieu do", "tree") {
		t.Error("the search finds the wrong entries")
	}
}
