package widget

import (
	"cmp"
	"context"
	"net/http"

	"clark/auth"
	"clark/db"
	"clark/server/core/chat"
	"clark/server/feature/widget/internal/store"
	"clark/server/wire"
)

const maxPins = 8

// Pin keeps a widget above its conversation, and returns the pin's id. A widget has at most one.
func (s *Service) Pin(ctx context.Context, caller auth.Caller, in wire.PinWidget) (pinID string, err error) {
	err = s.config.DB.LockedTx(ctx, caller.UserID, in.ConversationID, func(tx *db.Tx) (err error) {
		if pinID, err = pin(ctx, tx, in.ConversationID, in.Body.InstanceID, in.Body.DisplayMode); err != nil {
			return err
		}
		return s.config.Chat.Touch(ctx, tx, in.ConversationID)
	})
	return pinID, err
}

func pin(ctx context.Context, tx *db.Tx, conversationID, instanceID, mode string) (string, error) {
	header, err := chat.ReadHeader(ctx, tx, conversationID)
	if err != nil {
		return "", err
	}
	fresh := db.NewID("pin")
	pinID, err := store.New(tx).Pin(ctx, store.PinParams{ConversationID: conversationID, InstanceID: instanceID, PinID: fresh, PinMode: cmp.Or(mode, wire.PinCompact)})
	switch {
	case db.NoRows(err):
		return "", wire.Refuse(http.StatusNotFound, wire.CodeWidgetInstanceUnknown, "this conversation has no such widget")
	case err != nil || pinID != fresh:
		return pinID, err
	case header.Pins >= maxPins:
		return "", wire.Conflict(wire.CodeLimitReached, "a conversation has at most %d pins: remove one", maxPins)
	}
	return pinID, chat.Tally(ctx, tx, conversationID, 0, 1)
}

// Unpin removes a pin.
func (s *Service) Unpin(ctx context.Context, caller auth.Caller, in wire.PinRef) error {
	return s.config.DB.LockedTx(ctx, caller.UserID, in.ConversationID, func(tx *db.Tx) error {
		rows, err := store.New(tx).Unpin(ctx, store.UnpinParams{ConversationID: in.ConversationID, PinID: in.PinID})
		if _, err := db.Removed(rows, err, "pin"); err != nil {
			return err
		}
		if err := chat.Tally(ctx, tx, in.ConversationID, 0, -1); err != nil {
			return err
		}
		return s.config.Chat.Touch(ctx, tx, in.ConversationID)
	})
}
