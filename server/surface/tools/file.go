package tools

import (
	"context"
	"strings"

	"clark/server/core/agent"
	"clark/server/core/gate"
	"clark/server/feature/action"
	"clark/server/runner"
	"clark/server/wire"
)

// Reading lets the model read, list and search files, and fetch pages.
func Reading(actions *action.Service) []agent.Tool {
	type readArgs struct {
		Path  string `json:"path"`
		From  int    `json:"from,omitempty" minimum:"0" doc:"The first line, from 1."`
		Lines int    `json:"lines,omitempty" minimum:"1"`
	}
	type listArgs struct {
		Path  string `json:"path,omitempty"`
		Glob  string `json:"glob,omitempty" doc:"Such as *.go or src/**/*.{js,ts}, at any depth."`
		Depth int    `json:"depth,omitempty" minimum:"1"`
	}
	type searchArgs struct {
		Pattern    string `json:"pattern" doc:"An RE2 regular expression."`
		Path       string `json:"path,omitempty"`
		Glob       string `json:"glob,omitempty"`
		IgnoreCase bool   `json:"ignoreCase,omitempty"`
		Context    int    `json:"context,omitempty" minimum:"0" maximum:"10" doc:"Lines around each match."`
	}
	type fetchArgs struct {
		URL    string `json:"url"`
		Offset int    `json:"offset,omitempty" minimum:"0"`
	}
	return []agent.Tool{
		define(spec[readArgs]{
			name:        "read_file",
			description: "Read a text file, or a range of its lines. Each line starts with its number and a tab, which are not part of the file.",
			scope:       wire.ScopeAct,
			label:       func(a readArgs) string { return a.Path },
			call: func(ctx context.Context, call *agent.Call, a readArgs) (gate.Outcome, error) {
				return actions.Read(ctx, call.Step, a.Path, a.From, a.Lines)
			},
		}),
		define(spec[listArgs]{
			name:        "list_files",
			description: "List a folder, or find files in it by name.",
			scope:       wire.ScopeAct,
			label:       func(a listArgs) string { return strings.TrimSpace(a.Path + " " + a.Glob) },
			call: func(ctx context.Context, call *agent.Call, a listArgs) (gate.Outcome, error) {
				return actions.List(ctx, call.Step, a.Path, runner.ListOptions{Glob: a.Glob, Depth: a.Depth})
			},
		}),
		define(spec[searchArgs]{
			name:        "search_files",
			description: "Search the lines of files, leaving out what git ignores.",
			scope:       wire.ScopeAct,
			label:       func(a searchArgs) string { return a.Pattern },
			call: func(ctx context.Context, call *agent.Call, a searchArgs) (gate.Outcome, error) {
				return actions.Search(ctx, call.Step, runner.SearchOptions{Path: a.Path, Pattern: a.Pattern, Glob: a.Glob, IgnoreCase: a.IgnoreCase, Context: a.Context})
			},
		}),
		define(spec[fetchArgs]{
			name:        "fetch_page",
			description: "Fetch a web page as text.",
			scope:       wire.ScopeAct,
			label:       func(a fetchArgs) string { return a.URL },
			call: func(ctx context.Context, call *agent.Call, a fetchArgs) (gate.Outcome, error) {
				return actions.Fetch(ctx, call.Step, a.URL, a.Offset, call.PersonsWords())
			},
		}),
	}
}

// Editing lets the model change and create files.
func Editing(actions *action.Service) []agent.Tool {
	type editArgs struct {
		Path       string `json:"path"`
		Old        string `json:"old" doc:"Exact text, with enough around it to occur once."`
		New        string `json:"new"`
		ReplaceAll bool   `json:"replaceAll,omitempty"`
	}
	type writeArgs struct {
		Path    string `json:"path"`
		Content string `json:"content"`
	}
	return []agent.Tool{
		define(spec[editArgs]{
			name:        "edit_file",
			description: "Replace exact text in a file. It is refused if the file has changed since you read it.",
			scope:       wire.ScopeAct,
			label:       func(a editArgs) string { return a.Path },
			call: func(ctx context.Context, call *agent.Call, a editArgs) (gate.Outcome, error) {
				return actions.Edit(ctx, call.Step, a.Path, action.Change{Old: a.Old, New: a.New, All: a.ReplaceAll})
			},
		}),
		define(spec[writeArgs]{
			name:        "write_file",
			description: "Create a text file and its folders, or replace the whole of one that you have read.",
			scope:       wire.ScopeAct,
			label:       func(a writeArgs) string { return a.Path },
			call: func(ctx context.Context, call *agent.Call, a writeArgs) (gate.Outcome, error) {
				return actions.Edit(ctx, call.Step, a.Path, action.Change{New: a.Content, Whole: true})
			},
		}),
	}
}
