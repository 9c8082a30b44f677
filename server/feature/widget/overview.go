package widget

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"

	"clark/db"
	"clark/server/wire"
)

const (
	overviewName = "overview"

	maxLayoutNodes = 40
	maxLayoutDepth = 5
	maxTabs        = 8
	maxWires       = 24 // Of on, and of feed.
	maxDatasetsOf  = 8  // One view reads them all for an event.
)

// partsData is null for a part that has to be derived again.
type partsData = map[string]json.RawMessage

type tabSelection struct {
	Part  string `json:"part" maxLength:"100"`
	Index int    `json:"index" minimum:"0"`
}

type sectionToggle struct {
	Part string `json:"part" maxLength:"100"`
	Open bool   `json:"open"`
}

// composer makes one widget of others. A part keeps its own state and events, and
// meets the rest only through the keys of the shared state.
type composer struct{ parts kinds }

func overview(parts kinds) kind {
	c := composer{parts}
	return define(definition[wire.OverviewProps, wire.OverviewState, partsData]{
		about: about{name: overviewName, family: familyLayout, use: "any of the others laid out together, with shared state", sample: `{
			"title": "Orders by region", "state": {"region": {"type": "string", "initial": ""}, "words": {"type": "string", "initial": ""}},
			"layout": {"kind": "stack", "children": [
				{"kind": "split", "children": [
					{"kind": "widget", "widget": "search", "props": {"label": "Find an order"},
						"on": [{"event": "query.change", "steps": [{"op": "select-field", "key": "words", "field": "query"}]}]},
					{"kind": "widget", "widget": "choice",
						"props": {"label": "Region", "kind": "select", "options": [{"value": "North", "label": "North"}, {"value": "South", "label": "South"}]},
						"on": [{"event": "choice.change", "steps": [{"op": "select-field", "key": "region", "field": "value"}]}]}]},
				{"kind": "tabs", "children": [
					{"kind": "widget", "label": "Rows", "widget": "table",
						"props": {"datasetRef": "sample:orders", "columns": ["Order", "City", "Boxes"], "pageSize": 5, "searchable": false},
						"feed": [{"op": "query", "key": "words"}, {"op": "filter-equals", "field": "Region", "key": "region"}]},
					{"kind": "widget", "label": "Chart", "widget": "bar", "props": {"datasetRef": "sample:orders", "series": ["Boxes"]},
						"feed": [{"op": "filter-equals", "field": "Region", "key": "region"}]}]}]}}`},
		check:   c.check,
		restore: c.restore,
		events: []event[wire.Overview]{
			onFully("state.event", c.dispatch).lightly().boundIf(c.bound),
			on("tab.select", func(o *wire.Overview, in tabSelection) error {
				if node := container(&o.Props, wire.NodeTabs, in.Part); node == nil || in.Index >= len(node.Children) {
					return refuse("%s has no tab %d", quoted(in.Part), in.Index)
				}
				o.State.Tabs[in.Part] = in.Index
				return nil
			}),
			on("section.toggle", func(o *wire.Overview, in sectionToggle) error {
				if container(&o.Props, wire.NodeCollapsible, in.Part) == nil {
					return refuse("%s is not a collapsible", quoted(in.Part))
				}
				o.State.Open[in.Part] = in.Open
				return nil
			}),
		},
		derive: c.derive,
		conclude: func(o *wire.Overview, run wire.WidgetRun) {
			if node := container(&o.Props, wire.NodeWidget, run.Part); node != nil {
				_ = c.edit(o, node, func(k kind, part *wire.RawView) error { return k.follow(part, run) }) // Then it stays as it is.
			}
		},
		text: func(o *wire.Overview) string {
			return c.words(o, "\n\n", func(node *wire.LayoutNode, text, _ string) string { return joined("\n", node.Label, text) })
		},
		summary: func(o *wire.Overview) string {
			facts := []string{labelled("Shared state", string(encode(o.State.Values)))}
			for node := range o.Props.Layout.All() {
				if node.Kind == wire.NodeTabs {
					facts = append(facts, labelled("Open tab", node.Children[o.State.Tabs[node.ID]].Label))
				}
			}
			return joined(" ", facts...) + "\n" + c.words(o, "\n", func(node *wire.LayoutNode, _, summary string) string { return node.ID + ": " + shorten(summary, 300) })
		},
	})
}

