package manual

import (
	"cmp"
	"math"
	"slices"
)

// The text is scored by BM25, with its usual constants. A word earns more in a heading or
// in what people ask, which say what the passage is about, and a little in its page's title.
const (
	saturation    = 1.2
	lengthPenalty = 0.6
	headingWeight = 1.3
	askedWeight   = 1.1
	titleWeight   = 0.4
	pairWeight    = 0.6 // Two words that are neighbours in the question and there.

	maxQuestionLength = 1000
)

type index struct {
	entries       []entry
	passagesWith  map[string]int
	averageLength float64
}

type entry struct {
	passage Passage
	counts  map[string]float64 // In the text.
	bonuses map[string]float64
	pairs   map[pair]bool
	length  float64
}

type pair [2]string

func pairsOf(terms []string) (pairs []pair) {
	for i := 1; i < len(terms); i++ {
		pairs = append(pairs, pair{min(terms[i-1], terms[i]), max(terms[i-1], terms[i])})
	}
	return pairs
}

func newEntry(passage Passage, asked []string) entry {
	e := entry{passage: passage, counts: map[string]float64{}, bonuses: map[string]float64{}, pairs: map[pair]bool{}}
	for _, term := range terms(passage.Text) {
		e.counts[term]++
		e.length++
	}
	e.favour(passage.Page, titleWeight)
	e.favour(passage.Heading, headingWeight)
	for _, phrase := range asked {
		e.favour(phrase, askedWeight)
	}
	return e
}

func (e entry) favour(phrase string, weight float64) {
	found := terms(phrase)
	for _, term := range found {
		e.bonuses[term] = max(e.bonuses[term], weight)
	}
	for _, p := range pairsOf(found) {
		e.pairs[p] = e.pairs[p] || weight > titleWeight
	}
}

func newIndex(passages []Passage) index {
	ix, asked := index{passagesWith: map[string]int{}}, askedFor()
	for _, passage := range passages {
		e := newEntry(passage, asked[passage.place])
		for term := range e.counts {
			ix.passagesWith[term]++
		}
		for term := range e.bonuses {
			if e.counts[term] == 0 {
				ix.passagesWith[term]++
			}
		}
		ix.entries = append(ix.entries, e)
		ix.averageLength += e.length / float64(len(passages))
	}
	return ix
}

func (ix index) rarity(term string) float64 {
	spread := float64(ix.passagesWith[term])
	return math.Log(1 + (float64(len(ix.entries))-spread+0.5)/(spread+0.5))
}

func (ix index) score(e entry, wanted []string, pairs []pair) (score float64) {
	held := 0.0
	for _, term := range wanted {
		count := e.counts[term]
		score += ix.rarity(term) * (e.bonuses[term] + count/(count+saturation*(1-lengthPenalty+lengthPenalty*e.length/ix.averageLength)))
		held += min(count+e.bonuses[term], 1)
	}
	for _, p := range pairs {
		if e.pairs[p] {
			score += pairWeight * (ix.rarity(p[0]) + ix.rarity(p[1]))
		}
	}
	return score * math.Sqrt(held) // One rare word must not outweigh all the others of a short question.
}

func (ix index) search(question []string, limit int) []Passage {
	type match struct {
		passage Passage
		score   float64
	}
	wanted, pairs := slices.Compact(slices.Sorted(slices.Values(question))), pairsOf(question)
	var matches []match
	for _, e := range ix.entries {
		if score := ix.score(e, wanted, pairs); score > 0 {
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
