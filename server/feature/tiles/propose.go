package tiles

import (
	"context"
	"encoding/json"
	"reflect"

	"clark/server/core/gate"
	"clark/server/core/policy"
	"clark/server/wire"
)

// The kinds of operation on an approval's card.
const (
	kindOn  = "map-tiles"
	kindOff = "map-tiles-off"
)

// Propose takes a run's change of the policy through the gate. Nil turns tiles off.
func (s *Service) Propose(ctx context.Context, step gate.Step, wanted *wire.TilePolicy) (gate.Outcome, error) {
	return s.config.Gate.Do(ctx, step, func(context.Context) (gate.Operation, error) {
		return planChange(wanted)
	}, func(ctx context.Context, effect gate.Effect) (gate.Outcome, error) {
		return s.change(ctx, step.Attempt.Caller.UserID, effect.Payload)
	})
}

// planChange counts naming a provider as risky, since it then learns where the person looks.
func planChange(wanted *wire.TilePolicy) (gate.Operation, error) {
	if wanted == nil {
		return gate.Operation{
			Operation: wire.Operation{Kind: kindOff}, Description: "Turn map tiles off", Payload: json.RawMessage("null"),
			Parts: []policy.Part{{Category: wire.CategoryLocalWrite, Ungrantable: true}},
		}, nil
	}
	if err := checkPolicy(wanted); err != nil {
		return gate.Operation{}, wire.Invalid("nothing was changed: %v", err)
	}
	value, err := json.MarshalIndent(wanted, "", "  ")
	return gate.Operation{
		Operation:   wire.Operation{Kind: kindOn, URL: wanted.Origin + wanted.Template, Arguments: string(value)},
		Description: "Draw map tiles from " + wanted.Origin, Payload: value,
		Parts: []policy.Part{{Category: wire.CategoryExternalWrite, Origin: wanted.Origin, Ungrantable: true}},
	}, err
}

// change leaves a policy that is already so alone, so that doing it twice needs only one undo.
func (s *Service) change(ctx context.Context, userID string, value json.RawMessage) (gate.Outcome, error) {
	var wanted *wire.TilePolicy
	if err := json.Unmarshal(value, &wanted); err != nil {
		return gate.Outcome{}, err
	}
	present, err := Policy.Get(ctx, s.config.DB.As(userID))
	if err == nil && !reflect.DeepEqual(present, wanted) {
		err = s.config.Prefs.SetAllowed(ctx, userID, Policy.Name, value)
	}
	if err != nil {
		return gate.Outcome{}, err
	}
	status, err := s.StatusOf(ctx, userID)
	switch status.Offline {
	case "":
		return gate.Outcome{Text: "Maps now draw the provider's tiles. The person can undo this in Settings, under Extensions."}, err
	case wire.OfflineNoProvider:
		return gate.Outcome{Text: "Map tiles are off, and maps draw the offline basemap. The person can undo this in Settings, under Extensions."}, err
	}
	return gate.Outcome{Text: "The provider is set, but maps stay offline (" + status.Offline + ") until the person enters a key for its origin in Settings, under Extensions." +
		" Do not ask for the key in the conversation."}, err
}
