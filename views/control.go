package views

import (
	"context"
	"slices"

	"clark/server/wire"
)

// Guards are what decides whether Clark acts, and what their forms can name.
type Guards struct {
	Policy     wire.Policy
	Preference wire.Preference // The policy as it is stored.
	Grants     []wire.Grant
	Profiles   []wire.ModelProfile
	Runners    []wire.Runner
}

var (
	decisions        = []wire.Decision{wire.DecisionExecute, wire.DecisionAsk, wire.DecisionDeny}
	grantKinds       = []wire.GrantKind{wire.GrantCommand, wire.GrantEditFolder, wire.GrantReadFolder, wire.GrantOrigin}
	guardrailClasses = []string{"commands", "local-writes", "external-writes", "communication", "financial", "reads"}
)

func (g Guards) deniesAll() bool { return g.Policy.Prohibition == "all" }

func (g Guards) rule(category wire.Category) wire.Decision {
	if i := slices.IndexFunc(g.Policy.Rules, func(rule wire.Rule) bool { return rule.EffectCategory == category }); i >= 0 {
		return g.Policy.Rules[i].Decision
	}
	return ""
}

// lostProfile reports that the guardrail names a model that has been removed.
func (g Guards) lostProfile() bool {
	id := g.Policy.Guardrails.ProfileID
	return id != "" && !slices.ContainsFunc(g.Profiles, func(profile wire.ModelProfile) bool { return profile.ProfileID == id })
}

func runnerName(ctx context.Context, runners []wire.Runner, id string) string {
	if id == wire.SandboxRunnerID {
		return t(ctx, "control.sandbox")
	}
	if i := slices.IndexFunc(runners, func(runner wire.Runner) bool { return runner.RunnerID == id }); i >= 0 {
		return runners[i].Name
	}
	return t(ctx, "control.revokedMachine")
}
