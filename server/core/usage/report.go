package usage

import (
	"cmp"
	"context"
	"time"

	"github.com/jackc/pgx/v5/pgtype"

	"clark/db"
	"clark/server/core/usage/internal/store"
	"clark/server/wire"
)

const (
	day         = 24 * time.Hour
	defaultDays = 30
	maxDays     = 366
	maxLines    = 100
)

// What the lines of a report are of.
const (
	byDay    = "day"
	byModel  = "model"
	byPerson = "person"
)

// Report adds up one person's calls by day and by model.
func Report(ctx context.Context, database *db.DB, userID string, in wire.ReadUsage) (wire.UsageReport, error) {
	s, err := selectCalls(database.As(userID), in)
	if err != nil {
		return wire.UsageReport{}, err
	}
	return s.report(ctx)
}

// ReportAcrossTenants adds up everyone's calls by day, by model and by person.
func ReportAcrossTenants(ctx context.Context, database *db.DB, in wire.ReadUsage) (wire.UsageReport, error) {
	s, err := selectCalls(database.AcrossTenants(), in)
	if err != nil {
		return wire.UsageReport{}, err
	}
	report, err := s.report(ctx)
	if err == nil {
		report.People, err = s.lines(ctx, byPerson, maxLines)
	}
	return report, err
}

// selection is the calls that a report covers.
type selection struct {
	queries  *store.Queries
	from, to time.Time
	payer    string
}

func selectCalls(q db.Querier, in wire.ReadUsage) (selection, error) {
	to, toErr := time.Parse(time.DateOnly, cmp.Or(in.To, time.Now().UTC().Format(time.DateOnly)))
	from, fromErr := time.Parse(time.DateOnly, cmp.Or(in.From, to.AddDate(0, 0, 1-defaultDays).Format(time.DateOnly)))
	switch {
	case toErr != nil || fromErr != nil:
		return selection{}, wire.Invalid("from and to must be days, written as YYYY-MM-DD")
	case to.Before(from) || to.Sub(from) >= maxDays*day:
		return selection{}, wire.Invalid("a report covers 1 to %d days, so from must be at most that far before to", maxDays)
	case in.Payer != "" && in.Payer != "shared" && in.Payer != "own":
		return selection{}, wire.Invalid("payer must be shared or own")
	}
	return selection{store.New(q), from, to, in.Payer}, nil
}

func (s selection) report(ctx context.Context) (wire.UsageReport, error) {
	used, err := s.lines(ctx, byDay, maxDays)
	if err != nil {
		return wire.UsageReport{}, err
	}
	report := wire.UsageReport{From: s.from.Format(time.DateOnly), To: s.to.Format(time.DateOnly)}
	sums := map[string]wire.UsageSum{}
	for _, line := range used {
		sums[line.Key] = line.UsageSum
		report.Total.Calls += line.Calls
		report.Total.UnpricedCalls += line.UnpricedCalls
		report.Total.InputTokens += line.InputTokens
		report.Total.OutputTokens += line.OutputTokens
		report.Total.CostAtLeast += line.CostAtLeast
	}
	report.Total = costed(report.Total)
	for at := s.from; !at.After(s.to); at = at.Add(day) {
		key := at.Format(time.DateOnly)
		report.Days = append(report.Days, wire.UsageLine{Key: key, UsageSum: costed(sums[key])})
	}
	report.Models, err = s.lines(ctx, byModel, maxLines)
	return report, err
}

func (s selection) lines(ctx context.Context, by string, most int32) ([]wire.UsageLine, error) {
	rows, err := s.queries.Lines(ctx, store.LinesParams{SplitBy: by, FirstDay: date(s.from), LastDay: date(s.to), Payer: s.payer, Size: most})
	return db.Map(rows, func(row store.LinesRow) wire.UsageLine {
		return wire.UsageLine{Key: row.Key, Name: row.Name, UsageSum: costed(wire.UsageSum{
			Calls: row.Calls, UnpricedCalls: row.UnpricedCalls, InputTokens: row.InputTokens, OutputTokens: row.OutputTokens, CostAtLeast: row.PricedCost,
		})}
	}), err
}

// costed gives a sum its cost, if that of every call is known.
func costed(sum wire.UsageSum) wire.UsageSum {
	if sum.UnpricedCalls == 0 {
		sum.Cost = new(sum.CostAtLeast)
	}
	return sum
}

func date(at time.Time) pgtype.Date { return pgtype.Date{Time: at, Valid: true} }
