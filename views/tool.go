package views

import (
	"cmp"
	"context"
	"strings"

	"clark/server/platform/locale"
	"clark/server/wire"
)

const (
	// nothingRan begins the result of a call that the gate kept from running.
	nothingRan = "Nothing ran: "
	// Clark adds at most this many lines after a tool's output.
	maxClosingLines = 3
)

// Programs are told that each of these calls failed. The first start that fits counts.
var unrun = []struct{ start, ending string }{
	{nothingRan + "the person denied it", "denied"},
	{nothingRan + "the approval expired.", "expired"},
	{nothingRan + "the person", "refused"},
	{nothingRan + "a rule of the person's", "refused"},
}

// toolEnding is a call's status, or for one that failed by no fault of its own, why.
func toolEnding(call wire.Block) string {
	if call.Status != wire.StatusFailed {
		return call.Status
	}
	if strings.HasSuffix(call.Result, wire.CallInterrupted) {
		return "stopped"
	}
	for _, u := range unrun {
		// A command cannot pass for one that never ran, since a line follows its output.
		if strings.HasPrefix(call.Result, u.start) && !strings.Contains(call.Result, "\n") {
			return u.ending
		}
	}
	return call.Status
}

func toolLabel(ctx context.Context, call wire.Block) string {
	if call.Name == "show_view" {
		return wording(ctx, "library.name."+call.Label, call.Label)
	}
	return call.Label
}

// toolResult words Clark's own part of a result: the whole of a refusal, or the lines that
// follow a program's output.
func toolResult(ctx context.Context, result string, failed bool) string {
	language, lines := locale.From(ctx), strings.Split(printed(result), "\n")
	if len(lines) == 1 && (failed || strings.HasPrefix(result, nothingRan)) {
		return cmp.Or(language.TranslationIn(locale.Results, lines[0]), said(ctx, lines[0]))
	}
	lines[0] = standIn(ctx, lines[0])
	for i := len(lines) - 1; i >= max(0, len(lines)-maxClosingLines); i-- {
		translated := language.TranslationIn(locale.Results, lines[i])
		lines[i] = cmp.Or(translated, lines[i])
		if translated == "" || strings.HasPrefix(translated, "[") { // What is above the mark of an ending is output.
			break
		}
	}
	return strings.Join(lines, "\n")
}
