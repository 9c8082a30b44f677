package policy

import (
	"slices"

	"clark/server/wire"
)

// Effect is what Decide needs to know of one thing that Clark would do.
type Effect struct {
	Category     wire.Category
	ViewOnly     bool // It changes only what is shown.
	NeedsConsent bool // It takes a permission that only the person can give.
	Requested    bool // It serves what the person is asking for in the conversation.
	Machine      bool // The run is a machine's.
	OwnMachine   bool // It happens on the person's own machine, not in the sandbox.
	Granted      bool // A standing grant covers it.
	Denied       bool // A standing denial covers it.
}

// Reason names the row that decided.
type Reason string

// The reasons. Clients translate them, so they are part of the API.
const (
	ReasonViewOnly    Reason = "view-only"
	ReasonProhibited  Reason = "prohibited"
	ReasonUnknownMode Reason = "unknown-mode"
	ReasonConsent     Reason = "consent"
	ReasonRule        Reason = "rule"
	ReasonGrant       Reason = "grant"
	ReasonMachine     Reason = "machine"
	ReasonSafe        Reason = "safe"
	ReasonMode        Reason = "mode"
	ReasonRisky       Reason = "risky"
	ReasonUnrequested Reason = "unrequested"
	ReasonGuardrail   Reason = "guardrail"
)

// Verdict is a decision and its reason.
type Verdict struct {
	Decision wire.Decision
	Reason   Reason
}

// Counted returns the category that an effect counts as. Outside the sandbox nothing
// confines a write, so it is not a local one.
func (e Effect) Counted() wire.Category {
	if e.OwnMachine && e.Category == wire.CategoryLocalWrite {
		return wire.CategoryExternalWrite
	}
	return e.Category
}

// Decide is the policy table. The first row that matches decides.
func Decide(p wire.Policy, e Effect) Verdict {
	const run, ask, deny = wire.DecisionExecute, wire.DecisionAsk, wire.DecisionDeny
	rule, ownRule := ruleFor(p, e.Counted()), ruleFor(p, e.Category)
	risky := e.Counted() != wire.CategoryRead && e.Counted() != wire.CategoryLocalWrite
	switch {
	case e.ViewOnly:
		return Verdict{run, ReasonViewOnly}
	case p.Prohibition == ProhibitAll:
		return Verdict{deny, ReasonProhibited}
	case p.Mode != wire.ModeAutonomous && p.Mode != wire.ModeGuarded && p.Mode != wire.ModeAsk:
		return Verdict{deny, ReasonUnknownMode}
	case e.NeedsConsent:
		return Verdict{ask, ReasonConsent}
	case rule == deny || ownRule == deny:
		return Verdict{deny, ReasonRule}
	case e.Denied:
		return Verdict{deny, ReasonGrant}
	case e.Granted:
		return Verdict{run, ReasonGrant}
	case e.Machine && (e.OwnMachine || risky && p.MachineTurns != MachinesAsPerson):
		return Verdict{ask, ReasonMachine}
	case rule == ask || ownRule == ask:
		return Verdict{ask, ReasonRule}
	case p.Mode == wire.ModeAsk:
		return Verdict{ask, ReasonMode}
	case !risky:
		return Verdict{run, ReasonSafe}
	case p.Mode == wire.ModeGuarded && rule == run:
		return Verdict{run, ReasonRule}
	case p.Mode == wire.ModeGuarded:
		return Verdict{ask, ReasonRisky}
	case e.Requested:
		return Verdict{run, ReasonMode}
	default:
		return Verdict{ask, ReasonUnrequested}
	}
}

func ruleFor(p wire.Policy, category wire.Category) wire.Decision {
	if i := slices.IndexFunc(p.Rules, func(rule wire.Rule) bool { return rule.EffectCategory == category }); i >= 0 {
		return p.Rules[i].Decision
	}
	return ""
}
