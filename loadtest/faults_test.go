package main

import (
	"strings"
	"testing"

	"clark/loadtest/rig"
	"clark/server/wire"
)

func TestNothingIsLostRepeatedOrStuckUnderEachKindOfFault(t *testing.T) {
	t.Parallel()
	scenario, out := &faults{people: 4, seed: 1}, &report{}
	scenario.count = len(scenario.kinds())
	err := scenario.run(t.Context(), rig.Config{}, out)
	_ = out.print(t.Output())
	if err != nil || len(out.Broken) > 0 {
		t.Fatalf("%v, and %d wrong results", err, len(out.Broken))
	}
}

func TestTheCheckerFindsEachKindOfContradiction(t *testing.T) {
	t.Parallel()
	message := func(role wire.Role, text string) wire.Message {
		return wire.Message{Role: role, TaskID: "task", Blocks: []wire.Block{wire.TextBlock(wire.FormatMarkdown, text)}}
	}
	asked, answered := message(wire.RoleUser, "run 1"), message(wire.RoleAssistant, ranWell)
	for _, tc := range []struct {
		stored        []wire.Message
		effects, want string
	}{
		{[]wire.Message{asked, answered}, "1 3", ""},
		{[]wire.Message{answered}, "1", "stored 0 times"},
		{[]wire.Message{asked, asked, answered}, "1", "stored 2 times"},
		{[]wire.Message{asked, answered, answered}, "1", "the client heard"},
		{[]wire.Message{asked, answered}, "1 1", "ran 2 times"},
		{[]wire.Message{asked, answered}, "3", "ran 0 times"},
	} {
		got := toldTurn{said: "run 1", taskID: "task", heard: ranWell}.contradiction(tc.stored, strings.Fields(tc.effects))
		if !strings.Contains(got, tc.want) || (got == "") != (tc.want == "") {
			t.Errorf("got %q, want %q", got, tc.want)
		}
	}
}
