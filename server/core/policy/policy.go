// Package policy decides whether an effect runs, waits for the person or is refused.
// Everything here is a pure function of its arguments.
package policy

import (
	"fmt"
	"slices"
	"strings"

	"clark/server/core/prefs"
	"clark/server/wire"
)

// Values of a policy's fields.
const (
	ProhibitNone = "none"
	ProhibitAll  = "all"

	MachinesAsk      = "ask"
	MachinesAsPerson = "as-person"

	UnavailableAllow = "allow"
	UnavailableDeny  = "deny"
)

const (
	maxRules         = 24
	maxInstructions  = 4000
	maxApprovalHours = 7 * 24
)

var guardrailClasses = []string{"commands", "local-writes", "external-writes", "communication", "financial", "reads"}

// Key is the person's policy.
var Key = prefs.Key[wire.Policy]{
	Name: "execution.policy", Guards: true, Default: Default, Check: check,
	Views: map[string]string{"execution.mode": "mode", "execution.rules": "rules", "execution.prohibition": "prohibition"},
}

// Default is the policy of a person who has set none.
func Default() wire.Policy {
	return wire.Policy{
		Mode: wire.ModeGuarded, Prohibition: ProhibitNone, Rules: []wire.Rule{}, MachineTurns: MachinesAsk, ApprovalHours: 24,
		Guardrails: wire.Guardrails{Classes: slices.Clone(guardrailClasses[:5]), WhenUnavailable: UnavailableDeny},
	}
}

func check(p wire.Policy) error {
	faults := []error{
		oneOf("mode", p.Mode, wire.ModeAutonomous, wire.ModeGuarded, wire.ModeAsk),
		oneOf("prohibition", p.Prohibition, ProhibitNone, ProhibitAll),
		oneOf("machineTurns", p.MachineTurns, MachinesAsk, MachinesAsPerson),
		oneOf("guardrails.whenUnavailable", p.Guardrails.WhenUnavailable, UnavailableAllow, UnavailableDeny),
	}
	switch {
	case p.Rules == nil || len(p.Rules) > maxRules:
		return fmt.Errorf("rules must be a list of at most %d", maxRules)
	case p.ApprovalHours < 1 || p.ApprovalHours > maxApprovalHours:
		return fmt.Errorf("approvalHours must be from 1 to %d", maxApprovalHours)
	case wire.Cut(p.Guardrails.Instructions, maxInstructions) != p.Guardrails.Instructions:
		return fmt.Errorf("guardrails.instructions must have at most %d characters", maxInstructions)
	}
	for i, rule := range p.Rules {
		faults = append(faults,
			oneOf(fmt.Sprintf("rules[%d].effectCategory", i), rule.EffectCategory, wire.Categories...),
			oneOf(fmt.Sprintf("rules[%d].decision", i), rule.Decision, wire.DecisionExecute, wire.DecisionAsk, wire.DecisionDeny))
	}
	for _, class := range p.Guardrails.Classes {
		faults = append(faults, oneOf("each of guardrails.classes", class, guardrailClasses...))
	}
	for _, fault := range faults {
		if fault != nil {
			return fault
		}
	}
	return nil
}

func oneOf[T ~string](field string, value T, allowed ...T) error {
	if slices.Contains(allowed, value) {
		return nil
	}
	return fmt.Errorf("%s must be one of %s", field, strings.ReplaceAll(strings.Trim(fmt.Sprint(allowed), "[]"), " ", ", "))
}

// Guarded reports whether the guardrail model looks at an action.
func Guarded(p wire.Policy, command bool, category wire.Category) bool {
	class := map[wire.Category]string{
		wire.CategoryRead: "reads", wire.CategoryLocalWrite: "local-writes", wire.CategoryDestructive: "local-writes",
		wire.CategoryExternalWrite: "external-writes", wire.CategoryMediaCapture: "external-writes",
		wire.CategoryCommunication: "communication", wire.CategoryFinancial: "financial",
	}[category]
	classes := p.Guardrails.Classes
	return p.Guardrails.Enabled && (slices.Contains(classes, class) || command && slices.Contains(classes, "commands"))
}
