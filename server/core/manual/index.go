package manual

import (
	"cmp"
	"math"
	"slices"
	"strings"
	"unicode"
)

// BM25's usual constants. A word in a heading counts as several in the text.
const (
	saturation    = 1.2
	lengthPenalty = 0.6
	headingWeight = 6

	maxQuestionLength = 1000
)

var stopWords = strings.Fields(`a about an and are as at be by can could do does for from get have how i if in is it me my of on
	or please should so tell that the there this to want we what when where which who why will with would you your clark hello help hey hi`)

type index struct {
	entries       []entry
	passagesWith  map[string]int
	averageLength float64
}

type entry struct {
	passage Passage
	counts  map[string]float64
	length  float64
}

func newIndex(passages []Passage) index {
	ix := index{passagesWith: map[string]int{}}
	for _, passage := range passages {
		e := entry{passage: passage, counts: map[string]float64{}}
		for _, term := range terms(passage.Page + " " + passage.Text) {
			e.counts[term]++
			e.length++
		}
		for _, term := range terms(passage.Heading) {
			e.counts[term] += headingWeight
		}
		for term := range e.counts {
			ix.passagesWith[term]++
		}
		ix.entries = append(ix.entries, e)
		ix.averageLength += e.length / float64(len(passages))
	}
	return ix
}

func (ix index) search(wanted []string, limit int) []Passage {
	type match struct {
		passage Passage
		score   float64
	}
	wanted = slices.Compact(slices.Sorted(slices.Values(wanted)))
	var matches []match
	for _, e := range ix.entries {
		score := 0.0
		for _, term := range wanted {
			count, spread := e.counts[term], float64(ix.passagesWith[term])
			rarity := math.Log(1 + (float64(len(ix.entries))-spread+0.5)/(spread+0.5))
			score += rarity * count / (count + saturation*(1-lengthPenalty+lengthPenalty*e.length/ix.averageLength))
		}
		if score > 0 {
			matches = append(matches, match{e.passage, score})
		}
	}
	slices.SortStableFunc(matches, func(a, b match) int { return cmp.Compare(b.score, a.score) })
	var best []Passage
	for _, m := range matches[:min(limit, len(matches))] {
		best = append(best, m.passage)
	}
	return best
}

func terms(text string) (stems []string) {
	for word := range strings.FieldsFuncSeq(strings.ToLower(text), func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) }) {
		if !slices.Contains(stopWords, word) {
			stems = append(stems, stem(word))
		}
	}
	return stems
}

// stem makes the common English forms of a word the same, crudely but on both sides.
func stem(word string) string {
	for _, suffix := range []string{"s", "ing", "ed", "ion", "e"} {
		if shorter, ok := strings.CutSuffix(word, suffix); ok && len(shorter) >= 3 {
			word = shorter
		}
	}
	return word
}
