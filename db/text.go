package db

import (
	"bytes"
	"encoding/json"
	"slices"
	"strings"
)

const replacement = "\uFFFD"

// storable replaces what Postgres refuses in text and JSON, NUL and invalid
// UTF-8, in every argument of every query. No caller has to remember to.
func storable(args []any) []any {
	args = slices.Clone(args)
	for i, arg := range args {
		switch value := arg.(type) {
		case string:
			args[i] = storableText(value)
		case *string:
			if value != nil {
				args[i] = storableText(*value)
			}
		case []string:
			texts := make([]string, len(value))
			for j, text := range value {
				texts[j] = storableText(text)
			}
			args[i] = texts
		case json.RawMessage:
			args[i] = StorableJSON(value)
		}
	}
	return args
}

func storableText(text string) string {
	return strings.ReplaceAll(strings.ToValidUTF8(text, replacement), "\x00", replacement)
}

// StorableJSON returns a document as it is stored: with NUL's escape replaced. The same six characters after an
// escaped backslash are ordinary text, and stay.
func StorableJSON(document json.RawMessage) json.RawMessage {
	if document == nil {
		return nil
	}
	document = bytes.ToValidUTF8(document, []byte(replacement))
	for rest := document; ; rest = rest[2:] {
		escape := bytes.IndexByte(rest, '\\')
		if escape < 0 || escape+2 > len(rest) {
			return document
		}
		if rest = rest[escape:]; bytes.HasPrefix(rest, []byte(`\u0000`)) {
			copy(rest, `\ufffd`)
		}
	}
}