func widgetNodes(props *wire.OverviewProps) []*wire.LayoutNode {
	return slices.DeleteFunc(slices.Collect(props.Layout.All()), func(n *wire.LayoutNode) bool { return n.Kind != wire.NodeWidget })
}

func container(props *wire.OverviewProps, kind, id string) *wire.LayoutNode {
	return first(slices.Collect(props.Layout.All()), func(n *wire.LayoutNode) bool { return n.Kind == kind && n.ID == id })
}

func (c composer) check(ctx context.Context, h *holdings, props *wire.OverviewProps) error {
	if err := checkLayout(&props.Layout, 1); err != nil {
		return err
	}
	nodes, reactions, feeds := slices.Collect(props.Layout.All()), 0, 0
	for i, node := range nodes {
		node.Widget = wire.WidgetName(node.Widget)
		node.ID = fmt.Sprint(cmp.Or(node.Widget, node.Kind), i)
		reactions, feeds = reactions+len(node.On), feeds+len(node.Feed)
	}
	switch {
	case len(nodes) > maxLayoutNodes:
		return refuse("the layout has %d nodes, and the limit is %d", len(nodes), maxLayoutNodes)
	case reactions > maxWires || feeds > maxWires:
		return refuse("the layout has %d entries of on and %d of feed, and the limit is %d of each", reactions, feeds, maxWires)
	}
	h.composing, h.sharedKeys = true, slices.Sorted(maps.Keys(props.State))
	for _, key := range h.sharedKeys {
		if _, err := convert(props.State[key].Initial, props.State[key].Type); err != nil {
			return within("state."+key+".initial", err)
		}
	}
	for _, node := range widgetNodes(props) {
		if err := c.checkPart(ctx, h, props, node); err != nil {
			return within("the part "+node.ID, err)
		}
		if len(h.datasets) > maxDatasetsOf {
			return refuse("a view draws on at most %d datasets", maxDatasetsOf)
		}
	}
	return nil
}

// within says where a refusal arose.
func within(place string, err error) error {
	if refusal, ok := errors.AsType[*wire.Error](err); ok && refusal.Code == wire.CodeInvalidInput {
		return refuse("in %s, %s", place, refusal.Message)
	}
	return err
}

func checkLayout(node *wire.LayoutNode, depth int) error {
	children, isWidget := len(node.Children), node.Kind == wire.NodeWidget
	switch leaf := isWidget || node.Kind == wire.NodeDivider; {
	case depth > maxLayoutDepth:
		return refuse("the layout is more than %d deep", maxLayoutDepth)
	case leaf && children > 0:
		return refuse("a %s has no children", node.Kind)
	case !leaf && children == 0:
		return refuse("a %s needs children", node.Kind)
	case !isWidget && (node.Widget != "" || node.Props != nil || len(node.On)+len(node.Feed) > 0):
		return refuse("a %s takes no widget, props, on or feed: those are for the kind widget", node.Kind)
	case node.Kind != wire.NodeGrid && node.Columns != 0, node.Kind != wire.NodeCollapsible && node.Open:
		return refuse("columns is only for a grid, and open only for a collapsible")
	case node.Kind == wire.NodeSplit && children != 2:
		return refuse("a split has exactly 2 children, not %d", children)
	case node.Kind == wire.NodeCollapsible && node.Label == "":
		return refuse("a collapsible needs a label")
	case node.Kind == wire.NodeTabs && (children < 2 || children > maxTabs || slices.ContainsFunc(node.Children, func(n wire.LayoutNode) bool { return n.Label == "" })):
		return refuse("tabs has 2 to %d children, each with a label", maxTabs)
	}
	for i := range node.Children {
		if err := checkLayout(&node.Children[i], depth+1); err != nil {
			return err
		}
	}
	return nil
}

