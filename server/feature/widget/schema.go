package widget

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"math"
	"net/http"
	"reflect"
	"slices"
	"strings"
	"unicode/utf16"

	"github.com/danielgtaylor/huma/v2"

	"clark/server/wire"
)

const (
	maxNesting = 40
	// maxLooseText bounds a string that its schema does not.
	maxLooseText = 20_000
)

// refuse says why props or an event will not do, in a sentence that a model can act on.
func refuse(format string, args ...any) error {
	return wire.Refuse(http.StatusBadRequest, wire.CodeInvalidInput, format, args...)
}

// quoted is safe for a refusal, however long or odd the text.
func quoted(text string) string { return fmt.Sprintf("%q", wire.Cut(text, 120)) }

// schema is the JSON Schema that a type's tags describe. Huma derives it, but its
// validator counts length in other units and words refusals for programmers.
type schema struct {
	root     *huma.Schema
	registry huma.Registry
}

func schemaOf[T any]() schema {
	registry := huma.NewMapRegistry("#/$defs/", huma.DefaultSchemaNamer)
	s := schema{huma.SchemaFromType(registry, reflect.TypeFor[T]()), registry}
	for _, object := range append(slices.Collect(maps.Values(registry.Map())), s.root) {
		maps.DeleteFunc(object.Properties, func(_ string, p *huma.Schema) bool { return p.ReadOnly })
		for _, p := range object.Properties {
			p.Nullable = false
			if p.Type != huma.TypeString {
				p.Format = ""
			}
			// The length of a list or a map of strings is that of each.
			if values, _ := p.AdditionalProperties.(*huma.Schema); p.MaxLength != nil && p.Type != huma.TypeString {
				cmp.Or(p.Items, values).MaxLength, p.MaxLength = p.MaxLength, nil
			}
		}
	}
	return s
}

func (s schema) document() json.RawMessage {
	root := *s.root
	if defs := s.registry.Map(); len(defs) > 0 {
		root.Extensions = map[string]any{"$defs": defs}
	}
	return encode(&root)
}

// read checks a decoded JSON value, and gives it its type. name is what refusals call it.
func (s schema) read(name string, value, into any) error {
	if err := s.check(name, s.root, value, 0); err != nil {
		return err
	}
	if json.Unmarshal(encode(value), into) != nil {
		return refuse("%s holds a number that is too large", name)
	}
	return nil
}

var (
	anything  = &huma.Schema{MinLength: new(0), Format: "multiline"}
	typeWords = map[string]string{
		huma.TypeString: "text", huma.TypeNumber: "a number", huma.TypeInteger: "a whole number",
		huma.TypeBoolean: "true or false", huma.TypeArray: "a list", huma.TypeObject: "an object",
	}
)

func (s schema) check(path string, want *huma.Schema, value any, depth int) error {
	switch {
	case depth > maxNesting:
		return refuse("%s is nested too deeply", wire.Cut(path, 120))
	case want.Ref != "":
		want = s.registry.SchemaFromRef(want.Ref)
	case want.Type == "":
		want = anything
	}
	is := func(types ...string) bool { return want == anything || slices.Contains(types, want.Type) }
	switch value := value.(type) {
	case string:
		if is(huma.TypeString) {
			return checkText(path, want, value)
		}
	case float64:
		if is(huma.TypeNumber) || is(huma.TypeInteger) && value == math.Trunc(value) {
			return checkRange(path, value, want.Minimum, want.Maximum)
		}
	case []any:
		if is(huma.TypeArray) {
			return s.checkList(path, want, value, depth)
		}
	case map[string]any:
		if is(huma.TypeObject) {
			return s.checkObject(path, want, value, depth)
		}
	default:
		if want == anything || value != nil && is(huma.TypeBoolean) {
			return nil
		}
	}
	return refuse("%s must be %s", path, typeWords[want.Type])
}

func checkText(path string, want *huma.Schema, text string) error {
	if len(want.Enum) > 0 && !slices.Contains(want.Enum, any(text)) {
		return refuse("%s is %s, and must be one of %s", path, quoted(text), encode(want.Enum))
	}
	length := 0
	for _, r := range text {
		length += utf16.RuneLen(r)
		switch {
		case want.Format == "verbatim":
		case wire.Hidden(r):
			return refuse("%s holds the hidden character U+%04X: remove it", path, r)
		case want.Format != "multiline" && (r == '\n' || r == '\t'):
			return refuse("%s must be one line, without tabs", path)
		}
	}
	if limit := *cmp.Or(want.MaxLength, new(maxLooseText)); length > limit {
		return refuse("%s has %d characters, and the limit is %d", path, length, limit)
	}
	return nil
}

func checkLine(path, text string, limit int) error {
	return checkText(path, &huma.Schema{MaxLength: &limit}, text)
}

func checkRange(path string, number float64, least, most *float64) error {
	switch {
	case least != nil && number < *least:
		return refuse("%s is %v, and must be at least %v", path, number, *least)
	case most != nil && number > *most:
		return refuse("%s is %v, and must be at most %v", path, number, *most)
	}
	return nil
}

func (s schema) checkList(path string, want *huma.Schema, list []any, depth int) error {
	switch {
	case want.MinItems != nil && len(list) < *want.MinItems:
		return refuse("%s has %d items, and needs at least %d", path, len(list), *want.MinItems)
	case want.MaxItems != nil && len(list) > *want.MaxItems:
		return refuse("%s has %d items, and the limit is %d", path, len(list), *want.MaxItems)
	}
	for i, item := range list {
		if err := s.check(fmt.Sprintf("%s[%d]", path, i), cmp.Or(want.Items, anything), item, depth+1); err != nil {
			return err
		}
	}
	return nil
}

func (s schema) checkObject(path string, want *huma.Schema, object map[string]any, depth int) error {
	if want.MaxProperties != nil && len(object) > *want.MaxProperties {
		return refuse("%s has %d keys, and the limit is %d", path, len(object), *want.MaxProperties)
	}
	others, _ := want.AdditionalProperties.(*huma.Schema)
	if want == anything {
		others = anything
	}
	for _, key := range slices.Sorted(maps.Keys(object)) {
		field := cmp.Or(want.Properties[key], others)
		if field == nil {
			return refuse("%s has the unknown field %s: it takes only %s", path, quoted(key), encode(slices.Sorted(maps.Keys(want.Properties))))
		}
		if err := checkLine("a key of "+path, key, 200); err != nil {
			return err
		}
		if object[key] == nil { // Models write null for what they leave out.
			continue
		}
		if err := s.check(path+"."+key, field, object[key], depth+1); err != nil {
			return err
		}
	}
	for _, key := range want.Required {
		text, isText := object[key].(string)
		if object[key] == nil || isText && strings.TrimSpace(text) == "" && want.Properties[key].MinLength == nil {
			return refuse("%s.%s is missing or blank", path, key)
		}
	}
	return nil
}

// encode is for values that came from JSON, or are made of such, and so have a form in it.
func encode(value any) json.RawMessage {
	encoded, err := json.Marshal(value)
	if err != nil {
		panic(fmt.Sprintf("encode a widget's %T: %v", value, err))
	}
	return encoded
}

// decodeObject reads JSON that must be an object, or nothing at all.
func decodeObject(name string, document json.RawMessage) (object map[string]any, _ error) {
	if len(document) > 0 && json.Unmarshal(document, &object) != nil {
		return nil, refuse("%s must be an object", name)
	}
	return object, nil
}
