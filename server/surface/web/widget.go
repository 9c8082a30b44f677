package web

import (
	"context"
	"encoding/json"
	"io"
	"strconv"
	"strings"

	"github.com/a-h/templ"

	"clark/db"
	"clark/server/feature/widget"
	"clark/server/wire"
	"clark/views"
)

const (
	maxSampleEvents = 200
	maxSampleBytes  = 256 << 10
)

// widget draws one widget again, as the element that asks for it.
func (d *dashboard) widget(ctx context.Context, v visit) (templ.Component, error) {
	element := v.FormValue("as")
	captured, _ := strconv.ParseInt(v.FormValue("captured"), 10, 64) // Zero outside a message.
	if !db.ValidID(strings.TrimPrefix(element, "at_")) {
		return nil, wire.Invalid("as must be the id of a snapshot or a pin")
	}
	w, err := d.Widgets.Instance(ctx, v.caller, wire.WidgetRef{
		ConversationRef: wire.ConversationRef{ConversationID: v.PathValue("id")}, InstanceID: v.PathValue("instance"),
	})
	return views.Widget(element, w, captured), err
}

// widgetSample draws a sample of the library after the events in the body. It stores nothing.
func widgetSample(ctx context.Context, v visit) (templ.Component, error) {
	var events []wire.PartEvent
	if json.NewDecoder(io.LimitReader(v.Body, maxSampleBytes)).Decode(&events) != nil || len(events) > maxSampleEvents {
		return nil, wire.Invalid("a sample takes a list of at most %d events: reload the page to start again", maxSampleEvents)
	}
	sample, err := widget.Sample(ctx, v.PathValue("name"), events)
	return views.Widget("sample-"+wire.WidgetName(sample.DefinitionID), sample, 0), err
}

func widgetLibrary(ctx context.Context, v visit) (templ.Component, error) {
	library, err := widget.Library(ctx, v.caller, wire.None{})
	if err != nil {
		return nil, err
	}
	query, family := wire.Cut(v.FormValue("q"), 200), v.FormValue("family")
	var entries []views.LibraryEntry
	for _, definition := range library.Widgets {
		if (family == "" || family == definition.Family) && views.LibraryFinds(ctx, query, definition.Name) {
			sample, err := widget.Sample(ctx, definition.Name, nil)
			if err != nil {
				return nil, err
			}
			entries = append(entries, views.LibraryEntry{WidgetDefinition: definition, Sample: sample})
		}
	}
	return views.WidgetLibrary(v.page, query, family, entries), nil
}

// addWidgets tells a tab its pins, and the version of each widget, which fetches itself if it has another.
func (f *timelineFrame) addWidgets(ctx context.Context, timeline wire.Timeline) (err error) {
	if len(timeline.Instances) == 0 {
		return nil
	}
	f.Widgets = map[string]string{}
	for _, w := range timeline.Instances {
		f.Widgets[w.InstanceID] = w.Version()
	}
	f.Pins, err = templ.ToGoHTML(ctx, views.Pins(timeline))
	return err
}
