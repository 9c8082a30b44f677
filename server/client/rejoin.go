package client

import (
	"context"
	"crypto/rand"
	"errors"
	"net/http"
	"net/url"
	"strings"
	"time"
	"unicode/utf8"

	"clark/server/wire"
)

const (
	retryInterval = 250 * time.Millisecond
	// sendPatience is short, so that a server that is not there is reported at once.
	sendPatience = time.Second
	// rejoinPatience covers a server's restart.
	rejoinPatience = 30 * time.Second
)

// Converse is AskStream over a connection that may break. It sends the message once
// and joins its turn again as often as needed, and the events read as one stream.
func (c *Client) Converse(ctx context.Context, in wire.SendMessage) wire.Stream {
	if in.IdempotencyKey == "" {
		in.IdempotencyKey = rand.Text()
	}
	return func(yield func(wire.Event, error) bool) {
		s := splicer{tools: map[string]bool{}}
		stream, lastHeard := c.AskStream(ctx, in), time.Now()
		for {
			var fault error
			heard := false
			for event, err := range stream {
				if fault = err; err != nil {
					break
				}
				heard = true
				for _, fresh := range s.splice(event) {
					if !yield(fresh, nil) {
						return
					}
				}
			}
			if fault == nil {
				return
			}
			if heard {
				lastHeard = time.Now()
			}
			patience := sendPatience
			if s.taskID != "" {
				stream, patience = c.Follow(ctx, s.taskID), rejoinPatience
			}
			// A server that streams without naming the task would take the message twice.
			if !passing(fault) || heard && s.taskID == "" || time.Since(lastHeard) > patience || !pause(ctx) {
				yield(wire.Event{}, fault)
				return
			}
			s.text.at, s.reasoning.at = 0, 0
		}
	}
}

// passing reports a fault of the way to Clark, or of one node.
func passing(err error) bool {
	if refusal, ok := errors.AsType[*wire.Error](err); ok {
		return refusal.Code == wire.CodeUnavailable || refusal.Status >= http.StatusBadGateway
	}
	_, unreachable := errors.AsType[*url.Error](err)
	return unreachable || errors.Is(err, ErrBroken)
}

func pause(ctx context.Context) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(retryInterval):
		return true
	}
}

// splicer joins streams that each tell the same turn from its start.
type splicer struct {
	taskID          string
	text, reasoning track
	tools           map[string]bool // By event and call.
	replaying       bool            // The last call to start had started in an earlier stream.
}

// splice returns what the reader has to be told of an event.
func (s *splicer) splice(event wire.Event) []wire.Event {
	var withdrawn wire.Rewind
	fresh := true
	switch data := event.Data.(type) {
	case wire.Accepted:
		fresh, s.taskID = s.taskID == "", data.TaskID
	case wire.Delta:
		if event.Name == wire.EventDelta {
			withdrawn.Text, data.Text = s.text.add(data.Text)
		} else {
			withdrawn.Reasoning, data.Text = s.reasoning.add(data.Text)
		}
		fresh, event.Data = data.Text != "", data
	case wire.ToolStart:
		fresh = s.first(event.Name + data.ToolCallID)
		s.replaying = !fresh
	case wire.ToolOutput:
		// A stream that joins a running call begins with what that has printed so far.
		fresh = s.first(event.Name+data.ToolCallID) || !s.replaying
		s.replaying = false
	case wire.HostControl:
		fresh = s.first(event.Name + data.Decision.ControlID)
	case wire.ToolEnd:
		fresh = s.first(event.Name + data.ToolCallID)
	case wire.Rewind:
		fresh, withdrawn = false, wire.Rewind{Text: s.text.takeBack(len(data.Text)), Reasoning: s.reasoning.takeBack(len(data.Reasoning))}
	case wire.Reply:
		withdrawn = wire.Rewind{Text: s.text.takeBack(0), Reasoning: s.reasoning.takeBack(0)}
	}
	var events []wire.Event
	if withdrawn != (wire.Rewind{}) {
		events = append(events, wire.Event{Name: wire.EventRewind, Data: withdrawn})
	}
	if fresh {
		events = append(events, event)
	}
	return events
}

func (s *splicer) first(key string) bool {
	seen := s.tools[key]
	s.tools[key] = true
	return !seen
}

// track is the text that the reader holds, and how far the present stream has come in it.
type track struct {
	told []byte
	at   int
}

// add skips what the reader holds of text, and withdraws what text contradicts.
func (t *track) add(text string) (withdrawn, fresh string) {
	for text != "" {
		held, size := utf8.DecodeRune(t.told[t.at:])
		rest, same := strings.CutPrefix(text, string(held))
		if size == 0 || !same {
			withdrawn = t.takeBack(0)
			t.told = append(t.told, text...)
			t.at = len(t.told)
			break
		}
		text, t.at = rest, t.at+size
	}
	return withdrawn, text
}

// takeBack withdraws the stream's last n bytes, and all that the reader holds beyond them.
func (t *track) takeBack(n int) string {
	t.at = max(0, t.at-n)
	withdrawn := string(t.told[t.at:])
	t.told = t.told[:t.at]
	return withdrawn
}
