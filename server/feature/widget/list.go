package widget

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"clark/db"
	"clark/server/wire"
)

type itemSelection struct {
	Selected []string `json:"selected" maxItems:"200" maxLength:"120"`
}

type itemPress struct {
	ItemID string `json:"itemId" maxLength:"120"`
}

func list() kind {
	return define(definition[wire.ListProps, wire.ListState, wire.ListPage]{
		about: about{name: "list", family: familyData, use: "items to select or act on", sample: `{
			"title": "Low in stock", "selection": "multi", "itemActionLabel": "Reorder", "items": [
				{"id": "tea", "title": "Green tea", "subtitle": "From Thái Nguyên", "meta": "4 boxes"},
				{"id": "coffee", "title": "Coffee", "subtitle": "From Minas Gerais", "meta": "7 boxes"},
				{"id": "cocoa", "title": "Cocoa", "subtitle": "From Bahia", "meta": "2 boxes"}]}`},
		check: checkList,
		restore: func(l *wire.ListView) {
			l.State.Selected = keepPicks(l.Props.Selection, l.State.Selected, idsOf(l.Props.Items, itemID))
		},
		events: []event[wire.ListView]{
			on("selection.change", func(l *wire.ListView, in itemSelection) error {
				l.State.Selected = in.Selected
				return checkPicks(l.Props.Selection, in.Selected, idsOf(l.Props.Items, itemID))
			}),
			on("list.page", func(l *wire.ListView, in turning) error { return in.within(l.Data.Paging, &l.State.Page) }),
			onFully("list.act", pressItem).boundIf(func(l *wire.ListView) bool { return beginsRun(l.Props.Action) }),
		},
		derive: func(_ context.Context, _ *holdings, l *wire.ListView, narrow narrowing) error {
			matches := matcher(narrow.query)
			items := slices.DeleteFunc(slices.Clone(l.Props.Items), func(item wire.ListItem) bool {
				return !matches(item.Title, item.Subtitle, item.Meta) ||
					slices.ContainsFunc(narrow.filters, func(f filter) bool { return !f.keeps(itemFields(item)[f.field]) })
			})
			l.Data.Items, l.Data.Paging = pageOf(items, len(l.Props.Items), l.Props.PageSize, &l.State.Page)
			return nil
		},
		takes: func(_ context.Context, _ *holdings, _ *wire.ListProps, feed wire.Feed) error {
			if feed.Op == feedPeriod {
				return refuse("a list has no dates to filter by")
			}
			if _, known := itemFields(wire.ListItem{})[feed.Field]; !known && feed.Op != feedQuery {
				return refuse("a list is filtered by title, subtitle or meta, not %s", quoted(feed.Field))
			}
			return nil
		},
		text: func(l *wire.ListView) string {
			return cmp.Or(strings.Join(db.Map(l.Props.Items, func(item wire.ListItem) string {
				return "- " + joined(" · ", item.Title, item.Subtitle, item.Meta)
			}), "\n"), "No items.")
		},
		summary: func(l *wire.ListView) string {
			return joined(" ", wordPaging(l.Data.Paging, "items"), labelled("Selected", db.Map(l.State.Selected, func(id string) string {
				return itemOf(l, id).Title + " " + bracketed(id)
			})...))
		},
	})
}

func itemID(item wire.ListItem) string { return item.ID }

func itemOf(l *wire.ListView, id string) wire.ListItem {
	return first(l.Props.Items, func(item wire.ListItem) bool { return item.ID == id })
}

func itemFields(item wire.ListItem) map[string]string {
	return map[string]string{"title": item.Title, "subtitle": item.Subtitle, "meta": item.Meta}
}

func checkList(_ context.Context, h *holdings, props *wire.ListProps) error {
	props.PageSize = cmp.Or(props.PageSize, 10)
	if err := distinct(db.Map(props.Items, itemID)); err != nil {
		return err
	}
	switch {
	case props.ItemActionLabel != "":
		props.Action = cmp.Or(props.Action, &wire.BoundAction{Kind: wire.BoundAgent})
		return h.checkAction(props.Action, "itemId", "title")
	case props.Action != nil:
		return refuse("an action needs itemActionLabel, for its button")
	}
	return nil
}

func pressItem(_ context.Context, _ *holdings, l *wire.ListView, in itemPress) (effect, error) {
	item := itemOf(l, in.ItemID)
	if item.ID == "" || l.Props.Action == nil {
		return effect{}, refuse("there is no item %s with a button", quoted(in.ItemID))
	}
	return effect{
		action: l.Props.Action, says: l.Props.ItemActionLabel + ": " + item.Title + " " + bracketed(item.ID),
		inputs: map[string]any{"itemId": item.ID, "title": item.Title},
	}, nil
}
