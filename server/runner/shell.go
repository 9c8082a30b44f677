package runner

import (
	_ "embed"
	"regexp"
	"strings"
	"time"
	"unicode"
)

//go:embed integration.bash
var integration string

// The marks that integration.bash prints.
const (
	markReady    = 'B' // The prompt is drawn.
	markStarted  = 'C' // With the command line.
	markFinished = 'D' // With the exit code and the folder. Every new prompt begins with it.

	markOpening = "\x1b]133;"
	maxMark     = 32 << 10
)

// markScanner separates the shell's marks from what is shown.
type markScanner struct {
	nonce string
	held  string
}

// scan reports text and marks in order, holding back a mark that is not complete.
func (s *markScanner) scan(text string, show func(string), mark func(kind byte, value string)) {
	text, s.held = s.held+text, ""
	for {
		start := strings.Index(text, markOpening)
		if start < 0 {
			if i := strings.LastIndexByte(text, '\x1b'); i >= 0 && strings.HasPrefix(markOpening, text[i:]) {
				text, s.held = text[:i], text[i:]
			}
			show(text)
			return
		}
		show(text[:start])
		text = text[start:]
		body, signature := text[len(markOpening):], ";"+s.nonce+";"
		signed := body[min(1, len(body)):]
		value, rest, complete := strings.Cut(strings.TrimPrefix(signed, signature), "\a")
		switch ours := strings.HasPrefix(signed, signature); {
		case ours && complete:
			mark(body[0], value)
			text = rest
		case ours && len(text) < maxMark, strings.HasPrefix(signature, signed):
			s.held = text
			return
		default:
			show(markOpening)
			text = body
		}
	}
}

// typeaheadDelay is the time that a new prompt gets to show keys that were pressed before it.
const typeaheadDelay = 200 * time.Millisecond

// prompt follows whether the shell waits at an empty line. When in doubt, it does not.
type prompt struct {
	begun   bool      // The shell is between commands.
	drawn   time.Time // When it first drew this prompt, or zero.
	typed   int       // Plain characters on the line.
	unknown bool      // Other keys were pressed, Enter among them.
	touched bool      // Any key was pressed at this prompt.
	echoed  bool      // Text appeared with no key pressed.
	ahead   bool      // Keys that came before the prompt may still be unread.
	open    bool      // The last key was neither Enter nor Ctrl-C.
}

func (p *prompt) mark(kind byte) {
	switch kind {
	case markFinished:
		*p = prompt{begun: true, ahead: p.open || p.ahead && !p.begun}
	case markStarted:
		*p = prompt{open: p.open, ahead: p.ahead}
	case markReady:
		p.echoed = false // A redrawn prompt is followed by its line.
		if p.drawn.IsZero() {
			p.drawn = time.Now()
		}
	}
}

func (p *prompt) output(text string) {
	if !p.drawn.IsZero() && !p.touched && !p.echoed {
		p.echoed = strings.Trim(plainText(text), "\n") != ""
	}
}

func (p *prompt) input(keys string) {
	for _, key := range keys {
		p.ahead = p.ahead || !p.begun || !p.open && p.unknown
		p.touched, p.open = true, key != '\r' && key != '\n' && key != '\x03'
		switch {
		case key == '\x7f' || key == '\b':
			p.typed = max(0, p.typed-1)
		case key == '\x15': // Ctrl-U.
			p.typed = 0
		case unicode.IsControl(key):
			p.unknown = true
		default:
			p.typed++
		}
	}
}

func (p *prompt) edited() bool { return p.typed > 0 || p.unknown || p.echoed }

// settled says whether the prompt shows all that there is to know about its line.
func (p *prompt) settled() bool {
	return !p.drawn.IsZero() && (!p.ahead || time.Since(p.drawn) >= typeaheadDelay)
}

// escapes matches control sequences, control strings and the short escapes of ECMA-48.
var escapes = regexp.MustCompile(`\x1b(?:\[[0-?]*[ -/]*[@-~]?|[\]PX^_][^\a\x1b]*\a?|[ -/]*[0-~]?)`)

// plainText is terminal output without its escapes, and with overwritten lines as they ended up.
func plainText(output string) string {
	var text, line []rune
	column := 0
	for _, r := range escapes.ReplaceAllStringFunc(output, keepErase) {
		switch {
		case r == '\n':
			text, line, column = append(append(text, line...), r), line[:0], 0
		case r == '\r':
			column = 0
		case r == '\b':
			column = max(0, column-1)
		case r == eraseLine:
			line = line[:column]
		case unicode.IsControl(r) && r != '\t':
		case column < len(line):
			line[column] = r
			column++
		default:
			line, column = append(line, r), column+1
		}
	}
	return string(append(text, line...))
}

// eraseLine stands for the one escape that plainText obeys.
const eraseLine = '\x1b'

func keepErase(escape string) string {
	if escape == "\x1b[K" || escape == "\x1b[0K" || escape == "\x1b[2K" {
		return string(eraseLine)
	}
	return ""
}
