package runner

import (
	"bytes"
	"cmp"
	"context"
	"io"
	"math"
	"os"
	"path"
	"regexp"
	"slices"

	"clark/server/wire"
)

const (
	defaultMatches, maxMatches = 200, 2000
	maxContext                 = 20
	maxPattern                 = 2000
	maxSearchedFile            = 16 << 20
	maxSearchText              = 1 << 20 // Bytes of lines in one result.
	shownLine                  = 400     // Bytes of a long line, around its match.
)

type searcher struct {
	pattern *regexp.Regexp
	context int
	limit   int
	content bytes.Buffer
	shown   int
	result  SearchResult
}

func (p *person) search(ctx context.Context, options SearchOptions) (SearchResult, error) {
	s, err := newSearcher(options)
	if err != nil {
		return SearchResult{}, err
	}
	wanted, err := globFilter(options.Glob)
	if err != nil {
		return SearchResult{}, err
	}
	at, err := p.locate(options.Path)
	if err != nil {
		return SearchResult{}, err
	}
	defer at.Close()
	ctx, cancel := context.WithTimeout(ctx, walkTimeout)
	defer cancel()

	if info, err := at.Stat(at.name); err != nil || !info.IsDir() {
		err = s.searchFile(ctx, at.Root, at.name, at.path)
		return s.result, fileFault(at.path, err)
	}
	complete, err := at.walk(ctx, math.MaxInt, func(entry found) bool {
		if entry.Type().IsRegular() && !entry.ignored && wanted(entry.relative) {
			_ = s.searchFile(ctx, at.Root, entry.name, path.Join(at.path, entry.relative)) // One unreadable file does not fail a search.
		}
		return !s.result.Truncated
	})
	s.result.Truncated = !complete
	slices.SortStableFunc(s.result.Matches, func(a, b Match) int { return comparePaths(a.Path, b.Path) })
	return s.result, err
}

func newSearcher(options SearchOptions) (*searcher, error) {
	switch {
	case options.Pattern == "" || len(options.Pattern) > maxPattern:
		return nil, wire.Invalid("a search needs a pattern of at most %d bytes", maxPattern)
	case options.Context < 0 || options.Context > maxContext:
		return nil, wire.Invalid("a search shows from 0 to %d lines of context", maxContext)
	case options.Limit < 0:
		return nil, wire.Invalid("the limit cannot be negative")
	}
	if options.IgnoreCase {
		options.Pattern = "(?i)" + options.Pattern
	}
	pattern, err := regexp.Compile(options.Pattern)
	if err != nil {
		return nil, wire.Invalid("the pattern is not an RE2 regular expression (%v): put a backslash before punctuation that is meant literally", err)
	}
	return &searcher{
		pattern: pattern, context: options.Context, limit: min(cmp.Or(options.Limit, defaultMatches), maxMatches),
		result: SearchResult{Matches: []Match{}},
	}, nil
}

func (s *searcher) searchFile(ctx context.Context, root *os.Root, name, shownPath string) error {
	content, err := s.load(root, name)
	if prefix, _ := s.pattern.LiteralPrefix(); err != nil || !bytes.Contains(content, []byte(prefix)) {
		return err
	}
	var before [][]byte
	number, end := 0, 0
	for line := range bytes.Lines(content) {
		number, end = number+1, end+len(line)
		line = bytes.TrimRight(line, "\r\n")
		where := s.pattern.FindIndex(line)
		if ctx.Err() != nil || where != nil && (len(s.result.Matches) == s.limit || s.shown > maxSearchText) {
			s.result.Truncated = true
			return nil
		}
		if where != nil {
			match := Match{Path: shownPath, Line: number, Text: s.show(line, where[0])}
			for _, line := range before {
				match.Before = append(match.Before, s.show(line, 0))
			}
			for line := range bytes.Lines(content[end:]) {
				if len(match.After) == s.context {
					break
				}
				match.After = append(match.After, s.show(bytes.TrimRight(line, "\r\n"), 0))
			}
			s.result.Matches = append(s.result.Matches, match)
		}
		if s.context > 0 {
			before = append(before[max(0, len(before)-s.context+1):], line)
		}
	}
	return nil
}

// load returns a file's content until the next call, or nothing if it is binary or too large.
func (s *searcher) load(root *os.Root, name string) ([]byte, error) {
	file, info, err := openRegular(root, name)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	s.content.Reset()
	text := asText(io.LimitReader(file, maxSearchedFile))
	if _, err := s.content.ReadFrom(io.LimitReader(text, sniffed)); err != nil || isBinary(s.content.Bytes()) {
		return nil, err
	}
	if info.Size() > maxSearchedFile {
		s.result.TooLarge++
		return nil, nil
	}
	_, err = s.content.ReadFrom(text)
	return s.content.Bytes(), err
}

// show returns a line, or of a long one the part around an offset.
func (s *searcher) show(line []byte, offset int) string {
	text := ""
	if len(line) > shownLine && offset > shownLine/2 {
		text, line = cutMark, lastBytes(line, len(line)-offset+shownLine/4)
	}
	text += string(firstBytes(line, shownLine))
	if len(line) > shownLine {
		text += cutMark
	}
	s.shown += len(text)
	return storable(text)
}
