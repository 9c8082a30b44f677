package manual

import (
	"strings"
	"testing"

	"clark/docs"
)

func TestWhatPeopleAskNamesPassages(t *testing.T) {
	t.Parallel()
	m, err := New(docs.Pages, "")
	if err != nil {
		t.Fatal(err)
	}
	asked := askedFor()
	if len(asked) != strings.Count(askedList, "\n") {
		t.Error("asked.txt names a passage twice")
	}
	for _, e := range m.index().entries {
		delete(asked, e.passage.place)
	}
	for place := range asked {
		t.Errorf("asked.txt names %s, which is no passage", place)
	}
}
