package locale

import (
	"cmp"
	"embed"
	"encoding/json"
	"fmt"
	"io/fs"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
)

const (
	maxTranslatedBytes = 8 << 10
	maxNesting         = 8
)

// A Topic is a file of phrases that are tried only on a whole text of that kind, since
// they have too few words of their own to be told from anything else.
type Topic string

// The topics.
const (
	Operations Topic = "operation" // What a run asks to do, on cards and in the audit trail.
	Results    Topic = "result"    // The lines that Clark adds to what a tool gives.
	StandIns   Topic = "standin"   // What Clark writes where a person's or a model's words would be.
	terms      Topic = "term"      // Statuses and classes, as values of other phrases.
)

//go:embed phrases/*.json
var phraseFiles embed.FS

// phrases is in the order of trial, those with the most words of their own first.
var phrases = sync.OnceValue(loadPhrases)

// verb finds a value's place in a format, with its index if it has one, and its letter.
var verb = regexp.MustCompile(`%(?:\[(\d)\])?[.\d]*([A-Za-z%])`)

// phrase is a format that Clark's code fills in English, and its translations.
type phrase struct {
	format string
	in     map[string]string // By language.
	topic  Topic             // Empty for most.

	clue    string // The longest run of its own words, which spares most patterns from being compiled.
	length  int    // Of all its own words.
	pattern func() *regexp.Regexp
}

// loadPhrases panics on a malformed file, which is embedded and so fails every test.
func loadPhrases() (all []*phrase) {
	names, _ := fs.Glob(phraseFiles, "phrases/*.json")
	for _, name := range names {
		var file map[string]map[string]string
		data, _ := phraseFiles.ReadFile(name)
		if err := json.Unmarshal(data, &file); err != nil {
			panic(fmt.Sprintf("read %s: %v", name, err))
		}
		topic := Topic(strings.TrimSuffix(path.Base(name), ".json"))
		if !slices.Contains([]Topic{Operations, Results, StandIns, terms}, topic) {
			topic = ""
		}
		for format, in := range file {
			p := &phrase{format: format, in: in, topic: topic, pattern: sync.OnceValue(func() *regexp.Regexp { return patternOf(format, topic != "") })}
			for _, words := range verb.Split(format, -1) {
				if p.length += len(words); len(words) > len(p.clue) {
					p.clue = words
				}
			}
			all = append(all, p)
		}
	}
	slices.SortFunc(all, func(a, b *phrase) int { return cmp.Or(b.length-a.length, cmp.Compare(a.format, b.format)) })
	return all
}

// patternOf matches what fmt makes of a format. A value stops short of the marks that
// join phrases, unless it is set apart from the words before it, or the phrase stands alone.
func patternOf(format string, alone bool) *regexp.Regexp {
	pattern, from := "(?s)^", 0
	for _, at := range verb.FindAllStringIndex(format, -1) {
		before := format[from:at[0]]
		pattern, from = pattern+regexp.QuoteMeta(before), at[1]
		switch letter := format[from-1]; {
		case letter == '%':
			pattern += "%"
		case letter == 'd', letter == 'f':
			pattern += `(-?\d+(?:\.\d+)?)`
		case letter == 'q':
			pattern += `("(?:[^"\\]|\\.)*"|\[.*?\])`
		case alone, strings.HasSuffix(before, ": "), strings.HasSuffix(before, ". "), strings.HasSuffix(before, "\n"):
			pattern += `(.*?)`
		case at[0] == 0:
			pattern += `((?:[^\n;:]|[;:]\S)*?)`
		default:
			pattern += `((?:[^\n;]|;\S)*?)`
		}
	}
	return regexp.MustCompile(pattern + regexp.QuoteMeta(format[from:]) + "$")
}

// Translation returns, in l, a text that Clark wrote in English: a refusal, or a cause
// that it stored. It returns "" if l is English or no phrase fits.
//
// It works from the text alone, so it also serves for rows that an earlier release
// stored, and for what a runner or a library said. A person's or a model's own text
// must not be given to it.
func (l *Language) Translation(english string) string {
	if l.Tag == tags[0].String() || english == "" || len(english) > maxTranslatedBytes {
		return ""
	}
	if translated := l.translate(english, maxNesting); translated != english {
		return translated
	}
	return ""
}

// TranslationIn is Translation by one phrase of a topic.
func (l *Language) TranslationIn(topic Topic, english string) string {
	if l.Tag == tags[0].String() || len(english) > maxTranslatedBytes {
		return ""
	}
	return l.byOnePhrase(topic, english, maxNesting)
}

func (l *Language) byOnePhrase(topic Topic, text string, depth int) string {
	for _, p := range phrases() {
		if p.topic != topic || !strings.Contains(text, p.clue) {
			continue
		}
		if values := p.pattern().FindStringSubmatch(text); values != nil {
			return l.fill(p.in[l.Tag], values, depth)
		}
	}
	return ""
}

func (l *Language) translate(text string, depth int) string {
	if depth == 0 || text == "" {
		return text
	}
	if translated := l.byOnePhrase("", text, depth); translated != "" {
		return translated
	}
	if text[0] == '[' { // A cause may quote a command's output, with the mark of its ending.
		if translated := l.byOnePhrase(Results, text, depth); translated != "" {
			return translated
		}
	}
	if first, rest, found := strings.Cut(text, ". "); found { // A cause may go on in a provider's words.
		if translated := l.translate(first+".", 1); translated != first+"." {
			return translated + " " + l.translate(rest, depth-1)
		}
		if title := l.byOnePhrase("", first, depth); title != "" {
			return title + ". " + l.translate(rest, depth-1)
		}
	}
	// Faults come in lists, and after the name of what they are in.
	for _, joint := range []string{"\n", "; "} {
		if parts := strings.Split(text, joint); len(parts) > 1 {
			for i, part := range parts {
				parts[i] = l.translate(part, depth-1)
			}
			return strings.Join(parts, joint)
		}
	}
	if place, fault, found := strings.Cut(text, ": "); found {
		return l.translate(place, depth-1) + ": " + l.translate(fault, depth-1)
	}
	return text
}

// fill puts values, counted from 1, into a translation. Each goes in as it was written,
// but for one at %w, which is a phrase itself, one at %o, which is an operation,
// one at %t, which is a term, and a fraction, which takes a comma.
func (l *Language) fill(translation string, values []string, depth int) string {
	index := 0
	return verb.ReplaceAllStringFunc(translation, func(place string) string {
		parts := verb.FindStringSubmatch(place)
		if parts[2] == "%" {
			return "%"
		}
		if index++; parts[1] != "" {
			index, _ = strconv.Atoi(parts[1])
		}
		switch parts[2] {
		case "w":
			return l.translate(values[index], depth-1)
		case "o":
			return cmp.Or(l.byOnePhrase(Operations, values[index], depth-1), values[index])
		case "t":
			return cmp.Or(l.byOnePhrase(terms, values[index], depth-1), values[index])
		case "f":
			return strings.Replace(values[index], ".", ",", 1)
		}
		return values[index]
	})
}
