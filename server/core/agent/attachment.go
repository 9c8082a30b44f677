package agent

import (
	"context"
	"slices"

	"clark/server/core/chat"
	"clark/server/platform/model"
)

// openFiles puts what a model reads of each attachment before its message's words. A
// history without attachments costs no query.
func (c *Config) openFiles(ctx context.Context, userID string, said []chat.Said) error {
	var ids []string
	for _, s := range said {
		ids = append(ids, s.Files...)
	}
	if len(ids) == 0 {
		return nil
	}
	briefs, err := c.Artifacts.Brief(ctx, userID, ids)
	if err != nil {
		return err
	}
	for _, s := range slices.Backward(said) {
		var parts []model.Part
		for _, id := range s.Files {
			parts = append(parts, briefs[id]...)
			delete(briefs, id) // A file that was sent twice is given once, with the later message.
		}
		if len(parts) > 0 {
			s.Messages[0].Parts = append(parts, s.Messages[0].Parts...)
		}
	}
	return nil
}
