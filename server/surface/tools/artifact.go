package tools

import (
	"cmp"
	"context"
	"io"
	"path"
	"strings"

	"clark/db"
	"clark/server/core/agent"
	"clark/server/core/artifact"
	"clark/server/core/gate"
	"clark/server/feature/action"
	"clark/server/feature/widget"
	"clark/server/platform/document"
	"clark/server/wire"
)

type files struct {
	*artifact.Service
	actions *action.Service
	widgets *widget.Service
}

// Artifacts lets the model read a conversation's files, and give the person new ones.
func Artifacts(artifacts *artifact.Service, actions *action.Service, widgets *widget.Service) []agent.Tool {
	f := files{artifacts, actions, widgets}
	return []agent.Tool{f.list(), f.read(), f.importTable(), f.save(), f.importFile(), f.copyOut()}
}

func (f files) find(ctx context.Context, call *agent.Call, id string) (artifact.File, error) {
	return f.Find(ctx, call.Attempt.Caller.UserID, call.Attempt.Home(), id)
}

// keep stores a file, and offers it in the reply.
func (f files) keep(ctx context.Context, call *agent.Call, name string, content io.Reader) (string, error) {
	file, err := f.Store(ctx, artifact.Draft{UserID: call.Attempt.Caller.UserID, ConversationID: call.Attempt.Home(), Name: name, Source: wire.SourceClark}, content)
	if err != nil {
		return "", err
	}
	call.Show(file.Block())
	return artifact.Describe(file.Artifact) + " It is in your reply, for the person to download.", nil
}

func (f files) list() agent.Tool {
	return define(spec[wire.None]{
		name: "list_artifacts", description: "List this conversation's files, attached or saved, with their ids.",
		scope: wire.ScopeChat,
		label: func(wire.None) string { return "" },
		call: func(ctx context.Context, call *agent.Call, _ wire.None) (gate.Outcome, error) {
			page, err := f.List(ctx, call.Attempt.Caller, wire.ListArtifacts{Page: wire.Page{Limit: 100}, ConversationID: call.Attempt.Home()})
			text := cmp.Or(strings.Join(db.Map(page.Artifacts, artifact.Describe), "\n"), "This conversation has no files.")
			if page.NextCursor != "" {
				text += "\n[There are older ones too.]"
			}
			return gate.Outcome{Text: text}, err
		},
	})
}

func (f files) read() agent.Tool {
	type args struct {
		ID     string `json:"id"`
		Offset int64  `json:"offset,omitempty" minimum:"0" doc:"In bytes."`
	}
	return define(spec[args]{
		name: artifact.ReadTool, description: "Read the text of an attached or saved file: plain, CSV, JSON, PDF, docx or xlsx.",
		scope: wire.ScopeChat,
		label: func(a args) string { return a.ID },
		call: func(ctx context.Context, call *agent.Call, a args) (gate.Outcome, error) {
			file, err := f.find(ctx, call, a.ID)
			if err != nil {
				return gate.Outcome{}, err
			}
			text, err := f.Excerpt(ctx, file, a.Offset)
			if err != nil {
				return gate.Outcome{}, err
			}
			return f.actions.Masked(ctx, call.Step, text)
		},
	})
}

func (f files) importTable() agent.Tool {
	type args struct {
		ID          string   `json:"id"`
		Sheet       string   `json:"sheet,omitempty" doc:"The default is the fullest."`
		HeaderRow   int      `json:"headerRow,omitempty" minimum:"0" doc:"From 1. The default finds it."`
		LastRow     int      `json:"lastRow,omitempty" minimum:"0" doc:"Of the data. The default leaves out notes and totals."`
		DecimalMark string   `json:"decimalMark,omitempty" enum:"point,comma"`
		DateOrder   string   `json:"dateOrder,omitempty" enum:"dmy,mdy"`
		TextColumns []string `json:"textColumns,omitempty" maxItems:"200" doc:"Columns to keep as written, such as codes."`
	}
	return define(spec[args]{
		name: "import_table",
		description: "Make a dataset of the table in a CSV, TSV, JSON or xlsx file, for show_view. " +
			"If its numbers or dates can be read in two ways and you cannot tell which, ask the person.",
		scope: wire.ScopeChat, once: true,
		label: func(a args) string { return a.ID },
		call: func(ctx context.Context, call *agent.Call, a args) (gate.Outcome, error) {
			file, err := f.find(ctx, call, a.ID)
			if err != nil {
				return gate.Outcome{}, err
			}
			dataset, notes, err := f.Table(ctx, file, document.TableOptions{
				Sheet: a.Sheet, HeaderRow: a.HeaderRow, LastRow: a.LastRow, DecimalMark: a.DecimalMark, DateOrder: a.DateOrder, TextColumns: a.TextColumns,
			})
			if err == nil {
				dataset, err = f.widgets.AddDataset(ctx, call.Attempt.Caller, call.Attempt.Home(), dataset)
			}
			return gate.Outcome{Text: strings.Join(append([]string{widget.DescribeDataset(dataset)}, notes...), "\n")}, err
		},
	})
}

func (f files) save() agent.Tool {
	type args struct {
		Name    string `json:"name" doc:"With its extension, such as report.md."`
		Content string `json:"content"`
	}
	return define(spec[args]{
		name: "save_artifact", description: "Give the person a text file to keep and download.",
		scope: wire.ScopeChat, once: true,
		label: func(a args) string { return a.Name },
		call: func(ctx context.Context, call *agent.Call, a args) (gate.Outcome, error) {
			text, err := f.keep(ctx, call, a.Name, strings.NewReader(a.Content))
			return gate.Outcome{Text: text}, err
		},
	})
}

func (f files) importFile() agent.Tool {
	type args struct {
		Path string `json:"path"`
	}
	return define(spec[args]{
		name:        "import_file",
		description: "Keep a copy of a workspace file with this conversation: to give it to the person, to show a picture, audio or video, or to read a PDF, docx or xlsx.",
		scope:       wire.ScopeAct,
		label:       func(a args) string { return a.Path },
		call: func(ctx context.Context, call *agent.Call, a args) (gate.Outcome, error) {
			return f.actions.Download(ctx, call.Step, a.Path, func(ctx context.Context, content io.Reader) (string, error) {
				return f.keep(ctx, call, path.Base(a.Path), content)
			})
		},
	})
}

func (f files) copyOut() agent.Tool {
	type args struct {
		ID   string `json:"id"`
		Path string `json:"path" doc:"Of a file that does not exist yet."`
	}
	return define(spec[args]{
		name: "copy_artifact", description: "Copy an attached or saved file into the workspace, for commands to work on.",
		scope: wire.ScopeAct,
		label: func(a args) string { return a.Path },
		call: func(ctx context.Context, call *agent.Call, a args) (gate.Outcome, error) {
			file, err := f.find(ctx, call, a.ID)
			if err != nil {
				return gate.Outcome{}, err
			}
			return f.actions.Upload(ctx, call.Step, a.Path, file.Ref, func(ctx context.Context) io.Reader { return f.Open(ctx, file) })
		},
	})
}
