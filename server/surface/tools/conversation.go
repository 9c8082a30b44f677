package tools

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"

	"clark/server/core/agent"
	"clark/server/core/gate"
	"clark/server/wire"
)

// AskUserQuestion lets the model put a question card to the person.
func AskUserQuestion(questions *gate.Gate) agent.Tool {
	type args struct {
		Prompt       string        `json:"prompt" maxLength:"500"`
		QuestionType string        `json:"questionType,omitempty" enum:"text,single-choice,multi-choice,confirm"`
		Options      []wire.Option `json:"options,omitempty" maxItems:"8"`
		AllowOther   bool          `json:"allowOther,omitempty" doc:"Also accept a typed answer."`
	}
	return define(spec[args]{
		name:        "ask_user_question",
		description: "Ask the person one question and wait for the answer. Only for what you cannot find out or sensibly assume. Never for secrets, and never for permission to use a tool: tools ask by themselves.",
		scope:       wire.ScopeChat,
		label:       func(a args) string { return a.Prompt },
		call: func(ctx context.Context, call *agent.Call, a args) (gate.Outcome, error) {
			if len(a.Options) > 0 {
				a.QuestionType = cmp.Or(a.QuestionType, wire.QuestionSingle)
			}
			card, err := questions.Ask(ctx, call.Step, gate.Question{
				Prompt: a.Prompt, Type: cmp.Or(a.QuestionType, wire.QuestionText), Options: a.Options, AllowOther: a.AllowOther,
			})
			if err != nil {
				return gate.Outcome{}, err
			}
			shown, err := json.Marshal(map[string]string{"questionId": card.QuestionID, "decision": card.Status})
			call.ShowArgs(shown)
			return gate.Outcome{Text: gate.Worded(card)}, err
		},
	})
}

// StartTask lets the model hand work to a background run.
func StartTask() agent.Tool {
	type args struct {
		Title string `json:"title,omitempty" doc:"A few words."`
		Goal  string `json:"goal" doc:"Complete in itself: the task does not see this conversation."`
	}
	return define(spec[args]{
		name:        "start_task",
		description: "Hand long work to a background run with your tools, so that the conversation stays free. It reports here and in the inbox when it ends; do not wait for it.",
		scope:       wire.ScopeChat, once: true, attended: true,
		label: func(a args) string { return cmp.Or(a.Title, a.Goal) },
		call: func(ctx context.Context, call *agent.Call, a args) (gate.Outcome, error) {
			task, err := call.StartTask(ctx, a.Title, a.Goal)
			return gate.Outcome{Text: fmt.Sprintf("Task %s has started.", task.ID)}, err
		},
	})
}
