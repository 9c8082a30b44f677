package manual

import (
	_ "embed"
	"strings"
)

// People seldom ask in the manual's words. Each line is a passage, as a link would name it,
// and then what they say when that passage is the answer.
//
//go:embed asked.txt
var askedList string

func askedFor() map[string][]string {
	asked := map[string][]string{}
	for line := range strings.Lines(askedList) {
		place, phrases, _ := strings.Cut(strings.TrimSpace(line), ": ")
		asked[place] = strings.Split(phrases, ", ")
	}
	return asked
}
