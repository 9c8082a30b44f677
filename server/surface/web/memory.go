package web

import (
	"cmp"
	"context"
	"encoding/json"
	"slices"
	"strconv"

	"github.com/a-h/templ"

	"clark/server/core/brief"
	"clark/server/wire"
	"clark/views"
)

const paletteResults = 20

func (d *dashboard) memory(ctx context.Context, v visit) (templ.Component, error) {
	notes, err := d.Memory.List(ctx, v.caller, wire.None{})
	return views.Memory(v.page, notes), err
}

func (d *dashboard) searchResults(ctx context.Context, v visit) (templ.Component, error) {
	found, err := d.Search.SearchToRead(ctx, v.caller, wire.SearchQuery{Query: wire.Cut(v.FormValue("q"), 500), Limit: paletteResults})
	return views.SearchResults(found), err
}

// excerpt returns the page around the message that a link names, or nil if the newest page has it.
func (d *dashboard) excerpt(ctx context.Context, v visit, newest wire.Timeline) (templ.Component, error) {
	at, _ := strconv.ParseInt(v.FormValue("at"), 10, 32) // Anything else names none.
	if at < 1 || len(newest.Messages) == 0 || at >= newest.Messages[0].Sequence {
		return nil, nil
	}
	around, err := d.readTimeline(ctx, v.caller, newest.ConversationID, at+timelineSize/2)
	return views.Excerpt(v.page, around), err
}

func (d *dashboard) sent(ctx context.Context, v visit) (templ.Component, error) {
	ref := wire.TaskRef{TaskID: v.PathValue("id")}
	task, taskErr := d.Timeline.Task(ctx, v.caller, ref)
	sends, err := d.Timeline.Sent(ctx, v.caller, ref)
	return views.Sent(v.page, task, sends.Sends), cmp.Or(taskErr, err)
}

func (d *dashboard) contextSettings(ctx context.Context, v visit) (templ.Component, error) {
	list, err := d.Prefs.List(ctx, v.caller, wire.None{})
	values := map[string]string{}
	for _, preference := range list.Preferences {
		var text string
		if json.Unmarshal(preference.Value, &text) == nil {
			values[preference.Key] = text
		}
	}
	var options []views.ContextOption
	for _, option := range new(brief.Settings).Options() {
		value := values[option.Key]
		if value == brief.SelectorAlias {
			value = brief.Selector
		}
		choices := slices.DeleteFunc(option.Choices, func(choice string) bool { return choice == brief.SelectorAlias })
		options = append(options, views.ContextOption{Key: option.Key, Value: value, Choices: choices})
	}
	return views.Context(v.page, values[brief.Personal.Name], options), err
}
