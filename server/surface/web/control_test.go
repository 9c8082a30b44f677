package web_test

import (
	"encoding/json"
	"reflect"
	"strings"
	"testing"

	"clark/server/client"
	"clark/server/core/policy"
	"clark/server/servertest"
	"clark/server/wire"
)

func wantPolicy(t *testing.T, c *client.Client, want wire.Policy) {
	t.Helper()
	var got wire.Policy
	for _, preference := range servertest.Must[wire.Preferences](t, c, "GET", "/preferences", nil).Preferences {
		if preference.Key == policy.Key.Name {
			if err := json.Unmarshal(preference.Value, &got); err != nil {
				t.Fatal(err)
			}
		}
	}
	if !reflect.DeepEqual(got, want) {
		t.Errorf("the policy is %+v, want %+v", got, want)
	}
}

func TestThePolicyIsSavedAndUndone(t *testing.T) {
	t.Parallel()
	node := servertest.Start(t, servertest.WithModel(t, obedient))
	p, user := signedIn(t, node)
	stale := p.another()
	stale.open(node.Origin + "/app/settings/control")
	p.open(node.Origin + "/app/settings/control")
	p.see("#undo-policy:disabled", "")

	p.click("label", "Ask every time")
	p.see("#unsaved", "")
	p.choose("#rule-destructive", "Deny")
	p.choose("#rule-financial", "Ask")
	p.click("label", "Treat them as mine")
	p.fill("[name=approvalHours]", "2")
	p.click("label", "Use a guardrail")
	p.fill("[name=instructions]", "</textarea>No.")
	p.click("label", "Payments")
	p.choose("[name=profileId]", "scripted")
	p.choose("[name=whenUnavailable]", "Let the action run")
	p.press("Save")
	p.see("#revision", "Revision 1")
	want := wire.Policy{
		Mode: wire.ModeAsk, Prohibition: policy.ProhibitNone, MachineTurns: policy.MachinesAsPerson, ApprovalHours: 2,
		Rules: []wire.Rule{{EffectCategory: wire.CategoryFinancial, Decision: wire.DecisionAsk}, {EffectCategory: wire.CategoryDestructive, Decision: wire.DecisionDeny}},
		Guardrails: wire.Guardrails{
			Enabled: true, Instructions: "</textarea>No.", Classes: []string{"commands", "local-writes", "external-writes", "communication"},
			WhenUnavailable: policy.UnavailableAllow, ProfileID: wire.OperatorProfileID,
		},
	}
	wantPolicy(t, user.Client, want)

	stale.click("label", "Autonomous")
	stale.press("Save")
	stale.see(".problem", "changed elsewhere")
	stale.see("[name=mode]:checked", "ask")
	stale.see("[name=instructions]", "</textarea>No.")

	p.press("Deny everything")
	p.see("#prohibition h2", "Everything is being denied")
	if text := ask(t, user.Client, `run_command {"command":"true"}`).Text(); !strings.Contains(text, "deny everything") {
		t.Errorf("the reply is %q, want the command refused", text)
	}
	p.press("Let Clark act again")
	p.see("#revision", "Revision 3")
	wantPolicy(t, user.Client, want)

	for _, revision := range []string{"Revision 4", "Revision 5", "Revision 6"} {
		p.press("Undo last change")
		p.see("#revision", revision)
	}
	p.see("[name=mode]:checked", "guarded")
	p.until(`!shown("#rule-destructive")[0].value && !shown("#guardrail").length && shown("#undo-policy:disabled").length`)
	wantPolicy(t, user.Client, policy.Default())
}

func TestStandingGrantsAreAddedAndRemoved(t *testing.T) {
	t.Parallel()
	node := servertest.Start(t)
	person := node.Enrol(node.EnrolURL)
	p := browserOf(t, node, person)
	p.open(node.Origin + "/app/settings/control")
	p.see("#grants:empty", "")

	p.press("Add a grant or denial")
	p.fill("[name=pattern]", "make && rm x")
	p.enter()
	p.see("#new-grant .problem", "without operators")
	p.choose("[name=runnerId]", "Sandbox")
	p.click("label", "Only exactly")
	p.fill("[name=pattern]", "echo '<b>'")
	p.enter()
	p.see("#grants li:has(.good)", "echo '<b>'")

	p.choose("[name=deny]", "Always deny")
	p.choose("[name=kind]", "Reading in a folder")
	p.fill("[name=pattern]", "/workspace/private")
	p.enter()
	p.see("#grants li:has(.bad)", "Everywhere")
	want := []wire.GrantTerms{
		{Kind: wire.GrantReadFolder, Pattern: "/workspace/private", Deny: true},
		{Kind: wire.GrantCommand, Pattern: "echo '<b>'", Exact: true, RunnerID: wire.SandboxRunnerID},
	}
	got := servertest.Must[wire.Grants](t, person.Client, "GET", "/grants", nil).Grants
	if len(got) != 2 || got[0].GrantTerms != want[0] || got[1].GrantTerms != want[1] {
		t.Errorf("the grants are %+v, want %+v", got, want)
	}

	p.click("#grants button", "Remove")
	p.seeNo("#grants li", "echo")
	p.click("#grants button", "Remove")
	p.see("dialog", "Stop denying “/workspace/private”")
	p.click("dialog button", "Remove")
	p.see("#grants:empty", "")
}
