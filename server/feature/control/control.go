// Package control lets a turn ask the app that shows its conversation to open a screen.
package control

import (
	"context"
	"encoding/json"
	"time"

	"clark/auth"
	"clark/db"
	"clark/server/platform/bus"
	"clark/server/platform/vault"
	"clark/server/wire"
)

const (
	patience   = 5 * time.Second
	ticketLife = 10 * time.Minute
)

// Service stores nothing: a control's id is a ticket that names where its answer goes.
type Service struct {
	bus   *bus.Bus
	vault *vault.Vault
}

// New returns the service.
func New(messages *bus.Bus, tickets *vault.Vault) *Service {
	return &Service{bus: messages, vault: tickets}
}

func purpose(userID string) string { return "control/" + userID }

// Ask has show put an intent before the app, and waits briefly for the answer. A turn
// that a machine had a hand in never moves the person's screen.
func (s *Service) Ask(ctx context.Context, caller auth.Caller, intent wire.Intent, show func(wire.IntentDecision)) (outcome wire.ControlOutcome, err error) {
	if caller.Origin != wire.OriginPerson {
		return wire.ControlOutcome{Say: "This message did not come from the dashboard."}, nil
	}
	name := db.NewID("control")
	controlID, err := s.vault.Ticket(purpose(caller.UserID), ticketLife, name)
	if err != nil {
		return outcome, err
	}
	answers := s.bus.Subscribe(ctx, bus.Topic(caller.UserID, name))
	defer answers.Close()
	show(wire.IntentDecision{Kind: "intent", Intent: intent, ControlID: controlID})
	for timeout := time.After(patience); ; {
		select {
		case <-ctx.Done():
			return outcome, ctx.Err()
		case <-timeout:
			return wire.ControlOutcome{Say: "No tab in front of the person shows this conversation."}, nil
		case <-answers.Ready():
			if messages, _ := answers.Take(); len(messages) > 0 {
				err = json.Unmarshal(messages[0], &outcome)
				return outcome, err
			}
		}
	}
}

// Answer passes the app's answer to the turn that asked, on whichever node that is.
func (s *Service) Answer(_ context.Context, caller auth.Caller, in wire.AnswerControl) (wire.ControlOutcome, error) {
	var name string
	if s.vault.Redeem(purpose(caller.UserID), in.ControlID, &name) != nil {
		return wire.ControlOutcome{}, wire.NotFound("control")
	}
	message, err := json.Marshal(in.Body)
	if err == nil {
		s.bus.Publish(bus.Topic(caller.UserID, name), message)
	}
	return in.Body, err
}
