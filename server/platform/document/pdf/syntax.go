package pdf

import (
	"bytes"
	"encoding/hex"
	"strconv"
	"strings"
)

// A value is nil, a float64, a string of bytes, or one of these.
type (
	name      string
	keyword   string
	array     []any
	dict      map[name]any
	reference int
)

type stream struct {
	dict
	raw                []byte
	number, generation int // Of its object, which its key depends on.
}

const (
	spaces     = "\x00\t\n\f\r "
	delimiters = spaces + "()<>[]{}/%"
	maxDepth   = 64

	endOfData keyword = ""
)

// scanner reads values from objects, page contents and character maps, which share their syntax.
type scanner struct {
	rest  []byte
	depth int
}

func (s *scanner) skipSpace() {
	for s.rest = bytes.TrimLeft(s.rest, spaces); len(s.rest) > 0 && s.rest[0] == '%'; s.rest = bytes.TrimLeft(s.rest, spaces) {
		s.until("\r\n")
	}
}

// until takes the bytes before the first of the stops.
func (s *scanner) until(stops string) (taken []byte) {
	end := bytes.IndexAny(s.rest, stops)
	if end < 0 {
		end = len(s.rest)
	}
	taken, s.rest = s.rest[:end], s.rest[end:]
	return taken
}

func (s *scanner) take(prefix string) (found bool) {
	s.rest, found = bytes.CutPrefix(s.rest, []byte(prefix))
	return found
}

func (s *scanner) next() any {
	switch s.skipSpace(); {
	case len(s.rest) == 0 || s.depth > maxDepth:
		return endOfData
	case s.take("<<"):
		d, items := dict{}, s.list(">>")
		for i := 0; i+1 < len(items); i += 2 {
			d[as[name](items[i])] = items[i+1]
		}
		return d
	case s.take(">>"):
		return keyword(">>")
	case s.take("["):
		return s.list("]")
	case s.take("("):
		return s.literal()
	case s.take("<"):
		defer s.take(">")
		return string(fromHex(s.until(">")))
	case s.take("/"):
		return unescaped(s.until(delimiters))
	}
	word := s.until(delimiters)
	if len(word) == 0 {
		word, s.rest = s.rest[:1], s.rest[1:]
	}
	if word[0] <= '9' {
		if number, err := strconv.ParseFloat(string(word), 64); err == nil {
			return number
		}
	}
	return keyword(word)
}

func (s *scanner) list(end keyword) (items array) {
	s.depth++
	defer func() { s.depth-- }()
	for {
		item := s.next()
		switch word, isWord := item.(keyword); {
		case isWord && (word == end || word == endOfData || word == "endobj"):
			return items
		case word == "R" && len(items) >= 2:
			items = append(items[:len(items)-2], reference(as[float64](items[len(items)-2])))
		default:
			items = append(items, item)
		}
	}
}

func (s *scanner) literal() string {
	var text []byte
	for depth := 1; len(s.rest) > 0; {
		b := s.rest[0]
		switch s.rest = s.rest[1:]; b {
		case '(':
			depth++
		case ')':
			if depth--; depth == 0 {
				return string(text)
			}
		case '\\':
			text = append(text, s.escape()...)
			continue
		}
		text = append(text, b)
	}
	return string(text)
}

func (s *scanner) escape() []byte {
	if len(s.rest) == 0 || s.take("\r\n") || s.take("\n") || s.take("\r") {
		return nil
	}
	b, digits := s.rest[0], 0
	if i := strings.IndexByte("nrtbf", b); i >= 0 {
		b = "\n\r\t\b\f"[i]
	}
	for octal := byte(0); digits < min(3, len(s.rest)) && s.rest[digits] >= '0' && s.rest[digits] <= '7'; digits++ {
		octal = octal<<3 | (s.rest[digits] - '0')
		b = octal
	}
	s.rest = s.rest[max(1, digits):]
	return []byte{b}
}

func fromHex(digits []byte) []byte {
	decoded, _ := hex.AppendDecode(nil, append(bytes.Join(bytes.Fields(digits), nil), '0')) // An odd digit is padded, and a spare one dropped.
	return decoded
}

func unescaped(word []byte) name {
	var plain []byte
	for ; len(word) > 0; word = word[1:] {
		if word[0] == '#' && len(word) > 2 {
			plain, word = append(plain, fromHex(word[1:3])...), word[2:]
		} else {
			plain = append(plain, word[0])
		}
	}
	return name(plain)
}

// as returns a value of that type, or else its zero. A damaged file yields what it can.
func as[T any](value any) T {
	typed, _ := value.(T)
	return typed
}
