package tracker

import (
	"context"
	"encoding/json"

	"clark/server/wire"
)

// unknownWrites reads the ledger and not the provider, which is often away when there are any.
func (s *Service) unknownWrites(ctx context.Context, userID string) (writes []wire.TrackerUnknownWrite, _ error) {
	effects, err := s.config.Gate.UnknownEffects(ctx, userID, operationKind)
	for _, effect := range effects {
		var t terms
		if err := json.Unmarshal(effect.Payload, &t); err != nil {
			return nil, err
		}
		unknown := wire.TrackerUnknownWrite{EffectID: effect.ID, Description: effect.Description, URL: effect.URL}
		if ref := t.Writes[0].Arguments.Ref; ref != nil {
			unknown.ID = ref.ID
		}
		writes = append(writes, unknown)
	}
	return writes, err
}
