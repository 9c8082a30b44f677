package views

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/a-h/templ"

	"clark/server/platform/locale"
	"clark/server/wire"
)

// WidgetsPath is the Widget Library.
const WidgetsPath = SettingsPath + "widgets"

// widgetBody draws each kind of widget in the widget package's catalogue, or returns nil.
func widgetBody(at slot, raw wire.RawView) templ.Component {
	switch at.kind {
	case "table":
		return drawn(at, raw, tableWidget)
	case "metrics":
		return drawn(at, raw, metricsWidget)
	case "list":
		return drawn(at, raw, listWidget)
	case "line", "bar":
		return drawn(at, raw, seriesWidget)
	case "area":
		return drawn(at, raw, areaWidget)
	case "donut":
		return drawn(at, raw, donutWidget)
	case "scatter":
		return drawn(at, raw, scatterWidget)
	case "tree":
		return drawn(at, raw, treeWidget)
	case "board":
		return drawn(at, raw, boardWidget)
	case "diagram":
		return drawn(at, raw, diagramWidget)
	case "timeline":
		return drawn(at, raw, timelineWidget)
	case "calendar":
		return drawn(at, raw, calendarWidget)
	case "map":
		return drawn(at, raw, mapWidget)
	case "status":
		return drawn(at, raw, statusWidget)
	case "progress":
		return drawn(at, raw, progressWidget)
	case "details":
		return drawn(at, raw, detailsWidget)
	case "code":
		return drawn(at, raw, codeWidget)
	case "diff":
		return drawn(at, raw, diffWidget)
	case "file":
		return drawn(at, raw, fileWidget)
	case "image":
		return drawn(at, raw, imageWidget)
	case "gallery":
		return drawn(at, raw, galleryWidget)
	case "carousel":
		return drawn(at, raw, carouselWidget)
	case "video":
		return drawn(at, raw, videoWidget)
	case "youtube":
		return drawn(at, raw, youTubeWidget)
	case "audio":
		return drawn(at, raw, audioWidget)
	case "document":
		return drawn(at, raw, documentWidget)
	case "form":
		return drawn(at, raw, formWidget)
	case "choice":
		return drawn(at, raw, choiceWidget)
	case "input":
		return drawn(at, raw, inputWidget)
	case "search":
		return drawn(at, raw, searchWidget)
	case "filter":
		return drawn(at, raw, periodWidget)
	case "action":
		return drawn(at, raw, actionWidget)
	case "overview":
		return drawn(at, raw, overviewWidget)
	}
	return nil
}

// drawn gives a component the types of its view, or returns nil if the view does not have them.
func drawn[P, S, D any](at slot, raw wire.RawView, component func(slot, wire.View[P, S, D]) templ.Component) templ.Component {
	view, err := wire.DecodeView[P, S, D](raw)
	if err != nil {
		return nil
	}
	return component(at, view)
}

// slot is where a widget is drawn. One widget can be on a page twice, in its message and pinned.
type slot struct {
	prefix string // Of the ids of its elements.
	kind   string
	part   string // Its node, in a composed view.
	run    wire.WidgetRun
	sample bool
}

func slotOf(id string, w wire.WidgetInstance) slot {
	return slot{prefix: id, kind: wire.WidgetName(w.DefinitionID), run: w.Run, sample: w.InstanceID == ""}
}

// within is the slot of a composed view's part.
func (at slot) within(node *wire.LayoutNode) slot {
	at.prefix, at.kind, at.part = at.id(node.ID), node.Widget, node.ID
	return at
}

// id names an element by its role and its position, never by what a model wrote.
func (at slot) id(role string, positions ...int) string {
	words := []string{at.prefix, role}
	for _, position := range positions {
		words = append(words, strconv.Itoa(position))
	}
	return strings.Join(words, "-")
}

// name is what to call a widget: its title, or else its kind.
func (at slot) name(ctx context.Context, title string) string {
	if title != "" {
		return title
	}
	return wording(ctx, "library.name."+at.kind, at.kind)
}

// sends makes a button send an event, whose input is pairs of names and values.
func sends(event string, pairs ...any) templ.Attributes {
	input := map[string]any{}
	for pair := range slices.Chunk(pairs, 2) {
		input[fmt.Sprint(pair[0])] = pair[1]
	}
	return templ.Attributes{"type": "button", "data-event": event, "data-input": asJSON(input)}
}

// picks makes the data-pick checkboxes within an element send all that is picked, as a field of an event.
func picks(event, field, mode string, picked []string) templ.Attributes {
	return templ.Attributes{"data-picks": asJSON(append([]string{}, picked...)), "data-event": event, "data-field": field, "data-single": mode == wire.SelectSingle}
}

