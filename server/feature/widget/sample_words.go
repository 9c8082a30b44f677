package widget

import (
	"cmp"
	"context"
	_ "embed"
	"encoding/json"
	"regexp"
	"sync"

	"clark/server/platform/locale"
)

//go:embed sample_words.json
var sampleWordsFile []byte

// sampleWords are the samples' texts by their English, and then by language.
var sampleWords = sync.OnceValue(func() (words map[string]map[string]string) {
	if err := json.Unmarshal(sampleWordsFile, &words); err != nil {
		panic("read sample_words.json: " + err.Error()) // It is embedded, and so fails every test.
	}
	return words
})

var jsonString = regexp.MustCompile(`"(?:[^"\\]|\\.)*"`)

func sampleText(ctx context.Context, english string) string {
	return cmp.Or(sampleWords()[english][locale.From(ctx).Tag], english)
}

// sampleJSON words every string of a document alike, so that props still name their dataset's columns.
func sampleJSON(ctx context.Context, document []byte) json.RawMessage {
	return jsonString.ReplaceAllFunc(document, func(literal []byte) []byte {
		var text string
		_ = json.Unmarshal(literal, &text) // The pattern matches only strings.
		return encode(sampleText(ctx, text))
	})
}
