package manual

import (
	"cmp"
	"slices"
	"strings"
	"sync"
	"unicode"

	"github.com/blevesearch/snowballstem"
	"github.com/blevesearch/snowballstem/english"
)

var stopWords = strings.Fields(`a about all an and are as at be being by can could do does else for from get have how i if in is it let
	make me much my of on or please should so something tell than that the there this to want was way we what when where which who
	use using why will with would you your clark hello help hey hi`)

// Each line is a word of the manual's, and then what people say for it.
const thesaurus = `
	administrator admin
	approve confirm
	attach upload
	cancel abort
	computer laptop pc mac desktop
	connect hook link integrate
	conversation chat thread
	create new generate
	delete remove erase
	deny block forbid
	language translate locale
	notification notify alert mute silence
	person people user colleague teammate
	reply response answer
	repository repo
	search find
	see view check
	several multiple many
	sign log login
	spend spent cost bill
	suspend ban disable
	switch change
	task ticket job
	terminal shell console
	upgrade update`

var manualWords = sync.OnceValue(func() map[string]string {
	preferred := map[string]string{}
	for line := range strings.Lines(thesaurus) {
		alike := strings.Fields(line)
		for _, word := range alike {
			preferred[stem(word)] = stem(alike[0])
		}
	}
	return preferred
})

func words(text string) []string {
	return strings.FieldsFunc(strings.ToLower(text), func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) })
}

func terms(text string) (stems []string) {
	for _, word := range words(text) {
		if len(word) > 1 && !slices.Contains(stopWords, word) {
			stems = append(stems, cmp.Or(manualWords()[stem(word)], stem(word)))
		}
	}
	return stems
}

func stem(word string) string {
	env := snowballstem.NewEnv(word)
	english.Stem(env)
	return env.Current()
}
