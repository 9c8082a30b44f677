package widget

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"time"

	"clark/server/wire"
)

const (
	periodName = "filter"
	feedPeriod = "filter-period"
)

// periodFilter keeps to the day on which it was shown, as a dataset keeps to its rows.
func periodFilter() kind {
	return define(definition[wire.PeriodProps, wire.Period, wire.Days]{
		about: about{name: periodName, family: familyControl, use: "a week or a month, for an overview's dated rows", sample: `{"title": "Deliveries", "period": "week", "date": "2026-03-10"}`},
		check: func(ctx context.Context, h *holdings, props *wire.PeriodProps) error {
			if err := h.checkZone(ctx, &props.Timezone); err != nil {
				return err
			}
			props.Period = cmp.Or(props.Period, wire.CalendarWeek)
			props.Date = cmp.Or(props.Date, time.Now().In(zoneOf(*props)).Format(time.DateOnly))
			_, err := parseDay(props.Date)
			return err
		},
		restore: func(f *wire.PeriodFilter) { f.State.Period = cmp.Or(f.State.Period, f.Props.Period) },
		events: []event[wire.PeriodFilter]{on("period.change", func(f *wire.PeriodFilter, in wire.Period) error {
			f.State = in
			return nil
		})},
		derive: func(_ context.Context, _ *holdings, f *wire.PeriodFilter, _ narrowing) error {
			f.Data = daysOf(f.Props, f.State.Period)
			return nil
		},
		text: func(f *wire.PeriodFilter) string {
			return fmt.Sprintf("The %s from %s to %s.", f.State.Period, f.Data.From, f.Data.To)
		},
	})
}

func zoneOf(props wire.PeriodProps) *time.Location {
	zone, _ := time.LoadLocation(props.Timezone) // It has been checked.
	return cmp.Or(zone, time.UTC)
}

func daysOf(props wire.PeriodProps, period string) wire.Days {
	from, count := daysShown(wire.CalendarPlace{View: period, Date: props.Date})
	return wire.Days{From: from.Format(time.DateOnly), To: from.AddDate(0, 0, count-1).Format(time.DateOnly)}
}

// filterOf returns the filter of a composed view that writes a key, or nil.
func filterOf(whole *wire.OverviewProps, key string) *wire.LayoutNode {
	return first(widgetNodes(whole), func(node *wire.LayoutNode) bool {
		return node.Widget == periodName && slices.ContainsFunc(node.On, func(r wire.Reaction) bool {
			return slices.ContainsFunc(r.Steps, func(step wire.StateStep) bool { return step.Key == key })
		})
	})
}

// periodOf returns what keeps the rows of a feed's period. While its key is empty, that is the filter's first.
func periodOf(o *wire.Overview, feed wire.Feed) filter {
	var props wire.PeriodProps
	_ = json.Unmarshal(filterOf(&o.Props, feed.Key).Props, &props) // They have been checked.
	days, zone := daysOf(props, cmp.Or(plain(o.State.Values[feed.Key]), props.Period)), zoneOf(props)
	return filter{field: feed.Field, test: func(value string) bool {
		at, _, ok := wire.ParseMoment(value, zone)
		day := at.Format(time.DateOnly)
		return ok && day >= days.From && day <= days.To
	}}
}

// takes refuses a feed that names no column which it could filter by.
func (d *dataset) takes(feed wire.Feed) error {
	if err := d.require(feed.Field); err != nil || feed.Op != feedPeriod || d.Columns[d.index(feed.Field)].Type == wire.ColumnDate || len(d.Rows) == 0 {
		return err
	}
	return refuse("filter-period needs a column of dates in ISO 8601, and %s is none", quoted(feed.Field))
}
