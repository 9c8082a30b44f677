package agent

import (
	"context"
	"slices"

	"clark/server/core/run"
	"clark/server/platform/model"
)

// Reminder tells the model what has become of the things that a tool made.
type Reminder struct {
	// Tool must have been called in the history, so that other turns pay nothing.
	Tool string
	Read func(ctx context.Context, r run.Run) (string, error)
}

// remind puts the reminders just before the person's last message, where they spoil
// little of a provider's cache. They are data, as a tool's result is, and are not stored.
func (t *turn) remind(ctx context.Context) error {
	for _, reminder := range t.Reminders {
		used, question := false, 0
		for i, message := range t.history {
			for _, part := range message.Parts {
				used = used || part.Kind == model.ToolCall && part.Name == reminder.Tool
				if part.Kind == model.Text && message.Role == model.User {
					question = i
				}
			}
		}
		if !used {
			continue
		}
		text, err := reminder.Read(ctx, t.attempt.Run)
		if err != nil {
			return err
		}
		if text != "" {
			note := model.Part{Kind: model.ToolResult, Name: reminder.Tool, Text: text}
			t.history = slices.Insert(t.history, question, model.Message{Role: model.User, Parts: []model.Part{note}})
		}
	}
	return nil
}
