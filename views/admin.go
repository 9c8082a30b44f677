package views

import (
	"context"
	"strconv"

	"clark/server/wire"
)

// The addresses of the administrators' pages.
const (
	AdminPath  = "/app/admin/"
	PeoplePath = AdminPath + "people"

	sharedModelsPath = AdminPath + "models"
)

var adminTabs = []link{
	{path: PeoplePath, label: "admin.people", holds: []string{"find.people"}},
	{path: AdminPath + "invitations", label: "server.invitations", holds: []string{"server.invite", "find.invitations"}},
	{path: AdminPath + "usage", label: "usage.title"},
	{path: sharedModelsPath, label: "admin.models"},
	{path: AdminPath + "quotas", label: "quota.title"},
	{path: AdminPath + "server", label: "server.title", holds: []string{"server.signUp"}},
}

func personPath(userID string) string { return PeoplePath + "/" + userID }

// quotaField is one number of the form that sets quotas.
type quotaField struct {
	name, label, step string
	value, inherited  string
}

func quotaFields(ctx context.Context, setting wire.QuotaSetting) []quotaField {
	count := func(name, label string, set *int64, inherited int64) quotaField {
		field := quotaField{name: name, label: label, step: "1", inherited: limitText(ctx, inherited, figure(ctx, inherited))}
		if set != nil {
			field.value = strconv.FormatInt(*set, 10)
		}
		return field
	}
	set, inherited := setting.Set, setting.Inherited
	return []quotaField{
		count("tokens", "quota.tokens", set.Tokens, inherited.Tokens),
		{"spend", "quota.spend", "any", priceValue(set.Spend), limitText(ctx, inherited.Spend, figure(ctx, inherited.Spend))},
		count("storageMiB", "quota.storageMiB", set.StorageMiB, inherited.StorageMiB),
		count("concurrentRuns", "quota.runs", set.ConcurrentRuns, inherited.ConcurrentRuns),
		count("requestsPerMinute", "quota.rate", set.RequestsPerMinute, inherited.RequestsPerMinute),
		count("requestBurst", "quota.burst", set.RequestBurst, inherited.RequestBurst),
	}
}

// limitText returns a limit as worded, unless it is none.
func limitText[N int64 | float64](ctx context.Context, limit N, worded string) string {
	if limit == 0 {
		return t(ctx, "quota.none")
	}
	return worded
}
