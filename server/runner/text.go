package runner

import (
	"bytes"
	"cmp"
	"slices"
	"strings"
	"unicode/utf8"
)

const replacement = string(utf8.RuneError)

// decoder turns a stream of bytes into valid UTF-8 without splitting a character.
type decoder struct{ held []byte }

// decode returns the text that data completes, or all that is left if last.
func (d *decoder) decode(data []byte, last bool) string {
	data = append(d.held, data...)
	end := len(data)
	for i := end - 1; !last && i >= max(0, len(data)-utf8.UTFMax+1); i-- {
		if utf8.RuneStart(data[i]) {
			if !utf8.FullRune(data[i:]) {
				end = i
			}
			break
		}
	}
	d.held = bytes.Clone(data[end:])
	return strings.ToValidUTF8(string(data[:end]), replacement)
}

// storable makes text fit for JSON and Postgres.
func storable(text string) string {
	return strings.ReplaceAll(strings.ToValidUTF8(text, replacement), "\x00", replacement)
}

// firstBytes returns the longest start of text that has at most n bytes and splits no character.
func firstBytes(text []byte, n int) []byte {
	if len(text) <= n {
		return text
	}
	for n > 0 && !utf8.RuneStart(text[n]) {
		n--
	}
	return text[:n]
}

// lastBytes is firstBytes for the end of text.
func lastBytes(text []byte, n int) []byte {
	text = text[max(0, len(text)-n):]
	for len(text) > 0 && !utf8.RuneStart(text[0]) {
		text = text[1:]
	}
	return text
}

// masker replaces secrets in a stream, holding back what may be the start of one.
type masker struct {
	secrets []secret // The longest first.
	starts  [256]bool
	held    []byte
}

type secret struct {
	value []byte
	mask  string
}

func newMasker(secrets map[string]string) *masker {
	m := &masker{}
	for name, value := range secrets {
		// A shell drops the space around a value, so that is no part of the match.
		if value = strings.TrimSpace(value); value != "" {
			m.secrets = append(m.secrets, secret{[]byte(value), "[secret " + name + "]"})
			m.starts[value[0]] = true
		}
	}
	slices.SortFunc(m.secrets, func(a, b secret) int { return cmp.Or(len(b.value)-len(a.value), cmp.Compare(a.mask, b.mask)) })
	return m
}

// mask returns what can be shown after data, or all that is left if last.
func (m *masker) mask(data []byte, last bool) []byte {
	if len(m.secrets) == 0 {
		return data
	}
	data, m.held = append(m.held, data...), nil
	shown := make([]byte, 0, len(data))
next:
	for len(data) > 0 {
		if m.starts[data[0]] {
			for _, secret := range m.secrets {
				if bytes.HasPrefix(data, secret.value) {
					shown, data = append(shown, secret.mask...), data[len(secret.value):]
					continue next
				}
				if !last && bytes.HasPrefix(secret.value, data) {
					m.held = bytes.Clone(data)
					return shown
				}
			}
		}
		shown, data = append(shown, data[0]), data[1:]
	}
	return shown
}

// tail keeps the end of a text.
type tail struct {
	limit int
	data  []byte
	total int64
}

func (t *tail) add(text string) {
	t.data, t.total = append(t.data, text...), t.total+int64(len(text))
	if len(t.data) > 2*t.limit {
		t.data = t.data[:copy(t.data, t.bytes())]
	}
}

func (t *tail) bytes() []byte { return lastBytes(t.data, t.limit) }

// replay keeps the start and the end of a process's output.
type replay struct {
	head []byte
	rest tail
}

const (
	replayHead = 128 << 10
	replayTail = 512 << 10
	maxOutput  = 256 << 10 // Bytes of text in one Output.
)

func (r *replay) add(text string) {
	if r.rest.total == 0 {
		start := firstBytes([]byte(text), replayHead-len(r.head))
		r.head, text = append(r.head, start...), text[len(start):]
	}
	r.rest.add(text)
}

func (r *replay) size() int64 { return int64(len(r.head)) + r.rest.total }

// forget drops the text, and keeps its size.
func (r *replay) forget() { *r = replay{rest: tail{total: r.size()}} }

// read returns what is kept from offset on, which is at most size.
func (r *replay) read(offset int64) Output {
	kept, end := r.rest.bytes(), r.size()
	if offset < int64(len(r.head)) {
		kept, end = r.head, int64(len(r.head))
	}
	kept = lastBytes(kept, int(end-offset))
	start := end - int64(len(kept))
	kept = firstBytes(kept, maxOutput)
	return Output{Text: string(kept), Next: start + int64(len(kept)), Dropped: start - offset}
}
