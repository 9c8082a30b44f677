package connector

import (
	"encoding/json"
	"maps"
	"net/url"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// One tool's schema that a provider refuses fails every request that carries it. So a
// server's schema is rewritten in the few keywords that all providers accept, and what
// they cannot hold is left to the description. The server still checks the arguments.

const (
	// schemaBudget bounds what inlining references can make of a schema, in bytes, roughly.
	schemaBudget = maxDefinitionBytes
	nodeCost     = 24
)

var (
	jsonTypes     = []string{"object", "array", "string", "number", "integer", "boolean"}
	validProperty = regexp.MustCompile(`^[A-Za-z0-9_.-]{1,64}$`)
	// worded are the keywords that some provider refuses, for some value.
	worded = []string{"default", "format", "pattern", "minLength", "maxLength", "exclusiveMinimum", "exclusiveMaximum", "multipleOf", "uniqueItems"}
	// bounds are the keywords that are kept as numbers, by type.
	bounds = map[string][]string{"number": {"minimum", "maximum"}, "integer": {"minimum", "maximum"}, "array": {"minItems", "maxItems"}}
)

type object = map[string]any

// portableSchema returns a schema of type object that every provider accepts.
func portableSchema(schema any) json.RawMessage {
	portable, _ := rewrite(schema)
	encoded, _ := json.Marshal(portable) // It came from JSON.
	return encoded
}

// serversArguments gives back their names to the arguments that portableSchema renamed.
func serversArguments(schema any, arguments object) object {
	_, renamed := rewrite(schema)
	for safe, name := range renamed {
		if value, given := arguments[safe]; given {
			delete(arguments, safe)
			arguments[name] = value
		}
	}
	return arguments
}

// rewrite describes as many levels as fit the budget.
func rewrite(schema any) (portable object, renamed map[string]string) {
	root, _ := schema.(object)
	for _, depth := range []int{12, 6, 3, 2, 1} {
		r := rewriter{root: root, budget: schemaBudget}
		if portable = r.arguments(depth); r.budget >= 0 {
			break
		}
	}
	properties, renamed := portable["properties"].(object), map[string]string{}
	required, _ := portable["required"].([]string)
	for _, name := range slices.Sorted(maps.Keys(properties)) {
		if safe := safeName(name, maxNameLength); !validProperty.MatchString(name) {
			renamed[safe], properties[safe] = name, properties[name]
			delete(properties, name)
			if i := slices.Index(required, name); i >= 0 {
				required[i] = safe
			}
		}
	}
	return portable, renamed
}

type rewriter struct {
	root   object
	budget int
	within []string // The references that are being inlined.
}

// arguments rewrites the root, which must be an object without alternatives.
func (r *rewriter) arguments(depth int) object {
	whole := r.node(r.root, depth)
	out := object{"type": "object"}
	mergeProperties(out, []object{whole})
	for _, keyword := range []string{"required", "additionalProperties"} {
		if value, ok := whole[keyword]; ok {
			out[keyword] = value
		}
	}
	return out
}

// mergeProperties gives an object the properties of its alternatives, as optional ones.
func mergeProperties(out object, alternatives []object) {
	properties, ok := out["properties"].(object)
	if !ok {
		properties = object{}
		out["properties"] = properties
	}
	for _, alternative := range alternatives {
		theirs, _ := alternative["properties"].(object)
		for name, property := range theirs {
			if other, known := properties[name].(object); !known {
				properties[name] = property
			} else if !reflect.DeepEqual(other, property) {
				properties[name] = object{"anyOf": append(optionsOf(other), property.(object))}
			}
		}
		inner, _ := alternative["anyOf"].([]object)
		mergeProperties(out, inner)
	}
}

func optionsOf(schema object) []object {
	if options, ok := schema["anyOf"].([]object); ok {
		return options
	}
	return []object{schema}
}

func (r *rewriter) node(schema any, depth int) object {
	defer func(outer int) { r.within = r.within[:outer] }(len(r.within))
	in, out := r.flatten(schema), object{}
	description, _ := in["description"].(string)
	if r.budget -= nodeCost + len(description); r.budget < 0 {
		return out
	}

	var alternatives []object
	switch types := typesOf(in); {
	case len(types) == 1:
		out = r.typed(in, types[0], depth)
	case len(types) > 1:
		for _, name := range types {
			alternatives = append(alternatives, r.typed(in, name, depth))
		}
	}
	if len(alternatives) == 0 && depth > 0 {
		for _, option := range slices.Concat(list(in["anyOf"]), list(in["oneOf"])) {
			if rewritten := r.node(option, depth-1); rewritten["type"] != nil || rewritten["anyOf"] != nil {
				alternatives = append(alternatives, rewritten)
			}
		}
	}
	switch {
	case len(alternatives) == 1 && len(out) == 0:
		out = alternatives[0]
	case len(alternatives) > 0 && len(out) == 0:
		out["anyOf"] = alternatives
	case out["type"] == "object":
		mergeProperties(out, alternatives)
	}
	if inner, _ := out["description"].(string); description == "" {
		description = inner
	}
	if description = strings.TrimSpace(description + r.remarks(in, out)); description != "" {
		out["description"] = description
	}
	return out
}

// flatten returns a schema with its reference and its allOf merged in. A reference
// that leads outside the schema, or round in a circle, adds nothing.
func (r *rewriter) flatten(schema any) object {
	in, _ := schema.(object)
	parts := slices.Clone(list(in["allOf"]))
	if ref, ok := in["$ref"].(string); ok && !slices.Contains(r.within, ref) {
		r.within, parts = append(r.within, ref), append(parts, r.resolve(ref))
	}
	if r.budget -= len(in); len(parts) == 0 || r.budget < 0 {
		return in
	}
	merged, properties := object{}, object{}
	var required []any
	for i, part := range append(parts, nil) {
		flat := in
		if i < len(parts) {
			flat = r.flatten(part)
		}
		theirs, _ := flat["properties"].(object)
		maps.Copy(merged, flat)
		maps.Copy(properties, theirs)
		required = append(required, list(flat["required"])...)
		r.budget -= len(theirs) + len(list(flat["required"]))
	}
	if len(properties) > 0 {
		merged["properties"], merged["required"] = properties, required
	}
	return merged
}

func (r *rewriter) resolve(ref string) (found any) {
	pointer, local := strings.CutPrefix(ref, "#")
	pointer, err := url.PathUnescape(pointer)
	if !local || err != nil {
		return nil
	}
	found = r.root
	for _, key := range strings.Split(pointer, "/")[1:] {
		if i, err := strconv.Atoi(key); err == nil && i >= 0 && i < len(list(found)) {
			found = list(found)[i]
			continue
		}
		parent, _ := found.(object)
		found = parent[strings.ReplaceAll(strings.ReplaceAll(key, "~1", "/"), "~0", "~")]
	}
	return found
}

// typesOf returns the types that a schema names or implies, without null.
func typesOf(in object) []string {
	named := append(slices.Clip(list(in["type"])), in["type"])
	types := slices.DeleteFunc(slices.Clone(jsonTypes), func(name string) bool { return !slices.Contains(named, any(name)) })
	switch {
	case len(types) > 0:
		return types
	case in["properties"] != nil:
		return []string{"object"}
	case in["items"] != nil:
		return []string{"array"}
	case len(words(in)) > 0:
		return []string{"string"}
	}
	return nil
}

func (r *rewriter) typed(in object, name string, depth int) object {
	out := object{"type": name}
	for _, keyword := range bounds[name] {
		if number, ok := in[keyword].(float64); ok && (name != "array" || number >= 0 && number == float64(int32(number))) {
			out[keyword] = number
		}
	}
	switch name {
	case "string":
		if allowed := words(in); len(allowed) > 0 {
			out["enum"] = allowed
			r.budget -= len(strings.Join(allowed, `","`))
		}
	case "array":
		items := in["items"]
		if tuple := slices.Concat(list(in["prefixItems"]), list(items)); len(tuple) > 0 {
			items = object{"anyOf": tuple}
		}
		if out["items"] = (object{}); depth > 0 {
			out["items"] = r.node(items, depth-1)
		}
	case "object":
		if depth > 0 {
			r.addProperties(in, out, depth)
		}
	}
	return out
}

func (r *rewriter) addProperties(in, out object, depth int) {
	theirs, _ := in["properties"].(object)
	properties := object{}
	var required []string
	for _, name := range slices.Sorted(maps.Keys(theirs)) {
		r.budget -= len(name)
		if properties[name] = r.node(theirs[name], depth-1); slices.Contains(list(in["required"]), any(name)) {
			required = append(required, name)
		}
	}
	if out["properties"] = properties; len(required) > 0 {
		out["required"] = required
	}
	if rest, ok := in["additionalProperties"].(object); ok && len(rest) > 0 {
		out["additionalProperties"] = r.node(rest, depth-1)
	}
}

// remarks words the keywords of in that out does not carry.
func (r *rewriter) remarks(in, out object) (text string) {
	keywords := worded
	if out["enum"] == nil {
		keywords = append(slices.Clip(worded), "enum", "const")
	}
	for _, keyword := range keywords {
		if value := in[keyword]; value != nil {
			encoded, _ := json.Marshal(value) // It came from JSON.
			text += " (" + keyword + ": " + string(encoded) + ")"
		}
	}
	r.budget -= len(text)
	return text
}

// words returns the values that a schema allows, if they are all text that is not empty, or null.
func words(in object) (allowed []string) {
	for _, value := range append(slices.Clip(list(in["enum"])), in["const"]) {
		if word, _ := value.(string); word != "" {
			allowed = append(allowed, word)
		} else if value != nil {
			return nil
		}
	}
	slices.Sort(allowed)
	return slices.Compact(allowed)
}

func list(value any) []any {
	items, _ := value.([]any)
	return items
}
