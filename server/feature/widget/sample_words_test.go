package widget

import (
	"encoding/json"
	"maps"
	"regexp"
	"slices"
	"testing"

	"clark/auth"
	"clark/server/platform/locale"
	"clark/server/wire"
)

func TestSamplesAreInTheReadersLanguage(t *testing.T) {
	t.Parallel()
	// What samples call things begins with a capital. These do too, and are names, codes or keywords.
	worded, same := regexp.MustCompile(`^[A-Z][a-z]`), regexp.MustCompile(`^(Point|LineString|Polygon|Asia/.*|Manila|Huế|Big Buck Bunny)$`)
	library, _ := Library(t.Context(), auth.Caller{}, wire.None{})
	unused, documents := maps.Clone(sampleWords()), slices.Clone(sampleDatasets)
	for _, definition := range library.Widgets {
		for _, language := range []string{"en", "vi", "pt-BR"} {
			sample, err := Sample(locale.With(t.Context(), locale.Negotiate(language)), definition.Name, nil)
			if err != nil {
				t.Errorf("%s in %s: %v", definition.Name, language, err)
			}
			if language == "en" {
				documents = append(documents, sample.Props...)
			}
		}
	}
	for _, literal := range jsonString.FindAll(documents, -1) {
		var text string
		if err := json.Unmarshal(literal, &text); err != nil {
			t.Fatal(err)
		}
		delete(unused, text)
		if in := sampleWords()[text]; worded.MatchString(text) && !same.MatchString(text) && (in["vi"] == "" || in["pt-BR"] == "") {
			t.Errorf("sample_words.json lacks %s", literal)
		}
	}
	if len(unused) > 0 {
		t.Errorf("no sample says %q", slices.Sorted(maps.Keys(unused)))
	}
}
