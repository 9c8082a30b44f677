package views

import (
	"cmp"
	"context"
	"regexp"
	"slices"
	"strings"

	"clark/server/platform/locale"
	"clark/server/wire"
)

const (
	paragraphBreak = "\n\n"
	// pausedEnding closes the report of a task that reached its budget, which counts as done.
	pausedEnding = ` Send "Continue" to go on.`
)

// said words a text that Clark wrote in English, such as a refusal or a stored cause.
func said(ctx context.Context, english string) string {
	return cmp.Or(locale.From(ctx).Translation(english), english)
}

// saidLast is said for a text of which only the last paragraph is Clark's.
func saidLast(ctx context.Context, text string) string {
	paragraphs := strings.Split(text, paragraphBreak)
	last := len(paragraphs) - 1
	paragraphs[last] = said(ctx, paragraphs[last])
	return strings.Join(paragraphs, paragraphBreak)
}

// standIn is for a text that is a person's or a model's, unless Clark wrote it for want of one.
func standIn(ctx context.Context, text string) string {
	return cmp.Or(locale.From(ctx).TranslationIn(locale.StandIns, text), text)
}

// taskReport is the model's own words, followed by Clark's if the task did not finish.
func taskReport(ctx context.Context, card wire.Block) string {
	if card.Status == string(wire.TaskDone) && !strings.HasSuffix(card.Detail, pausedEnding) {
		return standIn(ctx, card.Detail)
	}
	return saidLast(ctx, card.Detail)
}

func noticeBody(ctx context.Context, n wire.Notice) string {
	switch n.Subject {
	case wire.NoticeTaskDone:
		return standIn(ctx, n.Body)
	case wire.NoticeTaskFailed, wire.NoticeTaskStopped:
		return saidLast(ctx, n.Body)
	}
	return wording(ctx, "inbox.body."+n.Subject, said(ctx, n.Body))
}

// blocksOf words what Clark wrote into the text of a message.
func blocksOf(ctx context.Context, message wire.Message) []wire.Block {
	var word func(context.Context, string) string
	switch {
	case message.Role == wire.RoleUser && message.Origin == wire.OriginWidget:
		word = submittedValues
	case message.Role == wire.RoleUser:
		word = standIn
	case slices.ContainsFunc(message.Blocks, func(block wire.Block) bool { return block.Subject == wire.SubjectNoModel }):
		word = manualQuotation
	default:
		return message.Blocks
	}
	blocks := slices.Clone(message.Blocks)
	for i := range blocks {
		blocks[i].Content = word(ctx, blocks[i].Content)
	}
	return blocks
}

var (
	valueKeys   = map[string]string{": (empty)": "widget.leftEmpty", ": true": "request.yes", ": false": "request.no"}
	storedValue = regexp.MustCompile(`(?m): (\(empty\)|true|false)$`)
)

// submittedValues words the switches and the empty fields of a form that was sent.
func submittedValues(ctx context.Context, text string) string {
	return storedValue.ReplaceAllStringFunc(text, func(value string) string { return ": " + t(ctx, valueKeys[value]) })
}

// manualQuotation words what Clark says before and after the manual's passage when no model is connected.
func manualQuotation(ctx context.Context, text string) string {
	paragraphs := strings.Split(text, paragraphBreak)
	source := slices.IndexFunc(paragraphs, func(paragraph string) bool { return strings.HasPrefix(paragraph, "From the manual: ") })
	for i, paragraph := range paragraphs {
		if source > 0 && (i == 0 || i >= source) {
			paragraphs[i] = said(ctx, paragraph)
		}
	}
	return strings.Join(paragraphs, paragraphBreak)
}

// described words what a built-in workflow says of itself and its inputs.
func described(ctx context.Context, workflow wire.Workflow, description string) string {
	if workflow.Source == wire.SourceSaved {
		return description
	}
	return said(ctx, description)
}

// grantText is GrantTerms.Text in the reader's words.
func grantText(ctx context.Context, grant wire.GrantTerms) string {
	return storedGrantText(ctx, grant.Text())
}

var storedGrant = regexp.MustCompile(`(?s)^(Allow|Deny) ([a-z-]+): (.*)$`)

// storedGrantText words a grant as a card or the audit trail holds it, and leaves any other text.
func storedGrantText(ctx context.Context, text string) string {
	parts := storedGrant.FindStringSubmatch(text)
	if parts == nil {
		return text
	}
	verdict := "control.always"
	if parts[1] == "Deny" {
		verdict = "control.never"
	}
	return t(ctx, verdict) + " · " + t(ctx, "control.kind."+parts[2]) + ": " + parts[3]
}

// operationText words the description of an operation, around its command or path.
func operationText(ctx context.Context, description string) string {
	return cmp.Or(locale.From(ctx).TranslationIn(locale.Operations, description), description)
}

// argumentsText words a proposed schedule's terms, which follow its name. Any other
// operation's arguments are what will be sent, and stay as they are.
func argumentsText(ctx context.Context, op *wire.Operation) string {
	if op.Times == nil {
		return op.Arguments
	}
	lines := strings.Split(op.Arguments, "\n")
	for i, line := range lines[1:] {
		if what, name, _ := strings.Cut(line, ": "); what == "Routine" || what == "Workflow" {
			line = t(ctx, "schedules.what."+strings.ToLower(what)) + ": " + name
		}
		lines[i+1] = storedGrantText(ctx, line)
	}
	return strings.Join(lines, "\n")
}

// tokenName words the one name that no person gave.
func tokenName(ctx context.Context, token wire.Token) string {
	if token.Name == wire.OperatorsToken {
		return t(ctx, "tokens.fromOperator")
	}
	return token.Name
}

// runTitle words the title that a change to the tracker gives its run.
func runTitle(ctx context.Context, task wire.Task) string {
	if action, subject, found := strings.Cut(task.Title, ": "); found && task.Kind == wire.KindTracker {
		return wording(ctx, "tracker.action."+strings.ReplaceAll(action, " ", "_"), action) + ": " + subject
	}
	return cmp.Or(standIn(ctx, task.Title), task.TaskID)
}

func logText(ctx context.Context, event wire.LogEvent) string {
	if event.Kind == wire.LogError || event.Kind == wire.LogNote {
		return said(ctx, standIn(ctx, printed(event.Text)))
	}
	return printed(event.Text)
}
