package client

import (
	"context"
	"net/http"

	"clark/server/wire"
)

// Inbox lists what waits for the person, and their notices.
func (c *Client) Inbox(ctx context.Context) (wire.Inbox, error) {
	return Call[wire.Inbox](ctx, c, Request{Method: http.MethodGet, Path: "/inbox"})
}

// ActOnNotice takes one of a notice's actions.
func (c *Client) ActOnNotice(ctx context.Context, in wire.ActOnNotice) (wire.NoticeActedOn, error) {
	return Call[wire.NoticeActedOn](ctx, c, Request{Method: http.MethodPost, Path: "/inbox/notices/" + segment(in.NoticeID) + "/actions/" + segment(in.Action), Body: in.Body})
}

// Answer answers a question, and the turn that asked it goes on.
func (c *Client) Answer(ctx context.Context, conversationID, questionID string, answer wire.Answer) (wire.QuestionHandled, error) {
	return Call[wire.QuestionHandled](ctx, c, Request{Method: http.MethodPost, Path: conversationPath(conversationID) + "/questions/" + segment(questionID) + "/answer", Body: answer})
}
