package agent

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"clark/server/core/gate"
	"clark/server/platform/model"
	"clark/server/wire"
)

const loaderName = "load_tools"

// Toolset is tools that most turns do not need. A model is told only its name and use
// until it loads it, which keeps every request small. Its tools can be called even so.
type Toolset struct {
	Name, Use string
}

// OnDemand puts tools in a set.
func OnDemand(set Toolset, tools ...Tool) []Tool {
	for i := range tools {
		tools[i].Set = set
	}
	return tools
}

func setNamedIn(args string) string {
	var parsed struct{ Set string }
	_ = json.Unmarshal([]byte(args), &parsed) // A faulty call names none.
	return parsed.Set
}

// loader needs no state: the call itself, in the history, is what discloses a set.
func loader(tools []Tool) Tool {
	var uses []string
	for _, tool := range tools {
		if use := tool.Set.Name + " (" + tool.Set.Use + ")"; tool.Set.Name != "" && !slices.Contains(uses, use) {
			uses = append(uses, use)
		}
	}
	sets := strings.Join(uses, ", ")
	return Tool{
		Tool: model.Tool{
			Name: loaderName, Description: "Get more tools, as soon as a request calls for them. The sets: " + sets + ".",
			Schema: json.RawMessage(`{"type":"object","properties":{"set":{"type":"string"}},"required":["set"]}`),
		},
		Scope: wire.ScopeChat, Resumable: true,
		Label: func(args json.RawMessage) string { return setNamedIn(string(args)) },
		Call: func(_ context.Context, call *Call) (gate.Outcome, error) {
			var names []string
			for _, tool := range tools {
				if set := tool.Set.Name; set != "" && set == setNamedIn(string(call.Args)) && call.turn.offers(tool) {
					names = append(names, tool.Name)
				}
			}
			if len(names) == 0 {
				return gate.Outcome{}, wire.Invalid("that set has no tools that this turn may use. The sets: %s", sets)
			}
			return gate.Outcome{Text: fmt.Sprintf("You now have %s.", strings.Join(names, ", "))}, nil
		},
	}
}

// offered returns the tools that the model is told of: those in no set, and the sets
// that its history has loaded or used.
func (t *turn) offered(history []model.Message) (tools []model.Tool) {
	disclosed := map[string]bool{"": true}
	for _, message := range history {
		for _, call := range callsOf(message) {
			if disclosed[t.find(call.Name).Set.Name] = true; call.Name == loaderName {
				disclosed[setNamedIn(call.Args)] = true
			}
		}
	}
	for _, tool := range t.Tools {
		if t.offers(tool) && disclosed[tool.Set.Name] {
			tools = append(tools, tool.Tool)
		}
	}
	return tools
}
