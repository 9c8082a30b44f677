package connector

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"
)

func parsed(t *testing.T, text []byte) (value any) {
	t.Helper()
	if err := json.Unmarshal(text, &value); err != nil {
		t.Fatalf("%s: %v", text, err)
	}
	return value
}

func TestSchemasAreRewritten(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct{ schema, properties string }{
		"none":         {`null`, `{}`},
		"a bare array": {`{"properties":{"a":{"type":"array"}}}`, `{"a":{"items":{},"type":"array"}}`},
		"nullable":     {`{"properties":{"a":{"type":["string","null"]},"b":{"anyOf":[{"type":"integer"},{"type":"null"}]}}}`, `{"a":{"type":"string"},"b":{"type":"integer"}}`},
		"constraints": {
			`{"properties":{"a":{"type":"string","description":"A.","format":"uri"},"b":{"type":"integer","enum":[1,2],"minimum":1},"c":{"const":"x"}}}`,
			`{"a":{"description":"A. (format: \"uri\")","type":"string"},"b":{"description":"(enum: [1,2])","minimum":1,"type":"integer"},"c":{"enum":["x"],"type":"string"}}`,
		},
		"a reference used twice": {
			`{"properties":{"a":{"$ref":"#/$defs/a~1b"},"b":{"allOf":[{"$ref":"#/$defs/a~1b"}],"description":"B"}},"$defs":{"a/b":{"type":"boolean"}}}`,
			`{"a":{"type":"boolean"},"b":{"description":"B","type":"boolean"}}`,
		},
		"a circle": {
			`{"properties":{"a":{"$ref":"#/$defs/n"}},"$defs":{"n":{"properties":{"next":{"$ref":"#/$defs/n"}}}}}`,
			`{"a":{"properties":{"next":{}},"type":"object"}}`,
		},
		"alternatives at the root": {
			`{"oneOf":[{"properties":{"k":{"const":"a"}},"required":["k"]},{"properties":{"k":{"const":"b"},"n":{"type":"number"}}}]}`,
			`{"k":{"anyOf":[{"enum":["a"],"type":"string"},{"enum":["b"],"type":"string"}]},"n":{"type":"number"}}`,
		},
		"a required name that is no property": {`{"type":"object","required":["gone"]}`, `{}`},
	} {
		if got, want := string(portableSchema(parsed(t, []byte(c.schema)))), `{"properties":`+c.properties+`,"type":"object"}`; got != want {
			t.Errorf("%s:\n got %s\nwant %s", name, got, want)
		}
	}
}

var providersName = regexp.MustCompile(`^[a-zA-Z][a-zA-Z0-9_-]{0,63}$`)

// schemaFault says what some provider would refuse in a schema, or returns "".
func schemaFault(schema any) string {
	node, ok := schema.(object)
	if !ok {
		return "a schema that is no object"
	}
	properties, _ := node["properties"].(object)
	var children []any
	for keyword, value := range node {
		switch keyword {
		case "type":
			if !slices.Contains([]any{"object", "array", "string", "number", "integer", "boolean"}, value) || value == "array" && node["items"] == nil {
				return fmt.Sprint("the type ", value)
			}
		case "enum", "required":
			for i, entry := range list(value) {
				if word, _ := entry.(string); keyword == "enum" && word == "" || keyword == "required" && properties[word] == nil || slices.Index(list(value), entry) != i {
					return fmt.Sprint(entry, " in ", keyword)
				}
			}
		case "items", "additionalProperties":
			children = append(children, value)
		case "anyOf":
			children = append(children, list(value)...)
		case "properties":
			for _, property := range properties {
				children = append(children, property)
			}
		case "description", "minimum", "maximum", "minItems", "maxItems":
		default:
			return "the keyword " + keyword
		}
	}
	for _, child := range children {
		if fault := schemaFault(child); fault != "" {
			return fault
		}
	}
	return ""
}

func randomSchema(random *rand.Rand, depth int) any {
	keywords := strings.Fields("type type properties properties items prefixItems anyOf oneOf allOf not $ref $defs enum const required additionalProperties minimum minItems pattern description a $b")
	leaves := []any{nil, true, -1.5, 2.0, "", "a", "$b", "object", "array", "string", "null", "#", "#/$defs/a", "#/properties/a", "#/anyOf/0", "https://example.com/s"}
	switch kind := random.IntN(6); {
	case depth == 0 || kind == 0:
		return leaves[random.IntN(len(leaves))]
	case kind == 1:
		return []any{randomSchema(random, depth-1), randomSchema(random, random.IntN(depth))}
	}
	node := object{}
	for range random.IntN(7) {
		node[keywords[random.IntN(len(keywords))]] = randomSchema(random, random.IntN(depth))
	}
	return node
}

func TestAnySchemaBecomesOneThatProvidersAccept(t *testing.T) {
	t.Parallel()
	random := rand.New(rand.NewPCG(1, 2))
	for range 5000 {
		schema := randomSchema(random, 6)
		encoded := portableSchema(schema)
		root := parsed(t, encoded).(object)
		fault := schemaFault(root)
		for name := range root["properties"].(object) {
			if name == "" || strings.Contains(name, "$") {
				fault = "the property " + name
			}
		}
		if fault != "" || root["type"] != "object" || root["anyOf"] != nil {
			t.Fatalf("%s\nbecame %s\nwith %s", indented(schema), encoded, fault)
		}
	}
}

func TestReferencesCannotMultiplyASchema(t *testing.T) {
	t.Parallel()
	for _, keyword := range []string{"properties", "allOf"} {
		definitions := object{}
		for level := range 40 {
			properties, parts := object{}, []any{}
			for i := range 10 {
				next := object{"$ref": fmt.Sprint("#/$defs/", level+1)}
				properties[fmt.Sprint("p", i)], parts = next, append(parts, next)
			}
			definitions[fmt.Sprint(level)] = object{keyword: map[string]any{"properties": properties, "allOf": parts}[keyword]}
		}
		if got := portableSchema(object{"$ref": "#/$defs/0", "$defs": definitions}); len(got) > 2*schemaBudget {
			t.Errorf("through %s it has %d bytes", keyword, len(got))
		}
	}
}

func TestToolNamesAreAcceptableAndApart(t *testing.T) {
	t.Parallel()
	long, seen := strings.Repeat("n", 100), map[string]bool{}
	for _, name := range []string{"get_item", "get.item", "get/item", "", "猫", "犬", "a\x00", "__", long, long + "2"} {
		tool, err := listedOf(strings.Repeat("c", 24), &mcp.Tool{Name: name})
		if owner, _, ok := Split(tool.name); err != nil || !providersName.MatchString(tool.name) || seen[tool.name] || !ok || len(owner) != 24 {
			t.Errorf("%q became %q, %v", name, tool.name, err)
		}
		seen[tool.name] = true
	}
}
