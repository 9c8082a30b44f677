package tools

import (
	"context"
	"strings"

	"clark/server/core/agent"
	"clark/server/core/gate"
	"clark/server/core/manual"
	"clark/server/wire"
)

const passagesPerSearch = 4

// SearchManual lets the model read Clark's documentation.
func SearchManual(docs *manual.Manual) agent.Tool {
	type args struct {
		Query string `json:"query" doc:"A few English keywords."`
	}
	return define(spec[args]{
		name:        "search_manual",
		description: "Search Clark's own manual: connecting AI tools, the API, the CLI, models, passkeys, limits and running a server.",
		scope:       wire.ScopeChat,
		label:       func(a args) string { return a.Query },
		call: func(_ context.Context, _ *agent.Call, a args) (gate.Outcome, error) {
			var texts []string
			for _, passage := range docs.Search(a.Query, passagesPerSearch) {
				texts = append(texts, passage.Markdown())
			}
			if len(texts) == 0 {
				texts = []string{"Nothing in the manual matches. Try other English keywords."}
			}
			return gate.Outcome{Text: strings.Join(texts, "\n\n")}, nil
		},
	})
}
