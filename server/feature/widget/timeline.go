package widget

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"clark/db"
	"clark/server/wire"
)

func timeline() kind {
	return define(definition[wire.TimelineProps, wire.TimelineState, wire.TimelinePage]{
		about: about{name: "timeline", family: familyStructure, use: "what happened, in order", sample: `{"title": "Order A-104", "timezone": "Asia/Ho_Chi_Minh", "entries": [
			{"id": "placed", "at": "2026-03-09T08:15:00+07:00", "title": "Placed", "actor": "Shop"},
			{"id": "late", "at": "2026-03-10T14:40:00+07:00", "title": "Held up", "description": "The ferry did not sail.", "tone": "warning"},
			{"id": "there", "at": "2026-03-12", "title": "Delivered", "actor": "Courier", "tone": "success"}]}`},
		check: checkTimeline,
		restore: func(t *wire.TimelineView) {
			t.State.SelectedID = selectedEntry(t).ID
		},
		events: []event[wire.TimelineView]{
			on("timeline.select", func(t *wire.TimelineView, in wire.Selection) error {
				return selectOne(&t.State.Selection, in, idsOf(t.Props.Entries, entryID))
			}),
			on("timeline.page", func(t *wire.TimelineView, in turning) error { return in.within(t.Data.Paging, &t.State.Page) }),
		},
		derive: func(_ context.Context, _ *holdings, t *wire.TimelineView, _ narrowing) error {
			entries, err := localEntries(t.Props)
			t.Data.Entries, t.Data.Paging = pageOf(entries, len(entries), t.Props.PageSize, &t.State.Page)
			return err
		},
		text: func(t *wire.TimelineView) string {
			entries, _ := localEntries(t.Props) // Their zone has been checked.
			return joined("\n", labelled("Time zone", t.Props.Timezone), strings.Join(db.Map(entries, func(e wire.TimelineEntry) string {
				return "- " + e.At + ": " + joined(" · ", e.Title, e.Actor, e.Description)
			}), "\n"))
		},
		summary: func(t *wire.TimelineView) string {
			selected := selectedEntry(t)
			return joined(" ", wordPaging(t.Data.Paging, "entries"), labelled("Selected", joined(" ", selected.Title, bracketed(selected.ID)), selected.At))
		},
	})
}

func entryID(entry wire.TimelineEntry) string { return entry.ID }

func selectedEntry(t *wire.TimelineView) wire.TimelineEntry {
	return first(t.Props.Entries, func(e wire.TimelineEntry) bool { return e.ID == t.State.SelectedID })
}

func checkTimeline(ctx context.Context, h *holdings, props *wire.TimelineProps) error {
	props.PageSize = cmp.Or(props.PageSize, 10)
	if err := h.checkZone(ctx, &props.Timezone); err != nil {
		return err
	}
	for _, entry := range props.Entries {
		if _, _, ok := wire.ParseMoment(entry.At, time.UTC); !ok {
			return refuse("the entry %s is at %s, which must be a date or a time in ISO 8601", quoted(entry.ID), quoted(entry.At))
		}
	}
	return distinct(db.Map(props.Entries, entryID))
}

// localEntries returns the entries in order, each at its date and time in the timeline's zone.
func localEntries(props wire.TimelineProps) ([]wire.TimelineEntry, error) {
	zone, err := time.LoadLocation(props.Timezone)
	if err != nil {
		return nil, err
	}
	entries, times := slices.Clone(props.Entries), map[string]time.Time{}
	for i, entry := range entries {
		at, timed, _ := wire.ParseMoment(entry.At, zone)
		if times[entry.ID] = at; timed {
			entries[i].At = at.Format("2006-01-02 15:04")
		}
	}
	slices.SortStableFunc(entries, func(a, b wire.TimelineEntry) int { return times[a.ID].Compare(times[b.ID]) })
	if props.Order != "oldest" {
		slices.Reverse(entries)
	}
	return entries, nil
}
