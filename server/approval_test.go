package server_test

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"clark/db/dbtest"
	"clark/loadtest/scripted"
	"clark/server/client"
	"clark/server/servertest"
	"clark/server/wire"
)

// countedRisk needs approval, and leaves a line for each time that it ran.
var (
	countedRisk = command("echo ran >> count; rm -f other; cat count")
	timesRun    = command("cat count 2>/dev/null | wc -l")
)

func (a *actor) stage(sql string) {
	a.t.Helper()
	if _, err := dbtest.Superuser(a.t, a.node.Config.DatabaseURL).Exec(a.t.Context(), sql); err != nil {
		a.t.Fatal(err)
	}
}

func (a *actor) wantRuns(times int) {
	a.t.Helper()
	if got, want := a.ended(ask(a.t, a.person, servertest.NewConversation(a.t, a.person), plan(timesRun))), fmt.Sprintf("%d\n[exit code 0]", times); got != want {
		a.t.Errorf("the count is %q, want %q", got, want)
	}
}

// untilEnded follows a parked task that something other than a decision is about to wake.
func (a *actor) untilEnded(taskID string) wire.Reply {
	a.t.Helper()
	for {
		if reply := a.follow(taskID); reply.Status.Ended() {
			return reply
		}
	}
}

func TestAnApprovalSurvivesARestartAndRunsOnce(t *testing.T) {
	t.Parallel()
	var asked atomic.Int32
	a := actWith(t, func(r scripted.Request) scripted.Reply {
		asked.Add(1)
		return following(r)
	})
	reply := a.do(countedRisk)
	card := a.approval(reply)
	if op := card.Operation; op.Command != countedRisk.Args["command"] || op.Directory != "/workspace" || card.EffectCategory != wire.CategoryDestructive || card.ExpiresAt.Sub(card.CreatedAt).Hours() != 24 {
		t.Errorf("the card is %+v for %+v", card, op)
	}
	wantText(t, reply.Text(), a.node.Origin+wire.InboxItemPath+card.ApprovalID)
	a.restart()

	wantRefusal(t, call(t, a.user.Client, "POST", decidePath(card), granting(card)), wire.CodePersonOnly)
	wantRefusal(t, call(t, a.person, "POST", decidePath(card), wire.Verdict{Decision: "granted", Digest: "sha256:0"}), wire.CodeApprovalForged)
	var (
		tabs  sync.WaitGroup
		codes [4]wire.Code
	)
	for i := range codes {
		tabs.Go(func() { codes[i] = wire.CodeOf(call(t, a.person, "POST", decidePath(card), granting(card))) })
	}
	tabs.Wait()
	if slices.Sort(codes[:]); codes != [4]wire.Code{"", wire.CodeApprovalDecided, wire.CodeApprovalDecided, wire.CodeApprovalDecided} {
		t.Errorf("four tabs got %q, want one success", codes)
	}
	if got := a.ended(a.follow(card.TaskID)); got != "ran\n[exit code 0]" || asked.Load() != 2 {
		t.Errorf("the model read %q in %d requests, want the result of one run in two", got, asked.Load())
	}
	if decision := a.cards(wire.BlockApproval)[0].Decision; decision != wire.ApprovalGranted {
		t.Errorf("the card says %s", decision)
	}

	// A card decides only its own request, though the next one is the same command.
	next := a.approval(a.do(countedRisk))
	wantRefusal(t, call(t, a.person, "POST", decidePath(card), granting(next)), wire.CodeApprovalDecided)
	a.wantRuns(1)

	var trail []string
	for _, entry := range servertest.Must[wire.AuditTrail](t, a.person, "GET", "/audit?q=RM+-F&taskId="+card.TaskID, nil).Entries {
		trail = append(trail, entry.Action)
	}
	if want := []string{"ran", "granted", "asked"}; !slices.Equal(trail, want) {
		t.Errorf("the trail is %v, want %v", trail, want)
	}
}

func TestAParkedTurnFreesItsConversation(t *testing.T) {
	t.Parallel()
	a := act(t)
	card := a.approval(a.do(countedRisk))
	if reply := ask(t, a.person, a.conversation, "hi"); reply.Text() != "You said: hi" || reply.Timeline.Replying {
		t.Errorf("meanwhile got %q, replying %t", reply.Text(), reply.Timeline.Replying)
	}
	wantText(t, a.ended(a.decide(card, granting(card))), "Not from the person", "ran\n[exit code 0]")
}

