package client

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"iter"

	"clark/server/wire"
)

// ErrBroken means that a stream ended before its last event. The turn goes on, and
// Follow joins it again.
var ErrBroken = errors.New("the connection broke before the reply ended")

// RawEvent is a server-sent event whose data has not been decoded.
type RawEvent struct {
	Name string
	Data json.RawMessage
}

// ReadEvents parses one of Clark's event streams. A line can be of any length.
func ReadEvents(body io.Reader) iter.Seq2[RawEvent, error] {
	return func(yield func(RawEvent, error) bool) {
		var event RawEvent
		for lines := bufio.NewReader(body); ; {
			line, err := lines.ReadBytes('\n')
			if err != nil {
				if !errors.Is(err, io.EOF) {
					yield(RawEvent{}, err)
				}
				return
			}
			field, value, _ := bytes.Cut(bytes.TrimSpace(line), []byte(":"))
			switch {
			case string(field) == "event":
				event.Name = string(bytes.TrimSpace(value))
			case string(field) == "data":
				event.Data = bytes.TrimSpace(value)
			case len(bytes.TrimSpace(line)) == 0 && event.Data != nil:
				if !yield(event, nil) {
					return
				}
				event = RawEvent{}
			}
		}
	}
}

// stream yields events with the data types that package wire names for them, and a
// json.RawMessage for those of later releases. It ends with done or with an error.
func (c *Client) stream(ctx context.Context, r Request) wire.Stream {
	return func(yield func(wire.Event, error) bool) {
		response, err := c.Send(ctx, r)
		if err == nil {
			defer response.Body.Close()
			err = Refusal(response)
		}
		if err != nil {
			yield(wire.Event{}, err)
			return
		}
		for raw, err := range ReadEvents(response.Body) {
			if err != nil {
				yield(wire.Event{}, fmt.Errorf("%w: %w", ErrBroken, err))
				return
			}
			event, err := decodeEvent(raw)
			if event.Name == wire.EventDone {
				_, _ = io.Copy(io.Discard, response.Body) // Lets the connection be used again.
			}
			if !yield(event, err) || err != nil || event.Name == wire.EventDone {
				return
			}
		}
		yield(wire.Event{}, ErrBroken)
	}
}

func decodeEvent(raw RawEvent) (wire.Event, error) {
	switch raw.Name {
	case wire.EventAccepted:
		return decode[wire.Accepted](raw)
	case wire.EventDelta, wire.EventReasoning:
		return decode[wire.Delta](raw)
	case wire.EventToolStart:
		return decode[wire.ToolStart](raw)
	case wire.EventToolOutput:
		return decode[wire.ToolOutput](raw)
	case wire.EventToolEnd:
		return decode[wire.ToolEnd](raw)
	case wire.EventHostControl:
		return decode[wire.HostControl](raw)
	case wire.EventRewind:
		return decode[wire.Rewind](raw)
	case wire.EventDone:
		return decode[wire.Reply](raw)
	case wire.EventError:
		refusal := &wire.Error{}
		if err := json.Unmarshal(raw.Data, refusal); err != nil {
			return wire.Event{}, fmt.Errorf("read an error event: %w", err)
		}
		return wire.Event{}, refusal
	default:
		return wire.Event{Name: raw.Name, Data: raw.Data}, nil
	}
}

func decode[Data any](raw RawEvent) (wire.Event, error) {
	var data Data
	if err := json.Unmarshal(raw.Data, &data); err != nil {
		return wire.Event{}, fmt.Errorf("read a %s event: %w", raw.Name, err)
	}
	return wire.Event{Name: raw.Name, Data: data}, nil
}

// Await reads a stream to its end and returns the reply.
func Await(stream wire.Stream) (wire.Reply, error) {
	for event, err := range stream {
		if reply, done := event.Data.(wire.Reply); done || err != nil {
			return reply, err
		}
	}
	return wire.Reply{}, ErrBroken
}
