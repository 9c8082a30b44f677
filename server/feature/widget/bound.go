package widget

import (
	"fmt"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"clark/db"
	"clark/server/wire"
)

// The arguments in which an input would be more than text, unless it were quoted.
const (
	commandArg = "command"
	urlArg     = "url"
)

var placeholder = regexp.MustCompile(`\{\{([A-Za-z_][\w-]*)\}\}`)

func beginsRun(action *wire.BoundAction) bool { return action != nil && action.Kind != wire.BoundView }

// checkAction refuses an action that could not run with inputs of those names.
func (h *holdings) checkAction(action *wire.BoundAction, inputs ...string) error {
	for _, field := range []struct {
		name, kind    string
		given, needed bool
	}{
		{"operation", wire.BoundView, action.Operation != "", false},
		{"prompt", wire.BoundAgent, action.Prompt != "", false},
		{"tool", wire.BoundInvoke, action.Tool != "", true},
		{"args", wire.BoundInvoke, action.Args != nil, false},
		{"steps", wire.BoundWorkflow, len(action.Steps) > 0, true},
	} {
		switch own := field.kind == action.Kind; {
		case field.given && !own:
			return refuse("action.%s is only for the kind %s", field.name, field.kind)
		case field.needed && own && !field.given:
			return refuse("an action of the kind %s needs %s", action.Kind, field.name)
		}
	}
	inputs = slices.Concat(inputs, h.sharedKeys)
	for _, call := range action.Calls() {
		if !h.canCall(call.Tool) {
			return refuse("the action names the tool %s, which you do not have", quoted(call.Tool))
		}
		for _, match := range placeholder.FindAllSubmatch(encode(call.Args), -1) {
			if !slices.Contains(inputs, string(match[1])) {
				return refuse("the action uses %s, but its inputs are only %s", match[0], encode(append([]string{}, inputs...)))
			}
		}
		if command, _ := call.Args[commandArg].(string); !quotable(command) {
			return refuse("in a command, write each {{input}} among the arguments, outside any quotes or substitution: it is quoted for you")
		}
	}
	return nil
}

// quotable reports that a shell would read a quoted word in the place of each placeholder as just that.
func quotable(command string) bool {
	left := len(placeholder.FindAllString(command, -1))
	if left == 0 {
		return true
	}
	file, err := syntax.NewParser().Parse(strings.NewReader(command), "")
	if err != nil {
		return false
	}
	syntax.Walk(file, func(node syntax.Node) bool {
		if call, ok := node.(*syntax.CallExpr); ok && len(call.Args) > 1 {
			for _, word := range call.Args[1:] {
				for _, part := range word.Parts {
					if bare, ok := part.(*syntax.Lit); ok && !strings.ContainsAny(bare.Value, `\$`) {
						left -= len(placeholder.FindAllString(bare.Value, -1))
					}
				}
			}
		}
		_, isWord := node.(*syntax.Word)
		return !isWord
	})
	return left == 0
}

// fillCalls puts inputs in the place of their placeholders.
func fillCalls(calls []wire.ToolUse, inputs map[string]any) ([]wire.ToolUse, error) {
	filled := make([]wire.ToolUse, len(calls))
	for i, call := range calls {
		filled[i] = wire.ToolUse{Tool: call.Tool, Args: map[string]any{}}
		for name, value := range call.Args {
			filled[i].Args[name] = fill(name, value, inputs)
		}
		if size := len(encode(filled[i])); size > maxPropsBytes {
			return nil, refuse("the action's arguments would take %d KiB, and the limit is %d KiB", size>>10, maxPropsBytes>>10)
		}
	}
	return filled, nil
}

func fill(name string, value any, inputs map[string]any) any {
	switch value := value.(type) {
	case []any:
		return db.Map(value, func(item any) any { return fill(name, item, inputs) })
	case map[string]any:
		object := map[string]any{}
		for name, item := range value {
			object[name] = fill(name, item, inputs)
		}
		return object
	case string:
		input := func(match string) any { return inputs[strings.Trim(match, "{}")] }
		if value != "" && placeholder.FindString(value) == value && name != commandArg {
			return input(value) // Alone, it keeps its type.
		}
		return placeholder.ReplaceAllStringFunc(value, func(match string) string {
			switch text := plain(input(match)); name {
			case commandArg:
				return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'"
			case urlArg:
				return strings.ReplaceAll(url.QueryEscape(text), "+", "%20")
			default:
				return text
			}
		})
	}
	return value
}

// plain is the text of a value from JSON.
func plain(value any) string {
	switch value := value.(type) {
	case nil:
		return ""
	case float64:
		return strconv.FormatFloat(value, 'f', -1, 64)
	case []any:
		return strings.Join(db.Map(value, plain), ", ")
	default:
		return fmt.Sprint(value)
	}
}

// texts is a value from JSON as a list, which is empty for an empty value.
func texts(value any) []string {
	switch list := value.(type) {
	case []any:
		return db.Map(list, plain)
	case []string:
		return list
	}
	if text := plain(value); text != "" {
		return []string{text}
	}
	return nil
}
