// Package agent runs a turn: it asks the model, calls the tools that the model
// asks for, and goes on until there is an answer or a budget is spent.
//
// Each model reply that calls tools, each call's beginning and each result is a
// step of the run's journal. After a takeover the turn goes on from there, and a
// call that had begun is never repeated: it is resumed through the gate, or else
// reported as interrupted. A call that waits for the person parks the turn.
package agent

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"log/slog"
	"net/http"
	"slices"
	"strings"
	"time"

	"clark/auth"
	"clark/db"
	"clark/server/core/artifact"
	"clark/server/core/brief"
	"clark/server/core/chat"
	"clark/server/core/gate"
	"clark/server/core/manual"
	"clark/server/core/notice"
	"clark/server/core/pool"
	"clark/server/core/run"
	"clark/server/core/usage"
	"clark/server/wire"
)

// The kinds of run that Work carries out.
const (
	Kind           = "turn"
	BackgroundKind = "background"
)

const (
	maxMessageLength = 200_000
	maxQueued        = 20
)

// Budget bounds one turn. When any part is spent, the turn ends and offers Continue.
type Budget struct {
	Steps  int     // Calls to the model.
	Tokens int64   // Input and output, not counting input read from a cache.
	Cost   float64 // US dollars, where the profile has prices.
	// Ready is the time for gathering tools and context. Past it, the turn fails and offers Retry.
	Ready time.Duration
}

// DefaultBudget lets a long coding task finish, and stops a runaway one.
var DefaultBudget = Budget{Steps: 100, Tokens: 2_000_000, Cost: 10, Ready: 2 * time.Minute}

// Config is what an agent stands on.
type Config struct {
	DB        *db.DB
	Log       *slog.Logger
	Runs      *run.Engine
	Planner   *brief.Planner
	Chat      *chat.Service
	Pool      *pool.Pool
	Quotas    *usage.Quotas
	Gate      *gate.Gate
	Notices   *notice.Service
	Artifacts *artifact.Service
	Manual    *manual.Manual
	Tools     []Tool
	Source    *Source // Nil if everyone has the same tools.
	Bind      Binder  // Nil if no run is bound.
	Budget    Budget
	Origin    string // The server's public address.

	Reminders []Reminder
	// Touch says which place a call deals with, if any, so that its project's instructions apply.
	Touch func(tool string, args json.RawMessage) (brief.Touch, bool)
}

// Agent begins turns and works on them.
type Agent struct{ config Config }

// New returns an agent. Its Work must be given to the run engine under both kinds.
func New(config Config) *Agent {
	config.Tools = append(slices.Clip(config.Tools), loader(config.Tools))
	return &Agent{config}
}

// Sent is a stored message's turn.
type Sent struct {
	Turn run.Run
	// Cursor is the conversation's just after the message, or zero if the request
	// was a repeat and stored nothing.
	Cursor int64
}

// Send stores a message and begins its turn, which queues behind any that is running.
func (a *Agent) Send(ctx context.Context, caller auth.Caller, in wire.SendMessage) (sent Sent, err error) {
	if err := validate(in.Body); err != nil {
		return Sent{}, err
	}
	words, err := a.config.words(ctx, caller, in.Body)
	if err != nil {
		return Sent{}, err
	}
	references, unavailable := a.config.Planner.Resolve(ctx, caller, in.Body.References)
	spec := run.Spec{Kind: Kind, Lane: in.ConversationID, ConversationID: in.ConversationID, Title: chat.Title(in.Body.Text)}
	if in.IdempotencyKey != "" {
		spec.Request = run.Request{Key: in.IdempotencyKey, Digest: digestOf(in.Body)}
	}
	// A repeat of a request that was accepted is answered whatever would now refuse it.
	refusal := cmp.Or(unavailable, a.config.Pool.Admit(ctx, caller.UserID))
	err = a.config.DB.LockedTx(ctx, caller.UserID, spec.Lane, func(tx *db.Tx) (err error) {
		var repeated bool
		if sent.Turn, repeated, err = run.Earlier(ctx, tx, spec.Lane, spec.Request); repeated || err != nil {
			return err
		}
		if _, err := chat.ReadHeader(ctx, tx, in.ConversationID); err != nil {
			return err
		}
		if refusal != nil {
			return refusal
		}
		files, err := artifact.Blocks(ctx, tx, in.ConversationID, in.Body.AttachmentIDs)
		if err != nil {
			return err
		}
		if spec.Title == "" && len(files) > 0 {
			spec.Title = chat.Title(files[0].Attachment.Filename)
		}
		if in.Body.Replaces != "" {
			if err := chat.ReplaceFrom(ctx, tx, in.ConversationID, in.Body.Replaces); err != nil {
				return err
			}
			// What is parked here has lost its card, or may have.
			if _, err := a.config.Runs.StopLane(ctx, tx, spec.Lane); err != nil {
				return err
			}
		}
		if sent.Turn, err = a.config.Runs.Begin(ctx, tx, caller, spec); err != nil {
			return err
		}
		if err := checkQueue(ctx, tx, sent.Turn); err != nil {
			return err
		}
		if err := a.config.checkStorage(ctx, tx, in.Body.Text); err != nil {
			return err
		}
		sent.Cursor, err = a.config.Chat.AddWords(ctx, tx, sent.Turn, words, append(files, references...))
		return err
	})
	return sent, err
}

// digestOf is stored, so a message without the later fields must keep the digest that it had.
func digestOf(message wire.NewMessage) []byte {
	digest := sha256.New()
	digest.Write([]byte(message.Replaces + strings.Join(message.AttachmentIDs, " ") + message.Sensitive))
	if message.References != nil {
		for _, item := range message.References.Items {
			digest.Write(item)
		}
	}
	digest.Write([]byte("\n" + message.Text))
	return digest.Sum(nil)
}

func validate(message wire.NewMessage) error {
	switch {
	case strings.TrimSpace(message.Text) == "" && len(message.AttachmentIDs) == 0:
		return wire.Invalid("text must not be blank")
	case wire.Cut(message.Text, maxMessageLength) != message.Text:
		return wire.Refuse(http.StatusRequestEntityTooLarge, wire.CodeTooLarge, "text is over the limit of %d characters for one message", maxMessageLength)
	}
	return nil
}

func checkQueue(ctx context.Context, tx *db.Tx, turn run.Run) error {
	if turn.Status != wire.TaskQueued {
		return nil
	}
	unfinished, err := run.Unfinished(ctx, tx, turn.ConversationID)
	if len(slices.DeleteFunc(unfinished, func(r run.Run) bool { return r.Status != wire.TaskQueued })) > maxQueued {
		return wire.Refuse(http.StatusTooManyRequests, wire.CodeLimitReached, "a conversation queues at most %d messages: wait for Clark to catch up", maxQueued).After(0)
	}
	return err
}

// Stop ends the turn that is running in a conversation, or else those that wait for
// the person, and returns them. What was written is kept, and queued messages go on.
func (a *Agent) Stop(ctx context.Context, caller auth.Caller, conversationID string) (stopped []run.Run, err error) {
	err = a.config.DB.LockedTx(ctx, caller.UserID, conversationID, func(tx *db.Tx) error {
		if _, err := chat.ReadHeader(ctx, tx, conversationID); err != nil {
			return err
		}
		stopped, err = a.config.Runs.StopLane(ctx, tx, conversationID)
		return err
	})
	return stopped, err
}
