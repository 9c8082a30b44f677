package widget

import (
	"cmp"
	"maps"
	"slices"

	"clark/db"
	"clark/server/wire"
)

// The types of a key of shared state, besides string.
const (
	keyNumber  = "number"
	keyBoolean = "boolean"
	keyList    = "string-list"
)

const (
	opSelectField = "select-field"

	maxKeyText = 200
	maxKeyList = 50
)

func requireKey(keys map[string]wire.StateKey, key string) error {
	if _, declared := keys[key]; !declared {
		return refuse("the key %s is not declared in state", quoted(key))
	}
	return nil
}

// convert gives a value the type of a key. Nothing becomes that type's zero.
func convert(value any, keyType string) (any, error) {
	if _, isObject := value.(map[string]any); isObject {
		return nil, refuse("an object is no %s", keyType)
	}
	items := texts(value)
	for _, item := range items {
		if err := checkLine("a string", item, maxKeyText); err != nil {
			return nil, err
		}
	}
	if keyType == keyList {
		if len(items) > maxKeyList {
			return nil, refuse("a list holds at most %d strings, not %d", maxKeyList, len(items))
		}
		return db.Map(items, func(item string) any { return item }), nil
	}
	text := cmp.Or(items...)
	parsed, isNumber := number(cmp.Or(text, "0"))
	switch {
	case len(items) > 1:
		return nil, refuse("several values are no %s", keyType)
	case keyType == keyNumber && isNumber:
		return parsed, nil
	case keyType == keyBoolean && slices.Contains([]string{"", "true", "false"}, text):
		return text == "true", nil
	case keyType == keyNumber || keyType == keyBoolean:
		return nil, refuse("%s is no %s", quoted(text), keyType)
	}
	return text, nil
}

// checkStep refuses a step that could not be taken for an event with that input.
func checkStep(keys map[string]wire.StateKey, input schema, step wire.StateStep) error {
	if err := requireKey(keys, step.Key); err != nil {
		return err
	}
	keyType, readsField := keys[step.Key].Type, true
	needs, constants := keyType, []any{}
	switch step.Op {
	case "set":
		readsField, constants = false, []any{step.Value}
	case "copy":
		if err := requireKey(keys, step.From); err != nil {
			return err
		}
		readsField, needs = false, keys[step.From].Type
	case "toggle":
		if needs = keyList; step.Field == "" {
			readsField, needs = false, keyBoolean
		}
	case "append", "remove", "take":
		needs = keyList
	case "count":
		needs = keyNumber
	case "map-field":
		constants = append(slices.Collect(maps.Values(step.Map)), step.Fallback)
	}
	switch fields := input.root.Properties; {
	case keyType != needs:
		return refuse("%s needs a key of the type %s, and %s is a %s", step.Op, needs, quoted(step.Key), keyType)
	case readsField && fields[step.Field] == nil:
		return refuse("%s needs field to be one that the event has: %s", step.Op, cmp.Or(joined(", ", slices.Sorted(maps.Keys(fields))...), "it has none"))
	case step.Op == "take" && step.Count == 0, step.Op == "map-field" && len(step.Map) == 0:
		return refuse("take needs count, and map-field needs map")
	}
	for _, constant := range constants {
		if _, err := convert(constant, keyType); err != nil {
			return within("the step for "+quoted(step.Key), err)
		}
	}
	return nil
}

func takeStep(keys map[string]wire.StateKey, values, payload map[string]any, step wire.StateStep) (err error) {
	field, list := texts(payload[step.Field]), texts(values[step.Key])
	without := func(items, unwanted []string) []string {
		return slices.DeleteFunc(slices.Clone(items), func(item string) bool { return slices.Contains(unwanted, item) })
	}
	var next any
	switch step.Op {
	case "set":
		next = step.Value
	case "copy":
		next = values[step.From]
	case opSelectField:
		next = payload[step.Field]
	case "count":
		next = len(field)
	case "map-field":
		var mapped bool
		if next, mapped = step.Map[plain(payload[step.Field])]; !mapped {
			next = step.Fallback
		}
	case "take":
		next = field[:min(len(field), step.Count)]
	case "append":
		next = slices.Concat(list, without(field, list))
	case "remove":
		next = without(list, field)
	case "toggle":
		if next = append(without(list, field), without(field, list)...); step.Field == "" {
			next = values[step.Key] != true
		}
	}
	values[step.Key], err = convert(next, keys[step.Key].Type)
	return err
}