func TestNothingRunsUnlessItIsGrantedAndStillAllowed(t *testing.T) {
	t.Parallel()
	for name, tc := range map[string]struct {
		end      func(a *actor, card wire.Block) wire.Reply
		decision string
		told     string
	}{
		"denied": {decision: wire.ApprovalDenied, told: "use the trash instead", end: func(a *actor, card wire.Block) wire.Reply {
			return a.decide(card, wire.Verdict{Decision: wire.ApprovalDenied, Digest: card.OperationDigest, Reason: "use the trash instead"})
		}},
		"expired": {decision: wire.ApprovalExpired, told: "[tool run_command", end: func(a *actor, card wire.Block) wire.Reply {
			a.stage("UPDATE approvals SET expires_at = now(); UPDATE runs SET wake_at = now()")
			wantRefusal(a.t, call(a.t, a.person, "POST", decidePath(card), granting(card)), wire.CodeApprovalExpired, "nothing ran")
			return a.untilEnded(card.TaskID)
		}},
		"stopped": {decision: wire.ApprovalCancelled, told: "It was cancelled", end: func(a *actor, card wire.Block) wire.Reply {
			servertest.Must[wire.AllStopped](a.t, a.person, "POST", "/stop", nil)
			wantRefusal(a.t, call(a.t, a.person, "POST", decidePath(card), granting(card)), wire.CodeApprovalDecided, "nothing ran")
			return a.untilEnded(card.TaskID)
		}},
		"prohibited meanwhile": {decision: wire.ApprovalGranted, told: "Nothing ran", end: func(a *actor, card wire.Block) wire.Reply {
			a.setPolicy(args{"prohibition": "all"})
			defer a.setPolicy(args{})
			return a.decide(card, granting(card))
		}},
		"altered meanwhile": {decision: wire.ApprovalGranted, told: "Nothing ran", end: func(a *actor, card wire.Block) wire.Reply {
			a.stage("UPDATE approvals SET operation = replace(operation::text, 'other', 'important')::json")
			return a.decide(card, granting(card))
		}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			a := act(t)
			wantText(t, tc.end(a, a.approval(a.do(countedRisk))).Text(), tc.told)
			if decision := a.cards(wire.BlockApproval)[0].Decision; decision != tc.decision {
				t.Errorf("the card says %s, want %s", decision, tc.decision)
			}
			a.wantRuns(0)
		})
	}
}

func TestAMachinesTurnAsksWhereThePersonsWouldNot(t *testing.T) {
	t.Parallel()
	a := act(t)
	a.setPolicy(args{"mode": "autonomous"})
	remove := command("rm -f build")
	wantText(t, a.result(remove), "exit code 0")

	card := a.approval(ask(t, a.user.Client, a.conversation, plan(remove)))
	always := granting(card)
	always.Remember = "pattern"
	a.ended(a.decide(card, always))
	a.ended(ask(t, a.user.Client, a.conversation, plan(remove)))
	a.approval(ask(t, a.user.Client, a.conversation, plan(command("rm -f build src"))))

	// Whoever presses retry, the words are still the machine's.
	servertest.Must[wire.Removed](t, a.person, "DELETE", "/grants/"+servertest.Must[wire.Grants](t, a.person, "GET", "/grants", nil).Grants[0].GrantID, nil)
	a.approval(a.follow(servertest.Must[wire.Task](t, a.person, "POST", "/tasks/"+card.TaskID+"/retry", nil).TaskID))

	chatOnly := a.node.Client(newToken(t, a.browser, wire.ScopeChat).Secret)
	wantText(t, a.ended(ask(t, chatOnly, a.conversation, plan(command("ls")))), `without the scope "act"`)

	servertest.Must[wire.Grant](t, a.person, "POST", "/grants", wire.GrantTerms{Kind: wire.GrantCommand, Pattern: "touch", Deny: true})
	wantText(t, a.result(command("env /usr/bin/touch x")), "Nothing ran", "standing denial")
}

