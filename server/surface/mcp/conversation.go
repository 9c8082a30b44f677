package mcp

import (
	"context"
	"fmt"
	"strings"

	"clark/server/client"
	"clark/server/wire"
)

type (
	listing struct {
		Cursor string `json:"cursor,omitempty" jsonschema:"The nextCursor of the previous page."`
	}
	creation struct {
		Title string `json:"title,omitempty"`
	}
	reading struct {
		ConversationID string `json:"conversationId"`
		After          int64  `json:"after,omitempty" jsonschema:"Only messages after this sequence."`
	}
	stopping struct {
		ConversationID string `json:"conversationId"`
	}
	transcript struct {
		Cursor        int64          `json:"cursor"`
		Messages      []wire.Message `json:"messages"`
		HasNewer      bool           `json:"hasNewer"`
		ActiveTaskIDs []string       `json:"activeTaskIds"`
		Replying      bool           `json:"replying"`
	}
)

func addConversationTools(set toolset) {
	add(set, tool[listing, wire.Conversations]{
		name: "list_conversations", title: "List conversations", effect: reads,
		description: "List the user's conversations with Clark, last updated first, 50 at a time.",
		call: func(ctx context.Context, gateway *client.Client, in listing) (wire.Conversations, error) {
			return gateway.Conversations(ctx, wire.Page{Cursor: in.Cursor})
		},
	})
	add(set, tool[creation, wire.Conversation]{
		name: "create_conversation", title: "Start a conversation", effect: adds,
		description: "Start an empty conversation. ask_clark starts one by itself when it is given none.",
		call: func(ctx context.Context, gateway *client.Client, in creation) (wire.Conversation, error) {
			return gateway.CreateConversation(ctx, in.Title)
		},
	})
	add(set, tool[reading, transcript]{
		name: "read_conversation", title: "Read a conversation", effect: reads, text: transcript.text,
		description: "Read a conversation, oldest first, 200 messages at a time, with the reply that Clark is still writing.",
		call: func(ctx context.Context, gateway *client.Client, in reading) (transcript, error) {
			page, err := gateway.Timeline(ctx, wire.ReadTimeline{ConversationRef: wire.ConversationRef{ConversationID: in.ConversationID}, After: in.After})
			return transcript{Cursor: page.Cursor, Messages: page.Messages, HasNewer: page.HasNewer, ActiveTaskIDs: page.ActiveTaskIDs, Replying: page.Replying}, err
		},
	})
	add(set, tool[stopping, wire.Stopped]{
		name: "stop_reply", title: "Stop a reply", effect: stops,
		description: "Stop the reply that Clark is writing in a conversation. What it has written is kept.",
		call: func(ctx context.Context, gateway *client.Client, in stopping) (wire.Stopped, error) {
			return gateway.Stop(ctx, in.ConversationID)
		},
	})
}

func (t transcript) text() string {
	var parts []string
	for _, message := range t.Messages {
		parts = append(parts, fmt.Sprintf("%s: %s", message.Role, message.Text()))
	}
	switch {
	case t.HasNewer:
		parts = append(parts, fmt.Sprintf("[There is more: read again with after %d.]", t.Messages[len(t.Messages)-1].Sequence))
	case t.Replying:
		parts = append(parts, "[Clark is still working: read again in a moment.]")
	case len(t.ActiveTaskIDs) > 0:
		parts = append(parts, "[Work here waits for the user, or goes on in the background. read_inbox lists what waits; read again later for the result.]")
	case len(parts) == 0:
		return "[No messages.]"
	}
	return strings.Join(parts, "\n\n")
}
