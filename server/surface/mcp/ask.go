package mcp

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"clark/server/client"
	"clark/server/wire"
)

// maxWaitSeconds stays clear of the minute after which many clients give up.
const maxWaitSeconds = 45

type question struct {
	Text           string `json:"text" jsonschema:"What to say to Clark."`
	ConversationID string `json:"conversationId,omitempty" jsonschema:"The conversation to go on in. Without it, a new one starts."`
	Title          string `json:"title,omitempty" jsonschema:"For a new conversation. The default is the start of the text."`
	WaitSeconds    int    `json:"waitSeconds,omitempty" jsonschema:"How long to wait for the reply: 1 to 45, the default."`
}

type answer struct {
	ConversationID string          `json:"conversationId"`
	Resolution     wire.Resolution `json:"resolution" jsonschema:"model, model-failed, manual (no model is connected), or queued while the turn has not ended."`
	TaskID         string          `json:"taskId"`
	Status         wire.TaskStatus `json:"status" jsonschema:"done, failed or stopped once the turn has ended."`
	Reply          string          `json:"reply" jsonschema:"What Clark has said so far."`
}

func addAskTool(server *sdk.Server) {
	add(server, tool[question, answer]{
		name: "ask_clark", title: "Ask Clark", effect: acts, call: ask, text: answer.text,
		description: "Send Clark a message and get its reply. If Clark is still working after 45 seconds, this returns early " +
			"and the work goes on: do not ask again, but get the reply with read_conversation.",
	})
}

func ask(ctx context.Context, gateway *client.Client, in question) (answer, error) {
	switch {
	case strings.TrimSpace(in.Text) == "": // Before it leaves an empty conversation behind.
		return answer{}, wire.Invalid("text must not be blank")
	case in.WaitSeconds < 0 || in.WaitSeconds > maxWaitSeconds:
		return answer{}, wire.Invalid("waitSeconds must be 1 to %d", maxWaitSeconds)
	case in.ConversationID == "":
		conversation, err := gateway.CreateConversation(ctx, cmp.Or(in.Title, client.Title(in.Text)))
		if err != nil {
			return answer{}, err
		}
		in.ConversationID = conversation.ConversationID
	}

	out := answer{ConversationID: in.ConversationID, Resolution: wire.ResolutionQueued}
	waiting, cancel := context.WithTimeout(ctx, time.Duration(cmp.Or(in.WaitSeconds, maxWaitSeconds))*time.Second)
	defer cancel()
	for event, err := range gateway.AskStream(waiting, client.Message(in.ConversationID, in.Text)) {
		if err != nil && (waiting.Err() == nil || out.TaskID == "") {
			return answer{}, err
		}
		switch data := event.Data.(type) {
		case wire.Accepted:
			out.TaskID = data.TaskID
		case wire.Delta:
			if event.Name == wire.EventDelta {
				out.Reply += data.Text
			}
		case wire.Rewind:
			out.Reply = strings.TrimSuffix(out.Reply, data.Text)
		case wire.Reply:
			return out.ended(data), nil
		}
	}
	task, err := gateway.Task(ctx, out.TaskID)
	if err == nil && task.Status.Ended() {
		reply, err := client.Await(gateway.Follow(ctx, out.TaskID))
		return out.ended(reply), err
	}
	out.Status = task.Status
	return out, err
}

func (a answer) ended(reply wire.Reply) answer {
	a.Resolution, a.Status, a.Reply = reply.Resolution, reply.Status, reply.Text()
	return a
}

func (a answer) text() string {
	if a.Status.Ended() {
		return a.Reply
	}
	return strings.TrimSpace(fmt.Sprintf("%s\n\n[Clark is still working: task %s is %s. Get the reply with read_conversation, conversationId %s.]",
		a.Reply, a.TaskID, a.Status, a.ConversationID))
}
