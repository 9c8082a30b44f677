package agent

import (
	"context"
	"errors"
	"net/http"
	"time"

	"clark/db"
	"clark/server/core/chat"
	"clark/server/core/usage"
	"clark/server/wire"
)

// checkStorage refuses text that would take a person past their storage. A reply is
// always stored, since it has been paid for.
func (c *Config) checkStorage(ctx context.Context, tx *db.Tx, text string) error {
	limits, err := c.Quotas.Limits(ctx, tx, tx.UserID)
	if err != nil || limits.StorageMiB == 0 {
		return err
	}
	stored, err := chat.StoredBytes(ctx, tx)
	if err != nil || stored+int64(len(text)) <= limits.StorageMiB<<20 {
		return err
	}
	return wire.Refuse(http.StatusTooManyRequests, wire.CodeQuotaExceeded,
		"your quota of %d MiB of messages and files has no room for this one: it does not reset with time, so delete conversations", limits.StorageMiB).After(time.Hour)
}

// overQuota returns the ending of a turn whose next model call a quota refused.
func overQuota(err error) (_ ending, refused bool) {
	refusal, _ := errors.AsType[*wire.Error](err)
	var notice *wire.Block
	switch wire.CodeOf(err) {
	case wire.CodeQuotaExceeded:
		notice = card(wire.SubjectQuota, "used-up", "Stopped by a quota", refusal.Message, wire.ActionContinue, wire.ActionSetUpModel)
		notice.Fields = append(notice.Fields, wire.Field{Label: "resets", Value: refusal.ResetsAt.Format(usage.ResetLayout)})
	case wire.CodeModelUnpriced:
		notice = card(wire.SubjectQuota, "unpriced", "Stopped by a quota", refusal.Message, wire.ActionContinue, wire.ActionSetUpModel)
	default:
		return ending{}, false
	}
	notice.Status = wire.StatusFailed
	return ending{status: wire.TaskFailed, resolution: wire.ResolutionModelFailed, card: notice}, true
}
