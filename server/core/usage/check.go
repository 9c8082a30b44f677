package usage

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"net/http"
	"strconv"
	"time"

	"clark/db"
	"clark/server/core/usage/internal/store"
	"clark/server/platform/bus"
	"clark/server/wire"
)

// ResetLayout is how a refusal words the time at which a quota resets.
const ResetLayout = "2006-01-02 15:04:05 UTC"

// Metered reports whether limits bound the use of shared models.
func Metered(limits wire.Limits) bool { return limits.Tokens > 0 || limits.Spend > 0 }

// AdmitCall refuses a call to a shared model once the person's tokens or spend are used
// up. What a call takes is known only afterwards, so those under way may pass the limit.
func (s *Quotas) AdmitCall(ctx context.Context, userID string, settings wire.ModelSettings) error {
	q := s.db.As(userID)
	limits, err := s.Limits(ctx, q, userID)
	if err != nil || !Metered(limits) {
		return err
	}
	used, resetsAt, err := usedInPeriod(ctx, q, limits.Period)
	switch {
	case err != nil:
		return err
	case limits.Tokens > 0 && used.Tokens() >= limits.Tokens:
		return usedUp(wire.CodeQuotaExceeded, resetsAt, "your quota of %d tokens a %s on shared models", limits.Tokens, limits.Period)
	case limits.Spend > 0 && used.CostAtLeast >= limits.Spend:
		return usedUp(wire.CodeQuotaExceeded, resetsAt, "your quota of $%s a %s on shared models", dollars(limits.Spend), limits.Period)
	case limits.Spend > 0 && (settings.InputPrice == nil || settings.OutputPrice == nil):
		return wire.Conflict(wire.CodeModelUnpriced,
			"you have a spending quota, and %s has no prices to count against it: pick another model, or ask an administrator to set them", settings.Name)
	}
	return nil
}

// AdmitRequest counts one request against a person's rate, on all nodes together.
func (s *Quotas) AdmitRequest(ctx context.Context, userID string) error {
	limits, err := s.Limits(ctx, s.db.As(userID), userID)
	if err != nil || limits.RequestsPerMinute == 0 {
		return err
	}
	rate := bus.Limit{PerMinute: int(limits.RequestsPerMinute), Burst: int(cmp.Or(limits.RequestBurst, limits.RequestsPerMinute))}
	// The key holds the rate, so that a changed one starts afresh.
	wait := s.bus.Allow(ctx, bus.Topic(userID, fmt.Sprintf("requests/%d/%d", rate.PerMinute, rate.Burst)), rate)
	if wait == 0 {
		return nil
	}
	resetsAt := time.Now().Add(wait + time.Second - 1).Truncate(time.Second)
	return usedUp(wire.CodeRateLimited, resetsAt, "your quota of %d requests at once and %d a minute", rate.Burst, rate.PerMinute).After(wait)
}

func usedUp(code wire.Code, resetsAt time.Time, quota string, args ...any) *wire.Error {
	resetsAt = resetsAt.UTC()
	refusal := wire.Refuse(http.StatusTooManyRequests, code, "%s is used up: it resets at %s", fmt.Sprintf(quota, args...), resetsAt.Format(ResetLayout))
	refusal.ResetsAt = resetsAt
	return refusal.After(time.Until(resetsAt))
}

func usedInPeriod(ctx context.Context, q db.Querier, period wire.QuotaPeriod) (_ wire.UsageSum, resetsAt time.Time, _ error) {
	began := time.Now().UTC().Truncate(day)
	resetsAt = began.Add(day)
	if period == wire.PerMonth {
		began = began.AddDate(0, 0, 1-began.Day())
		resetsAt = began.AddDate(0, 1, 0)
	}
	row, err := store.New(q).SharedSince(ctx, date(began))
	return costed(wire.UsageSum{
		Calls: row.Calls, UnpricedCalls: row.UnpricedCalls, InputTokens: row.InputTokens, OutputTokens: row.OutputTokens, CostAtLeast: row.PricedCost,
	}), resetsAt, err
}

// dollars writes cents, or as many more digits as an amount has.
func dollars(amount float64) string {
	if amount = math.Round(amount*1e6) / 1e6; math.Round(amount*100)/100 == amount {
		return fmt.Sprintf("%.2f", amount)
	}
	return strconv.FormatFloat(amount, 'f', -1, 64)
}
