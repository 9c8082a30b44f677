package model_test

import (
	"encoding/json"
	"math/rand/v2"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"clark/loadtest/scripted"
	"clark/server/platform/model"
	"clark/server/wire"
)

func TestRepair(t *testing.T) {
	t.Parallel()
	hi := user(text("hi"))
	thought := model.Part{Kind: model.Reasoning, Text: "hm", Opaque: []byte(`"signed"`)}
	interrupted := model.Part{Kind: model.ToolResult, CallID: "a", Name: "lookup", Text: wire.CallInterrupted, Failed: true}
	foreign := func(parts ...model.Part) model.Message { return model.Message{Role: model.Assistant, Parts: parts} }
	for name, test := range map[string]struct{ stored, want []model.Message }{
		"a blank reply still keeps two messages apart": {
			[]model.Message{hi, assistant(text("")), hi, assistant(thought, text(" ")), hi},
			[]model.Message{hi, foreign(text("(No reply was given.)")), hi, foreign(text("(No reply was given.)")), hi},
		},
		"a call without a result was interrupted": {
			[]model.Message{hi, assistant(call("a", `{"q`)), hi},
			[]model.Message{hi, assistant(call("a", "{}")), user(interrupted, text("hi"))},
		},
		"results follow the order of their calls": {
			[]model.Message{hi, assistant(call("a", "{}"), call("b", "{}")), hi, user(result("b", "2"), result("a", "1"))},
			[]model.Message{hi, assistant(call("a", "{}"), call("b", "{}")), user(result("a", "1"), result("b", "2"), text("hi"))},
		},
		"a repeated id is replaced": {
			[]model.Message{hi, assistant(call("a", "{}"), call("a", "{}")), user(result("a", "1"), result("a", "2"))},
			[]model.Message{hi, assistant(call("a", "{}"), call("call00001", "{}")), user(result("a", "1"), result("call00001", "2"))},
		},
		"only its author gets reasoning": {
			[]model.Message{hi, foreign(thought, text("a")), hi, assistant(thought, text("b")), hi},
			[]model.Message{hi, foreign(text("a")), hi, assistant(thought, text("b")), hi},
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			same(t, model.Repair(test.stored, "me", true), test.want)
		})
	}
}

func TestScriptedServersRefuseBrokenHistories(t *testing.T) {
	t.Parallel()
	hi, called := user(text("hi")), assistant(call("a", "{}"))
	for _, p := range providers {
		t.Run(p.name, func(t *testing.T) {
			t.Parallel()
			client := p.playing(t, scripted.Text("accepted"))
			for _, history := range [][]model.Message{
				{user(text(" "))},
				{hi, assistant(text(" ")), hi},
				{hi, assistant(), hi},
				{hi, hi},
				{assistant(text("a")), hi},
				{hi, assistant(text("a"))},
				{hi, called, hi},
				{hi, called, user(text("hi"), result("a", "1"))},
				{hi, assistant(text("a")), user(result("a", "1"))},
				{hi, called, user(result("a", "1")), called, user(result("a", "1"))},
			} {
				wantFault(t, client, model.Request{Model: "m", Messages: history}, wire.FaultRejected)
			}
		})
	}
}

// strict are the models whose rules differ.
var strict = []struct {
	provider provider
	model    string
}{{openAI, "gpt"}, {openAI, "deepseek-chat"}, {openAI, "gemini-3"}, {claude, "claude-haiku-4-5"}, {claude, "claude-opus-5-5"}, {google, "gemini-3"}, {google, "gemini-4"}}

func TestAnyMangledHistoryIsAcceptedAfterRepair(t *testing.T) {
	t.Parallel()
	var whole []model.Message
	for _, s := range strict {
		for _, reply := range []scripted.Reply{
			{scripted.Reasoning("a"), scripted.Text("b"), scripted.Call("lookup", nil), scripted.Call("lookup", `{"q":"c"}`)},
			{scripted.Call("lookup", nil)},
			{scripted.Reasoning("d"), scripted.Text("e")},
		} {
			parts := mustStream(t, s.provider.playing(t, reply...), model.Request{Model: s.model, Messages: hello.Messages}).Parts
			whole = append(whole, model.Message{Role: model.Assistant, Parts: parts, Author: s.provider.name + s.model}, continued(parts).Messages[2])
		}
	}
	for i, s := range strict {
		t.Run(s.provider.name+"/"+s.model, func(t *testing.T) {
			t.Parallel()
			// Counting requests shows that none needed a correction.
			var requests atomic.Int64
			handler := scripted.New(scripted.Echo)
			client := s.provider.serving(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { requests.Add(1); handler.ServeHTTP(w, r) }))
			for seed := range uint64(80) {
				random := rand.New(rand.NewPCG(seed, uint64(i)))
				stored := mangle(random, whole)
				before, _ := json.Marshal(stored)
				request := model.Request{Model: s.model, Reasoning: "low", Tools: []model.Tool{lookup}[:min(1, seed%5)]}
				request.Messages = model.Repair(stored, s.provider.name+s.model, len(request.Tools) > 0)
				if _, err := client.Stream(t.Context(), request, ignore); err != nil || requests.Swap(0) != 1 {
					t.Fatalf("seed %d: %v\n%s", seed, err, before)
				}
				after, _ := json.Marshal(stored)
				same(t, string(after), string(before))
			}
		})
	}
}

// mangle does to a history what stops, crashes and careless servers can.
func mangle(random *rand.Rand, whole []model.Message) (history []model.Message) {
	pick := func(choices ...string) string { return choices[random.IntN(len(choices))] }
	for at := random.IntN(len(whole)); random.IntN(12) > 0; at++ {
		if random.IntN(4) == 0 {
			at = random.IntN(len(whole))
		}
		message := whole[at%len(whole)]
		message.Parts = slices.DeleteFunc(slices.Clone(message.Parts), func(model.Part) bool { return random.IntN(6) == 0 })
		for i := range message.Parts {
			switch part := &message.Parts[i]; random.IntN(10) {
			case 0:
				part.Opaque = nil
			case 1:
				part.Args = pick("", "[]", `{"q":`, "null")
			case 2:
				if part.CallID = pick("", "same", "call00001"); random.IntN(2) == 0 {
					part.CallID, message.Author = pick("functions.lookup:0", strings.Repeat("x", 90)), "a careless server"
				}
			case 3:
				if part.Kind != model.Reasoning {
					part.Text, part.Name, part.Opaque = pick("", " ", "\n"), pick("", "two words"), nil
				}
			}
		}
		history = append(history, message)
	}
	return history
}