func pickable(mode string) bool { return mode == wire.SelectSingle || mode == wire.SelectMulti }

// asJSON is for values that came from JSON.
func asJSON(value any) string {
	encoded, _ := json.Marshal(value)
	return string(encoded)
}

func digestsOf(w wire.WidgetInstance) string {
	digests := map[string]string{}
	for _, binding := range w.Actions {
		digests[binding.ActionBindingID] = binding.BindingDigest
	}
	return asJSON(digests)
}

func titleOf(w wire.WidgetInstance) string {
	var props struct{ Title string }
	_ = json.Unmarshal(w.Props, &props) // Then it has none.
	return props.Title
}

func instanceOf(timeline wire.Timeline, id string) (w wire.WidgetInstance) {
	if i := slices.IndexFunc(timeline.Instances, func(w wire.WidgetInstance) bool { return w.InstanceID == id }); i >= 0 {
		return timeline.Instances[i]
	}
	return w
}

// hasAsset reports whether static/widgets has such a file.
func hasAsset(name string) bool {
	files, _ := Static()
	_, found := files["widgets/"+name]
	return found
}

// tabStop puts one element of a group in the order of the Tab key.
func tabStop(stop bool) string {
	if stop {
		return "0"
	}
	return "-1"
}

// numeral writes a number in the reader's way. It works on the digits, so that it loses
// none, and leaves four of them together, as in a year.
func numeral(ctx context.Context, digits string) string {
	unsigned := strings.TrimPrefix(digits, "-")
	whole, fraction, hasFraction := strings.Cut(unsigned, ".")
	if whole == "" || strings.Trim(whole+fraction, "0123456789") != "" {
		return wire.Reveal(digits)
	}
	group, point := ".", ","
	if locale.From(ctx).Tag == "en" {
		group, point = point, group
	}
	if len(whole) > 4 || hasFraction {
		for at := len(whole) - 3; at > 0; at -= 3 {
			whole = whole[:at] + group + whole[at:]
		}
	}
	if hasFraction {
		whole += point + fraction
	}
	return digits[:len(digits)-len(unsigned)] + whole
}

// amount is numeral for a computed value, without the noise in its last digits.
func amount(ctx context.Context, value float64) string {
	value, _ = strconv.ParseFloat(strconv.FormatFloat(value, 'g', 12, 64), 64)
	if digits := strconv.FormatFloat(value, 'f', -1, 64); len(digits) <= 20 {
		return numeral(ctx, digits)
	}
	return strconv.FormatFloat(value, 'g', 4, 64)
}

func withUnit(value, unit string) string {
	if unit == "" || unit == "%" {
		return value + unit
	}
	return value + " " + wire.Reveal(unit)
}

// widgetIcons are strokes on a grid of 24, as icons are.
var widgetIcons = map[string]string{
	"branch":   "M7 4v16M7 14c0-4 10-1 10-7M15 5a2 2 0 1 0 4 0 2 2 0 0 0-4 0",
	"document": icons["file"],
	"group":    icons["people"],
	"person":   "M15.5 8a3.5 3.5 0 1 1-7 0 3.5 3.5 0 0 1 7 0M5 20a7 6 0 0 1 14 0",
	"project":  "M4 8h16v11H4zM9 8V5h6v3M4 13h16",
	"task":     "M5 5h14v14H5zM8.5 12l2.5 2.5 4.5-5",
	"pin":      "M9 4h6l-.5 6 3 4h-11l3-4zM12 14v6",
	"grip":     "M9 6v.1M15 6v.1M9 12v.1M15 12v.1M9 18v.1M15 18v.1",
	"minus":    "M5 12h14",
	"fit":      "M4 9V4h5M15 4h5v5M20 15v5h-5M9 20H4v-5",
	"back":     "m15 6-6 6 6 6",
	"neutral":  "M8 12h8",
	"info":     "M12 11v6M12 7v.1",
	"success":  icons["check"],
	"warning":  "M12 6v8M12 18v.1",
	"danger":   icons["close"],
	"done":     icons["check"],
	"failed":   icons["close"],
	"skipped":  "M8 12h8",
	"current":  "M15 12a3 3 0 1 1-6 0 3 3 0 0 1 6 0",
}

func percentage(ctx context.Context, share float64) string {
	return numeral(ctx, strings.TrimSuffix(strconv.FormatFloat(share*100, 'f', 1, 64), ".0")) + "%"
}