func (c composer) checkPart(ctx context.Context, h *holdings, whole *wire.OverviewProps, node *wire.LayoutNode) error {
	k, err := c.parts.find(node.Widget)
	if err != nil {
		return err
	}
	props, err := decodeObject("props", node.Props)
	if err != nil {
		return err
	}
	if node.Props, err = k.accept(ctx, h, props); err != nil {
		return err
	}
	for _, feed := range node.Feed {
		if err := cmp.Or(requireKey(whole.State, feed.Key), k.acceptFeed(ctx, h, node.Props, feed)); err != nil {
			return err
		}
		if feed.Op == feedPeriod && filterOf(whole, feed.Key) == nil {
			return refuse("filter-period needs a filter whose period.change writes the key %s", quoted(feed.Key))
		}
	}
	events := k.eventSchemas()
	for _, reaction := range node.On {
		input, known := events[reaction.Event]
		if !known {
			return refuse("there is no event %s: a %s has %s", quoted(reaction.Event), node.Widget, cmp.Or(joined(", ", slices.Sorted(maps.Keys(events))...), "none"))
		}
		if k.isLight(reaction.Event) {
			return refuse("%s happens too often to be wired", reaction.Event)
		}
		for _, step := range reaction.Steps {
			if err := checkStep(whole.State, input, step); err != nil {
				return err
			}
		}
	}
	return nil
}

// edit keeps what change does to a part, unless it fails.
func (c composer) edit(o *wire.Overview, node *wire.LayoutNode, change func(kind, *wire.RawView) error) error {
	k, err := c.parts.find(node.Widget)
	if err != nil {
		return err
	}
	part := wire.PartOf(o, node)
	if err := change(k, &part); err != nil {
		return err
	}
	o.State.Parts[node.ID], o.Data[node.ID] = part.State, part.Data
	return nil
}

func (c composer) restore(o *wire.Overview) {
	earlier := o.State
	o.State = wire.OverviewState{Values: map[string]any{}, Parts: partsData{}, Tabs: map[string]int{}, Open: map[string]bool{}}
	o.Data = partsData{}
	for key, declared := range o.Props.State {
		value, err := convert(earlier.Values[key], declared.Type)
		if earlier.Values[key] == nil || err != nil {
			value, _ = convert(declared.Initial, declared.Type) // It has been checked.
		}
		o.State.Values[key] = value
	}
	for node := range o.Props.Layout.All() {
		switch node.Kind {
		case wire.NodeTabs:
			o.State.Tabs[node.ID] = min(earlier.Tabs[node.ID], len(node.Children)-1)
		case wire.NodeCollapsible:
			open, known := earlier.Open[node.ID]
			o.State.Open[node.ID] = open || !known && node.Open
		case wire.NodeWidget:
			// A part's id holds its kind, so its state is of the right type.
			o.State.Parts[node.ID] = earlier.Parts[node.ID]
			_ = c.edit(o, node, func(k kind, part *wire.RawView) error { return k.renew(part) })
		}
	}
	clear(o.Data)
}

func (c composer) derive(ctx context.Context, h *holdings, o *wire.Overview, _ narrowing) error {
	if len(o.Data) == 0 { // The props are new.
		c.mirror(ctx, h, o, nil, func(key string) bool { return len(texts(o.State.Values[key])) > 0 })
	}
	for _, node := range widgetNodes(&o.Props) {
		if data := o.Data[node.ID]; data != nil && string(data) != "null" {
			continue // Nothing has touched it, so its dataset need not be read.
		}
		if err := c.edit(o, node, func(k kind, part *wire.RawView) error { return k.refresh(ctx, h, part, narrowingOf(o, node)) }); err != nil {
			return within("the part "+node.ID, err)
		}
	}
	return nil
}

func (c composer) bound(o *wire.Overview) bool {
	return slices.ContainsFunc(widgetNodes(&o.Props), func(node *wire.LayoutNode) bool {
		k, err := c.parts.find(node.Widget)
		if err != nil {
			return false
		}
		bindings, _ := k.bindings(wire.RawView{Props: node.Props}) // Props that cannot be read bind nothing.
		return slices.ContainsFunc(bindings, func(b wire.WidgetBinding) bool { return b.ViewOperation == "" })
	})
}

func (c composer) words(o *wire.Overview, separator string, word func(node *wire.LayoutNode, text, summary string) string) string {
	return joined(separator, db.Map(widgetNodes(&o.Props), func(node *wire.LayoutNode) string {
		k, err := c.parts.find(node.Widget)
		if err != nil {
			return ""
		}
		text, summary, _ := k.words(wire.PartOf(o, node)) // A part that cannot be read has none.
		return word(node, text, summary)
	})...)
}
