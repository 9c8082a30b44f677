package timeline

import (
	"context"

	"clark/auth"
	"clark/server/core/run"
	"clark/server/wire"
)

// Act sends a widget an event. If that begins a run, it gives the run a moment to come to rest.
func (s *Service) Act(ctx context.Context, caller auth.Caller, in wire.ActOnWidget) (wire.Acted, error) {
	acted, err := s.widgets.Act(ctx, caller, in)
	if err != nil || in.Brief || in.Body.Variant == wire.VariantViewState {
		return acted, err
	}
	if acted.Outcome == wire.OutcomeBackground {
		task, err := run.Get(ctx, s.db.As(caller.UserID), acted.TaskID)
		if err != nil {
			return wire.Acted{}, err
		}
		s.await(ctx, task, false)
		duplicate := acted.Duplicate
		if acted, err = s.widgets.Act(ctx, caller, in); err != nil { // A repeat only reads.
			return wire.Acted{}, err
		}
		acted.Duplicate = duplicate
	}
	if acted.Outcome == wire.OutcomeFailed {
		trail, err := s.gate.Audit(ctx, caller, wire.SearchAudit{TaskID: acted.TaskID, Action: "refused"})
		if err != nil {
			return wire.Acted{}, err
		}
		if len(trail.Entries) > 0 {
			return wire.Acted{}, wire.Forbidden(wire.CodePolicyRefused, "your policy refused this: %s", trail.Entries[0].Description)
		}
	}
	page, err := s.latest(ctx, caller, in.ConversationRef)
	acted.Timeline = &page
	return acted, err
}

// Pin keeps a widget above its conversation.
func (s *Service) Pin(ctx context.Context, caller auth.Caller, in wire.PinWidget) (pinned wire.Pinned, err error) {
	if pinned.PinID, err = s.widgets.Pin(ctx, caller, in); err == nil {
		pinned.Timeline, err = s.latest(ctx, caller, in.ConversationRef)
	}
	return pinned, err
}

// Unpin removes a pin. The widget and its state stay.
func (s *Service) Unpin(ctx context.Context, caller auth.Caller, in wire.PinRef) (wire.Unpinned, error) {
	if err := s.widgets.Unpin(ctx, caller, in); err != nil {
		return wire.Unpinned{}, err
	}
	page, err := s.latest(ctx, caller, in.ConversationRef)
	return wire.Unpinned{Removed: true, Timeline: page}, err
}

func (s *Service) latest(ctx context.Context, caller auth.Caller, conversation wire.ConversationRef) (wire.Timeline, error) {
	return s.Read(ctx, caller, wire.ReadTimeline{ConversationRef: conversation, Window: wire.WindowLatest, Limit: replyWindow})
}
