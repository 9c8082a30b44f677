package mcp

import (
	"net/http"

	"clark/server/client"
	"clark/server/wire"
)

type (
	period struct {
		From string `json:"from,omitempty" jsonschema:"YYYY-MM-DD, in UTC. The default makes 30 days."`
		To   string `json:"to,omitempty" jsonschema:"YYYY-MM-DD, in UTC. The default is today."`
	}
	auditSearch struct {
		listing
		Text   string `json:"text,omitempty" jsonschema:"Text that the description holds, in any case."`
		TaskID string `json:"taskId,omitempty"`
	}
)

func addAccountTools(set toolset) {
	add(set, tool[period, wire.UsageReport]{
		name: "read_usage", title: "Read usage", effect: reads,
		description: "Add up the user's model calls, tokens and cost, by day and by model.",
		call:        relay[wire.UsageReport](http.MethodGet, func(in period) string { return "/usage" + client.Query("from", in.From, "to", in.To) }),
	})
	add(set, tool[auditSearch, wire.AuditTrail]{
		name: "search_audit", title: "Search the audit trail", effect: reads,
		description: "List what Clark ran, asked for or was refused, newest first, 50 at a time.",
		call: relay[wire.AuditTrail](http.MethodGet, func(in auditSearch) string {
			return "/audit" + client.Query("q", in.Text, "taskId", in.TaskID, "cursor", in.Cursor)
		}),
	})
}
