package tools

import (
	"context"
	"strings"

	"clark/server/core/agent"
	"clark/server/core/gate"
	"clark/server/feature/inbox"
	"clark/server/wire"
)

// ControlApp lets the model open a screen of the dashboard at origin.
func ControlApp(controls *inbox.Controls, origin string) agent.Tool {
	type args struct {
		Screen string `json:"screen" enum:"inbox,new-chat,runs,files,audit,manual,settings,settings/models,settings/usage,settings/control,settings/machines,settings/extensions,settings/notifications,settings/security,settings/tokens,settings/appearance,settings/widgets"`
	}
	return define(spec[args]{
		name:        "control_app",
		description: `Open a screen of the dashboard, when the person asks for it: "open the inbox". It changes nothing and decides nothing.`,
		scope:       wire.ScopeChat, attended: true,
		label: func(a args) string { return a.Screen },
		call: func(ctx context.Context, call *agent.Call, a args) (gate.Outcome, error) {
			section, _, _ := strings.Cut(a.Screen, "/")
			intent := wire.Intent{Kind: section + ".open", Path: strings.TrimSuffix("/app/"+a.Screen, "/new-chat")}
			outcome, err := controls.Ask(ctx, call.Attempt.Caller, intent, call.ShowControl)
			if outcome.Ran {
				return gate.Outcome{Text: strings.TrimSpace("It is open. " + outcome.Say)}, err
			}
			return gate.Outcome{Text: "Nothing was opened. " + outcome.Say + " Give the person this link: " + origin + intent.Path}, err
		},
	})
}
