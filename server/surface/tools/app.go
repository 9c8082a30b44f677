package tools

import (
	"cmp"
	"context"
	"strings"

	"clark/server/core/agent"
	"clark/server/core/gate"
	"clark/server/feature/control"
	"clark/server/wire"
)

// ControlApp lets the model open a screen of the dashboard at origin, or switch its compact mode.
func ControlApp(controls *control.Service, origin string) agent.Tool {
	type args struct {
		Screen string `json:"screen,omitempty" enum:"inbox,new-chat,runs,workflows,routines,schedules,memory,tracker,artifacts,files,decisions,audit,manual,settings,settings/models,settings/usage,settings/control,settings/machines,settings/extensions,settings/notifications,settings/security,settings/tokens,settings/appearance,settings/widgets,settings/context,settings/adapters,settings/connect,settings/apps,settings/data,admin"`
		Window string `json:"window,omitempty" enum:"compact,full" doc:"compact shows the conversation alone."`
	}
	return define(spec[args]{
		name:        "control_app",
		description: `Open a screen of the dashboard or switch its compact mode, when the person asks for it: "open the inbox". It changes nothing and decides nothing.`,
		scope:       wire.ScopeChat, attended: true,
		label: func(a args) string { return cmp.Or(a.Screen, a.Window) },
		call: func(ctx context.Context, call *agent.Call, a args) (gate.Outcome, error) {
			if (a.Screen == "") == (a.Window == "") {
				return gate.Outcome{}, wire.Invalid("give either screen or window")
			}
			intent, done, notDone := wire.Intent{Kind: "window." + a.Window}, "The window is "+a.Window+".", "The person can type /compact in the dashboard."
			if a.Screen != "" {
				section, _, _ := strings.Cut(a.Screen, "/")
				intent = wire.Intent{Kind: section + ".open", Path: strings.TrimSuffix("/app/"+a.Screen, "/new-chat")}
				done, notDone = "It is open.", "Give the person this link: "+origin+intent.Path
			}
			outcome, err := controls.Ask(ctx, call.Attempt.Caller, intent, call.ShowControl)
			if outcome.Ran {
				return gate.Outcome{Text: strings.TrimSpace(done + " " + outcome.Say)}, err
			}
			return gate.Outcome{Text: "Nothing was opened. " + outcome.Say + " " + notDone}, err
		},
	})
}
