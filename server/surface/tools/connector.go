package tools

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"

	"clark/db"
	"clark/server/core/agent"
	"clark/server/core/gate"
	"clark/server/feature/connector"
	"clark/server/platform/model"
	"clark/server/wire"
)

const (
	// connectorSet starts the name of a connector's set, which keeps it apart from Clark's own.
	connectorSet = "mcp:"
	// namedTools is how many of a set's tools every request names.
	namedTools = 8
)

// Connectors offers each of a person's connectors as a set of its own.
func Connectors(connectors *connector.Service) *agent.Source {
	return &agent.Source{
		Scope: wire.ScopeAct,
		Sets: func(ctx context.Context, q db.Querier) ([]agent.Toolset, error) {
			sets, err := connector.Sets(ctx, q)
			return db.Map(sets, toolsetOf), err
		},
		Describe: func(ctx context.Context, q db.Querier, set string) ([]model.Tool, error) {
			tools, err := connector.Describe(ctx, q, strings.TrimPrefix(set, connectorSet))
			return db.Map(tools, func(tool wire.ToolDescription) model.Tool { return model.Tool(tool) }), err
		},
		Find: func(name string) (agent.Tool, bool) {
			owner, _, ok := connector.Split(name)
			return agent.Tool{
				Tool: model.Tool{Name: name}, Scope: wire.ScopeAct, Resumable: true, Set: agent.Toolset{Name: connectorSet + owner},
				Label: func(json.RawMessage) string { return "" },
				Call: func(ctx context.Context, call *agent.Call) (gate.Outcome, error) {
					return connectors.Call(ctx, call.Step, name, call.Args)
				},
			}, ok
		},
	}
}

func toolsetOf(set connector.Set) agent.Toolset {
	use := "the person's connector, with " + strings.Join(set.Tools[:min(namedTools, len(set.Tools))], ", ")
	if more := len(set.Tools) - namedTools; more > 0 {
		use += fmt.Sprintf(" and %d more", more)
	}
	return agent.Toolset{Name: connectorSet + set.Connector, Use: use}
}
