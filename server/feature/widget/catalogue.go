package widget

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"sync"

	"clark/auth"
	"clark/db"
	"clark/server/wire"
)

// kinds is a list of kinds of widget.
type kinds []kind

// catalogue is every kind of widget, in the library's order. views.widgetBody draws each.
var catalogue = sync.OnceValue(func() kinds {
	parts := kinds{
		table(),
		metrics(),
		list(),
		lineChart(),
		barChart(),
		areaChart(),
		donutChart(),
		scatterChart(),
		tree(),
		board(),
		graph(),
		timeline(),
		calendar(),
		geoMap(),
		status(),
		progress(),
		details(),
		code(),
		diff(),
		file(),
		image(),
		gallery(),
		carousel(),
		video(),
		youTube(),
		audio(),
		document(),
		form(),
		choice(),
		input(),
		search(),
		periodFilter(),
		button(),
	}
	return append(parts, overview(parts))
})

// find takes a name or a definition's id.
func (all kinds) find(name string) (kind, error) {
	if i := slices.IndexFunc(all, func(k kind) bool { return k.describe().name == wire.WidgetName(name) }); i >= 0 {
		return all[i], nil
	}
	names := db.Map(all, func(k kind) string { return k.describe().name })
	return nil, refuse("there is no widget %s here: there are %s", quoted(name), strings.Join(names, ", "))
}

// Menu names each kind of widget and its use, for a model.
func Menu() string {
	return strings.Join(db.Map(catalogue(), func(k kind) string { return k.describe().name + ": " + k.describe().use }), "\n")
}

// Describe gives a model the schema and an example of some kinds of widget.
func Describe(names ...string) (string, error) {
	var out strings.Builder
	for _, name := range names {
		k, err := catalogue().find(name)
		if err != nil {
			return "", err
		}
		fmt.Fprintf(&out, "The props of %s: %s\nAn example: %s\n", k.describe().name, k.propsSchema().document(), encode(json.RawMessage(k.describe().sample)))
	}
	return out.String(), nil
}

// Library lists the kinds of widget.
func Library(context.Context, auth.Caller, wire.None) (wire.WidgetDefinitions, error) {
	return wire.WidgetDefinitions{Widgets: db.Map(catalogue(), func(k kind) wire.WidgetDefinition {
		about := k.describe()
		entry := wire.WidgetDefinition{
			ID: wire.WidgetID(about.name), Name: about.name, Family: about.family, Source: "built-in", Status: "stable", Use: about.use,
			Schema: k.propsSchema().document(), Events: map[string]json.RawMessage{}, Sample: json.RawMessage(about.sample),
		}
		if about.experimental {
			entry.Status = "experimental"
		}
		for name, input := range k.eventSchemas() {
			entry.Events[name] = input.document()
		}
		return entry
	})}, nil
}