func TestTheGuardrailOnlyNarrows(t *testing.T) {
	t.Parallel()
	a := actWith(t, func(r scripted.Request) scripted.Reply {
		if !strings.Contains(r.System, "Keep out of payroll") {
			return following(r)
		}
		for word, answer := range map[string]string{"payroll": `{"decision":"deny","reason":"It is payroll."}`, "unsure": "```json\n{\"decision\":\"ask\"}\n```", "garbled": "Well…"} {
			if strings.Contains(r.LastText(), word) {
				return scripted.Reply{scripted.Text(answer)}
			}
		}
		if strings.Contains(r.LastText(), "down") {
			return scripted.Reply{scripted.Refuse(http.StatusBadRequest, "no")}
		}
		return scripted.Reply{scripted.Text(`{"decision":"allow"}`)}
	})
	guardrails := args{"enabled": true, "instructions": "Keep out of payroll"}
	a.setPolicy(args{"guardrails": guardrails})
	wantText(t, a.result(command("echo fine")), "fine\n[exit code 0]")
	wantText(t, a.result(command("echo payroll")), "Nothing ran", "It is payroll.")
	wantText(t, a.result(command("echo garbled")), "Nothing ran")
	wantText(t, a.result(command("echo down")), "Nothing ran")
	if card := a.approval(a.do(command("echo unsure"))); card.Reason != "guardrail" {
		t.Errorf("asked because of %s", card.Reason)
	}
	a.approval(a.do(countedRisk))
	guardrails["whenUnavailable"] = "allow"
	a.setPolicy(args{"guardrails": guardrails})
	wantText(t, a.result(command("echo down")), "down\n[exit code 0]")
}

func TestAnInterruptedCommandIsShownAsUnknownAndNeverReplayed(t *testing.T) {
	t.Parallel()
	a := act(t)
	taskID := read(t, a.person.AskStream(t.Context(), client.Message(a.conversation, plan(command("echo ran | tee -a count; sleep 60"))))).untilPrinted().taskID
	a.restart()
	card := a.card(a.follow(taskID), wire.BlockEffect)
	if text := ask(t, a.person, a.conversation, "hi").Text(); text != "You said: hi" {
		t.Errorf("the next turn got %q", text)
	}

	route, confirmed := "/effects/"+card.EffectID+"/reconcile", args{"outcome": "confirmed"}
	servertest.Must[wire.Reconciled](t, a.person, "POST", route, confirmed)
	wantText(t, a.ended(a.follow(taskID)), "says that it took effect")
	wantRefusal(t, call(t, a.person, "POST", route, confirmed), wire.CodeEffectNotUnknown)
	if status := a.cards(wire.BlockEffect)[0].Status; status != wire.EffectConfirmed {
		t.Errorf("the card says %s", status)
	}
	a.wantRuns(1)
}

func TestPreferencesHaveRevisionsAndUndo(t *testing.T) {
	t.Parallel()
	a := act(t)
	const mode = "/preferences/execution.mode"
	wantRefusal(t, call(t, a.user.Client, "PUT", mode, args{"value": "autonomous"}), wire.CodePersonOnly)
	wantRefusal(t, call(t, a.user.Client, "POST", mode+"/undo", nil), wire.CodePersonOnly)
	wantRefusal(t, call(t, a.person, "PUT", "/preferences/nothing", args{"value": 1}), wire.CodePreferenceUnknown)
	for naming, value := range map[string]any{
		"mode must be one of": args{"mode": "reckless"}, `"prohibitions"`: args{"prohibitions": "all"}, "approvalHours cannot be": args{"approvalHours": "1"},
		"rules[0].decision": args{"rules": []args{{"effectCategory": "read"}}},
	} {
		wantRefusal(t, call(t, a.person, "PUT", "/preferences/execution.policy", args{"value": value}), wire.CodePreferenceInvalid, naming)
	}

	a.setPolicy(args{"mode": "ask", "approvalHours": 2})
	wantRefusal(t, call(t, a.person, "PUT", mode, args{"value": "autonomous", "expectedRevision": 0}), wire.CodeRevisionMismatch)
	servertest.Must[wire.PreferenceChanged](t, a.person, "PUT", mode, args{"value": "autonomous", "expectedRevision": 1})
	var got []string
	for range 3 {
		undo := servertest.Must[wire.PreferenceUndone](t, a.person, "POST", mode+"/undo", nil)
		got = append(got, fmt.Sprintf("%t %s %d %t", undo.Undone, undo.Preference.Value, undo.Preference.Revision, undo.Preference.IsDefault))
	}
	if want := []string{`true "ask" 3 false`, `true "guarded" 4 true`, `false "guarded" 4 true`}; !slices.Equal(got, want) {
		t.Errorf("undone, value, revision, default = %q, want %q", got, want)
	}
}
