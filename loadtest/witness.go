package main

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"clark/loadtest/rig"
	"clark/loadtest/scripted"
	"clark/server/client"
	"clark/server/wire"
)

const (
	turnsPerConversation = 20
	effectsFile          = "effects"
	ranWell              = "[exit code 0]"
)

// obeying answers "say N" slowly. For "run N" it runs a command that leaves N in a
// file, once for each time that it runs, and then quotes the result.
func obeying(r scripted.Request) (reply scripted.Reply) {
	lines := strings.Split(r.LastText(), "\n")
	verb, number, _ := strings.Cut(lines[len(lines)-1], " ")
	if results := r.Results(); len(results) > 0 {
		return scripted.Reply{scripted.Text(results[0].Text)}
	}
	if verb == "run" {
		return scripted.Reply{scripted.Call("run_command", map[string]string{"command": "echo " + number + " >> " + effectsFile + "; sleep 0.5"})}
	}
	for word := range strings.SplitAfterSeq(saying(number), " ") {
		reply = append(reply, scripted.Text(word), scripted.Pause(100*time.Millisecond))
	}
	return reply
}

func saying(number string) string { return number + " " + words(14) }

// witness is a person who keeps talking, and remembers all that they were told.
type witness struct {
	person rig.Person
	client *client.Client
	out    *report

	turns   []toldTurn
	unknown int
}

// toldTurn is a message that was acknowledged, and the reply as it was streamed.
type toldTurn struct {
	conversationID, said, taskID, heard string
}

// persist retries through the faults, as any client would.
func persist(ctx context.Context, try func(context.Context) error) error {
	return rig.Await(ctx, 3*stuckAfter, try)
}

func (w *witness) talk(ctx context.Context, hushed <-chan struct{}) {
	var conversation wire.Conversation
	for n := 0; ; n++ {
		select {
		case <-hushed:
			return
		default:
		}
		var err error
		if n%turnsPerConversation == 0 {
			err = persist(ctx, func(ctx context.Context) (err error) {
				conversation, err = w.client.CreateConversation(ctx, "")
				return err
			})
		}
		turn := toldTurn{conversationID: conversation.ConversationID, said: fmt.Sprint([]string{"say ", "run "}[n%2], n)}
		if err == nil {
			err = persist(ctx, func(ctx context.Context) error { return w.converse(ctx, &turn) })
		}
		if err != nil {
			w.out.broke("%+v never ended: %v", turn, err)
			return
		}
		w.turns = append(w.turns, turn)
	}
}

// converse sends a turn's message, under the same key however often it is called.
func (w *witness) converse(ctx context.Context, turn *toldTurn) error {
	message := client.Message(turn.conversationID, turn.said)
	message.IdempotencyKey, turn.heard = turn.said, ""
	var reply wire.Reply
	for event, err := range w.client.Converse(ctx, message) {
		if refusal, ok := errors.AsType[*wire.Error](err); ok && refusal.Status != http.StatusServiceUnavailable && refusal.Code != wire.CodeUnavailable {
			w.out.broke("%q was refused: %v", turn.said, refusal)
		}
		if err != nil {
			return err
		}
		switch data := event.Data.(type) {
		case wire.Accepted:
			if turn.taskID != "" && turn.taskID != data.TaskID {
				w.out.broke("%q was acknowledged as %s and again as %s", turn.said, turn.taskID, data.TaskID)
			}
			turn.taskID = data.TaskID
		case wire.Delta:
			turn.heard += data.Text
		case wire.Rewind:
			turn.heard = strings.TrimSuffix(turn.heard, data.Text)
		case wire.Reply:
			reply = data
		}
	}
	if reply.Status.Ended() {
		return nil
	}
	card, _ := lastCard(reply, wire.BlockEffect)
	_, err := client.Call[wire.Reconciled](ctx, w.client, client.Request{
		Method: http.MethodPost, Path: "/effects/" + card.EffectID + "/reconcile", Body: map[string]string{"outcome": wire.EffectFailed},
	})
	if err == nil {
		w.unknown++
	}
	return errors.Join(fmt.Errorf("it is %s", reply.Status), err)
}

// check compares what every witness was told with the database and the workspaces.
func check(ctx context.Context, r *rig.Rig, witnesses []*witness, workspaces string, out *report) error {
	var turns, commands, unknown, stored, unfinished, retaken int
	for _, w := range witnesses {
		effects, err := os.ReadFile(filepath.Join(workspaces, w.person.UserID, effectsFile))
		if err != nil && !errors.Is(err, os.ErrNotExist) {
			return err
		}
		ran := strings.Fields(string(effects))
		for told := range slices.Chunk(w.turns, turnsPerConversation) {
			timeline, err := w.client.WholeTimeline(ctx, told[0].conversationID)
			if err != nil {
				return err
			}
			for _, turn := range told {
				if wrong := turn.contradiction(timeline.Messages, ran); wrong != "" {
					out.broke("%q, as %s: %s", turn.said, turn.taskID, wrong)
				}
			}
		}
		turns, commands, unknown = turns+len(w.turns), commands+len(ran), unknown+w.unknown
	}
	if err := r.SQL.QueryRow(ctx, `SELECT (SELECT count(*) FROM messages WHERE role = 'user'),
		count(*) FILTER (WHERE status NOT IN ('done', 'failed', 'stopped')), count(*) FILTER (WHERE epoch > 1) FROM runs`).Scan(&stored, &unfinished, &retaken); err != nil {
		return err
	}
	if stored != turns || unfinished > 0 {
		out.broke("%d messages were acknowledged and %d are stored, and %d runs have not ended", turns, stored, unfinished)
	}
	out.count("Messages acknowledged", turns)
	out.count("Runs taken up again", retaken)
	out.count("Commands that ran", commands)
	out.count("Outcomes shown as unknown", unknown)
	out.count("Messages lost or doubled, effects repeated, runs stuck", len(out.Broken))
	for _, node := range r.Nodes {
		if _, trace, found := strings.Cut(node.Log(), "panic"); found {
			out.broke("a node logged a panic%s", wire.Cut(trace, 2000))
		}
	}
	return nil
}

// contradiction says how the stored messages or the effects differ from what was told, or is empty.
func (t toldTurn) contradiction(messages []wire.Message, effects []string) string {
	var copies, runs int
	var texts []string
	for _, message := range messages {
		if message.Role == wire.RoleUser && message.Text() == t.said {
			copies++
		}
		for _, block := range message.Blocks {
			if message.Role == wire.RoleAssistant && message.TaskID == t.taskID && block.Type == wire.BlockText {
				texts = append(texts, block.Content)
			}
		}
	}
	answer := strings.Join(texts, "")
	verb, number, _ := strings.Cut(t.said, " ")
	for _, effect := range effects {
		if effect == number {
			runs++
		}
	}
	switch {
	case copies != 1:
		return fmt.Sprintf("the message is stored %d times", copies)
	case strings.TrimSpace(t.heard) != answer:
		return fmt.Sprintf("the client heard %q, and %q is stored", t.heard, answer)
	case answer == "" || verb == "say" && answer != saying(number):
		return fmt.Sprintf("the answer is %q", answer)
	case runs > 1 || runs == 0 && answer == ranWell || runs == 1 && strings.HasPrefix(answer, "Nothing ran"):
		return fmt.Sprintf("its command ran %d times, and the answer is %q", runs, answer)
	}
	return ""
}
