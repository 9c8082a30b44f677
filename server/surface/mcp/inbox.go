package mcp

import (
	"context"
	"time"

	"clark/server/client"
	"clark/server/wire"
)

type (
	noticeAction struct {
		NoticeID string `json:"noticeId"`
		Action   string `json:"action" jsonschema:"One of the notice's actions."`
		Until    string `json:"until,omitempty" jsonschema:"For snooze: a time in RFC 3339, at most 30 days ahead."`
	}
	answering struct {
		ConversationID string   `json:"conversationId"`
		QuestionID     string   `json:"questionId"`
		Text           string   `json:"text,omitempty" jsonschema:"For a text question, or one that allows another answer."`
		OptionIDs      []string `json:"optionIds,omitempty" jsonschema:"For a choice."`
		Confirmed      *bool    `json:"confirmed,omitempty" jsonschema:"For a question of yes or no."`
	}
)

func addInboxTools(set toolset) {
	add(set, tool[wire.None, wire.Inbox]{
		name: "read_inbox", title: "Read the inbox", effect: reads, text: wire.Inbox.Text,
		description: "List the approvals, questions and unknown outcomes that wait for the user, each with its link, and the notices. " +
			"No tool can decide an approval: give the user its link.",
		call: func(ctx context.Context, gateway *client.Client, _ wire.None) (wire.Inbox, error) {
			return gateway.Inbox(ctx)
		},
	})
	add(set, tool[noticeAction, wire.NoticeActedOn]{
		name: "act_on_notice", title: "Act on a notice", effect: acts, call: actOnNotice,
		description: "Take one of the actions that read_inbox lists for a notice, such as mark-read, snooze, dismiss or retry.",
	})
	add(set, tool[answering, answer]{
		name: "answer_question", title: "Answer a question", effect: acts, call: answerQuestion, text: answer.text,
		description: "Answer a question that Clark asked, and get the rest of its reply. This cannot grant an approval.",
	})
}

func actOnNotice(ctx context.Context, gateway *client.Client, in noticeAction) (_ wire.NoticeActedOn, err error) {
	request := wire.ActOnNotice{NoticeID: in.NoticeID, Action: in.Action}
	if in.Until != "" {
		if request.Body.Until, err = time.Parse(time.RFC3339, in.Until); err != nil {
			return wire.NoticeActedOn{}, wire.Invalid("until must be a time such as 2030-01-31T09:00:00Z")
		}
	}
	return gateway.ActOnNotice(ctx, request)
}

func answerQuestion(ctx context.Context, gateway *client.Client, in answering) (answer, error) {
	waiting, cancel := patience(ctx, maxWaitSeconds)
	defer cancel()
	handled, err := gateway.Answer(ctx, in.ConversationID, in.QuestionID, wire.Answer{Text: in.Text, OptionIDs: in.OptionIDs, Confirmed: in.Confirmed})
	if err != nil {
		return answer{}, err
	}
	return answer{ConversationID: in.ConversationID, TaskID: handled.TaskID}.await(ctx, waiting, gateway, gateway.Follow(waiting, handled.TaskID))
}
