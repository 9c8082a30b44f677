package widget

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"clark/db"
	"clark/server/wire"
)

// maxDayEvents are listed for a day. The rest are counted.
const maxDayEvents = 20

type dateSelection struct {
	Date string `json:"date,omitempty" maxLength:"10" doc:"Empty clears it."`
}

func calendar() kind {
	return define(definition[wire.CalendarProps, wire.CalendarState, wire.CalendarPage]{
		about: about{name: "calendar", family: familyStructure, use: "a dataset's events by month, week or agenda", sample: `{
			"title": "Shop calendar", "datasetRef": "sample:events", "month": "2026-03"}`},
		check: func(ctx context.Context, h *holdings, props *wire.CalendarProps) error {
			if _, err := parseDay(props.Month + "-01"); err != nil {
				return refuse("month is %s, and must be such as 2026-03", quoted(props.Month))
			}
			return h.checkZone(ctx, &props.Timezone)
		},
		restore: func(c *wire.Calendar) {
			c.State.View = cmp.Or(c.Props.View, c.State.View, wire.CalendarMonth)
			if !strings.HasPrefix(c.State.Date, c.Props.Month) {
				c.State.Date, c.State.SelectedDate = c.Props.Month+"-01", ""
			}
		},
		events: []event[wire.Calendar]{
			on("date.select", func(c *wire.Calendar, in dateSelection) error {
				if c.State.SelectedDate = in.Date; in.Date == "" {
					return nil
				}
				c.State.Date = in.Date
				_, err := parseDay(in.Date)
				return err
			}),
			on("calendar.view", func(c *wire.Calendar, in wire.CalendarPlace) error {
				c.State.CalendarPlace = in
				_, err := parseDay(in.Date)
				return err
			}),
		},
		derive: deriveCalendar,
		text: func(c *wire.Calendar) string {
			return cmp.Or(joined("\n", db.Map(c.Data.Days, wordDay)...), "No events.")
		},
		summary: func(c *wire.Calendar) string {
			selected := first(c.Data.Days, func(day wire.CalendarDay) bool { return day.Date == c.State.SelectedDate })
			return joined(" ", fmt.Sprintf("The %s view of %s, from %s to %s.", c.State.View, c.Props.DatasetRef, c.Data.Days[0].Date, c.Data.Days[len(c.Data.Days)-1].Date),
				labelled("Selected", cmp.Or(wordDay(selected), c.State.SelectedDate)))
		},
	})
}

func wordDay(day wire.CalendarDay) string {
	if day.Count == 0 {
		return ""
	}
	events := db.Map(day.Events, func(e wire.CalendarEvent) string { return joined(" ", e.Time, e.Title) })
	if more := day.Count - len(events); more > 0 {
		events = append(events, fmt.Sprintf("%d more", more))
	}
	return day.Date + ": " + strings.Join(events, "; ")
}

func parseDay(text string) (time.Time, error) {
	day, err := time.Parse(time.DateOnly, text)
	if err != nil || day.Year() < 1000 || day.Year() > 9000 {
		return day, refuse("%s is not a date such as 2026-03-10", quoted(text))
	}
	return day, nil
}

// daysShown returns the first day of a view, and how many it has.
func daysShown(place wire.CalendarPlace) (time.Time, int) {
	day, _ := parseDay(place.Date) // It has been checked.
	if place.View == wire.CalendarWeek {
		return day.AddDate(0, 0, -(int(day.Weekday())+6)%7), 7
	}
	start := day.AddDate(0, 0, 1-day.Day())
	return start, start.AddDate(0, 1, -1).Day()
}

func deriveCalendar(ctx context.Context, h *holdings, c *wire.Calendar, _ narrowing) error {
	d, err := h.dataset(ctx, c.Props.DatasetRef)
	if err != nil {
		return err
	}
	zone, err := time.LoadLocation(c.Props.Timezone)
	if err != nil {
		return err
	}
	end, title := d.named("end"), d.named("title")
	start := slices.IndexFunc(d.Columns, func(c wire.Column) bool { return c.Type == wire.ColumnDate && !strings.EqualFold(c.Key, "end") })
	if title < 0 {
		title = slices.IndexFunc(d.Columns, func(c wire.Column) bool { return c.Type == wire.ColumnText })
	}
	if (start < 0 || title < 0) && len(d.Rows) > 0 {
		return refuse("the dataset needs a column of dates or times in ISO 8601, and one of text")
	}

	from, count := daysShown(c.State.CalendarPlace)
	dayOf := func(at time.Time) int {
		return int((time.Date(at.Year(), at.Month(), at.Day(), 0, 0, 0, 0, time.UTC).Unix() - from.Unix()) / (24 * 60 * 60))
	}
	days := make([]wire.CalendarDay, count)
	for _, row := range d.Rows {
		begins, timed, ok := wire.ParseMoment(row[start], zone)
		if !ok {
			continue
		}
		firstDay, lastDay := dayOf(begins), dayOf(begins)
		if end >= 0 {
			if ends, _, ok := wire.ParseMoment(row[end], zone); ok { // One that ends at midnight is not on the next day.
				lastDay = max(lastDay, dayOf(ends.Add(-time.Second)))
			}
		}
		for day := max(firstDay, 0); day <= min(lastDay, count-1); day++ {
			event := wire.CalendarEvent{Title: shorten(row[title], maxName)}
			if timed && day == firstDay {
				event.Time = begins.Format("15:04")
			}
			addEvent(&days[day], event)
		}
	}
	for i := range days {
		days[i].Date = from.AddDate(0, 0, i).Format(time.DateOnly)
	}
	c.Data.Days = days
	return nil
}

// addEvent keeps a day's earliest events, in order.
func addEvent(day *wire.CalendarDay, event wire.CalendarEvent) {
	at := len(day.Events)
	for at > 0 && day.Events[at-1].Time > event.Time {
		at--
	}
	day.Count++
	day.Events = slices.Insert(day.Events, at, event)[:min(day.Count, maxDayEvents)]
}
