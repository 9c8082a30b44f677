package tools

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"strings"

	"clark/server/core/agent"
	"clark/server/core/gate"
	"clark/server/feature/widget"
	"clark/server/wire"
)

const showView = "show_view"

// Widgets lets the model show widgets, store their rows, and see what the person did in them.
func Widgets(widgets *widget.Service) []agent.Tool {
	type showArgs struct {
		Widget     string         `json:"widget,omitempty"`
		Props      map[string]any `json:"props,omitempty"`
		Mermaid    string         `json:"mermaid,omitempty" doc:"In place of widget and props, a flowchart TB or LR of a[box], a(round), a{diamond}, a((circle)), -->, ---, <-->, |labels| and one level of subgraph. No styles or HTML."`
		Title      string         `json:"title,omitempty" doc:"With mermaid."`
		Layout     string         `json:"layout,omitempty" enum:"layered,tree" doc:"With mermaid."`
		InstanceID string         `json:"instanceId,omitempty" doc:"Give an earlier widget these props, and keep its state and pin."`
	}
	type describeArgs struct {
		Widgets []string `json:"widgets" minItems:"1" maxItems:"8"`
	}
	type inspectArgs struct {
		InstanceID string `json:"instanceId,omitempty" doc:"Read one in full. The default is a summary of the latest."`
	}
	return []agent.Tool{
		define(spec[showArgs]{
			name: showView,
			description: "Show a widget in your reply, where it serves better than text. Do not repeat its content in words. " +
				"Get its props from describe_widgets first. The widgets:\n" + widget.Menu(),
			scope: wire.ScopeChat, once: true, attended: true,
			label: func(a showArgs) string { return wire.WidgetName(cmp.Or(a.Widget, "diagram")) },
			call: func(ctx context.Context, call *agent.Call, a showArgs) (gate.Outcome, error) {
				showing, err := widget.Showing{Widget: a.Widget, Props: a.Props}, error(nil)
				switch {
				case a.Mermaid != "" && a.Props != nil:
					err = wire.Invalid("give mermaid or props, not both")
				case a.Mermaid != "":
					showing, err = widget.FromMermaid(a.Mermaid, a.Title, a.Layout)
				}
				if err != nil {
					return gate.Outcome{}, err
				}
				if a.Mermaid != "" { // The conversation keeps the graph, and not its source.
					call.ShowArgs(json.RawMessage(`{"widget":"diagram"}`))
				}
				showing.InstanceID, showing.CanCall = a.InstanceID, call.CanCall
				block, err := widgets.Show(ctx, call.Attempt, showing)
				if err != nil {
					return gate.Outcome{}, err
				}
				call.Show(block)
				return gate.Outcome{Text: fmt.Sprintf("It is shown, with the instanceId %s.", block.Snapshot.InstanceID)}, nil
			},
		}),
		define(spec[describeArgs]{
			name:        "describe_widgets",
			description: "Get the schema of some widgets' props, with an example.",
			scope:       wire.ScopeChat, attended: true,
			label: func(a describeArgs) string { return strings.Join(a.Widgets, ", ") },
			call: func(_ context.Context, _ *agent.Call, a describeArgs) (gate.Outcome, error) {
				text, err := widget.Describe(a.Widgets...)
				return gate.Outcome{Text: text}, err
			},
		}),
		define(spec[wire.NewDataset]{
			name:        "create_dataset",
			description: "Store rows, and get the datasetRef that tables, charts, metrics and calendars take.",
			scope:       wire.ScopeChat, once: true,
			label: func(a wire.NewDataset) string { return a.Name },
			call: func(ctx context.Context, call *agent.Call, a wire.NewDataset) (gate.Outcome, error) {
				home := wire.ConversationRef{ConversationID: call.Attempt.Home()}
				dataset, err := widgets.CreateDataset(ctx, call.Attempt.Caller, wire.CreateDataset{ConversationRef: home, Body: a})
				return gate.Outcome{Text: widget.DescribeDataset(dataset)}, err
			},
		}),
		define(spec[inspectArgs]{
			name:        "inspect_ui",
			description: "See this conversation's widgets as they now stand, with what the person selected, moved or entered, and its datasets.",
			scope:       wire.ScopeChat,
			label:       func(a inspectArgs) string { return a.InstanceID },
			call: func(ctx context.Context, call *agent.Call, a inspectArgs) (gate.Outcome, error) {
				text, err := widgets.Inspect(ctx, call.Attempt.Run, a.InstanceID)
				return gate.Outcome{Text: text}, err
			},
		}),
	}
}

// WidgetReminder tells each turn what the person has done in the widgets that were shown.
func WidgetReminder(widgets *widget.Service) agent.Reminder {
	return agent.Reminder{Tool: showView, Read: widgets.Note}
}
