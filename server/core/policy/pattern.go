package policy

import (
	"errors"
	"path"
	"regexp"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"clark/server/wire"
)

// CheckPattern says why text is not the start of one plain command.
func CheckPattern(pattern string) error {
	_, err := patternWords(pattern)
	return err
}

func patternWords(pattern string) (words []string, err error) {
	for word, err := range syntax.NewParser().WordsSeq(strings.NewReader(pattern)) {
		if err != nil {
			return nil, errors.New("it must be the first words of one command, without operators")
		}
		words = append(words, resolve(word))
	}
	if n := len(words); n > 1 && words[n-1] == "*" { // As other tools write "and anything more".
		words = words[:n-1]
	}
	if len(words) == 0 || slices.Contains(words, unknownWord) {
		return nil, errors.New("it must be the first words of one command, without variables")
	}
	return words, nil
}

// systemProgram gives /usr/bin/ls and ls one name. ./ls keeps its own.
func systemProgram(program string) string {
	switch path.Dir(program) {
	case "/bin", "/usr/bin", "/usr/local/bin", "/sbin", "/usr/sbin":
		return path.Base(program)
	}
	return program
}

var (
	subcommand = regexp.MustCompile(`^[a-z][a-z0-9:_-]*$`)
	// For these the first word alone would allow anything.
	withSubcommands = set(`git go cargo npm pnpm yarn bun deno npx pip pip3 uv poetry make just docker kubectl gh dotnet mvn gradle bundle mix swift`)
	interpreters    = set(`python python3 node ruby perl php sh bash zsh`)
)

// suggestPattern returns what "always" would allow: a tool and its subcommand, or for
// anything worse than a write, just this command.
func suggestPattern(part Part) (pattern string, exact, ok bool) {
	words, length := part.Words, 1
	switch program := path.Base(words[0]); {
	case part.Category != wire.CategoryRead && part.Category != wire.CategoryLocalWrite:
		length, exact = len(words), true
	case interpreters[program] && len(words) > 2 && words[1] == "-m":
		length = 3
	case interpreters[program] && len(words) > 1 && !strings.HasPrefix(words[1], "-"):
		length = 2
	case withSubcommands[program] && len(words) > 2 && (words[1] == "run" || words[1] == "exec"):
		length = 3
	case withSubcommands[program] && len(words) > 1 && subcommand.MatchString(words[1]):
		length = 2
	case withSubcommands[program] || interpreters[program]:
		length, exact = len(words), true
	}
	quoted := make([]string, length)
	for i, word := range words[:length] {
		var err error
		if quoted[i], err = syntax.Quote(word, syntax.LangBash); err != nil || word == unknownWord || word == "*" {
			return "", false, false
		}
	}
	return strings.Join(quoted, " "), exact, true
}

func set(words string) map[string]bool {
	members := map[string]bool{}
	for word := range strings.FieldsSeq(words) {
		members[word] = true
	}
	return members
}
