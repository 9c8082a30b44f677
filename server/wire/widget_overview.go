package wire

import (
	"encoding/json"
	"iter"
)

// Overview is a composed view. Its data is that of each part, by id.
type Overview = View[OverviewProps, OverviewState, map[string]json.RawMessage]

// OverviewProps lay widgets out, and wire them together through keys of state.
type OverviewProps struct {
	Title  string              `json:"title,omitempty" maxLength:"200"`
	Layout LayoutNode          `json:"layout" doc:"At most 40 nodes, 5 deep, with 24 entries of on and 24 of feed in all."`
	State  map[string]StateKey `json:"state,omitempty" maxProperties:"16"`
}

// StateKey declares a value that parts share.
type StateKey struct {
	Type    string `json:"type" enum:"string,number,boolean,string-list"`
	Initial any    `json:"initial,omitempty" doc:"A string has at most 200 characters, and a list 50 strings."`
}

// The kinds of layout node that differ from a plain container.
const (
	NodeWidget      = "widget"
	NodeDivider     = "divider"
	NodeGrid        = "grid"
	NodeTabs        = "tabs"
	NodeSplit       = "split"
	NodeCollapsible = "collapsible"
)

// LayoutNode is a container, a divider or a widget.
type LayoutNode struct {
	ID       string       `json:"id,omitempty" readOnly:"true"`
	Kind     string       `json:"kind" enum:"stack,row,grid,card,tabs,split,collapsible,divider,widget"`
	Label    string       `json:"label,omitempty" maxLength:"120" doc:"A collapsible needs one, and so does each child of tabs."`
	Children []LayoutNode `json:"children,omitempty" maxItems:"12" doc:"2 to 8 for tabs, and 2 for split."`
	Columns  int          `json:"columns,omitempty" minimum:"1" maximum:"4" doc:"Of a grid."`
	Open     bool         `json:"open,omitempty" doc:"Of a collapsible."`

	Widget string          `json:"widget,omitempty" maxLength:"64" doc:"The name of any other widget."`
	Props  json.RawMessage `json:"props,omitempty"`
	On     []Reaction      `json:"on,omitempty" maxItems:"24"`
	Feed   []Feed          `json:"feed,omitempty" maxItems:"24"`
}

// All yields the node and those beneath it, in reading order.
func (n *LayoutNode) All() iter.Seq[*LayoutNode] {
	return func(yield func(*LayoutNode) bool) { n.walk(yield) }
}

func (n *LayoutNode) walk(yield func(*LayoutNode) bool) bool {
	more := yield(n)
	for i := 0; more && i < len(n.Children); i++ {
		more = n.Children[i].walk(yield)
	}
	return more
}

// Reaction changes the shared state when a part has an event.
type Reaction struct {
	Event string      `json:"event" maxLength:"64" doc:"Such as query.change{query}, choice.change{value}, input.change{value}, selection.change{selected}, row.select{rowIds}, date.select{date}, timeline.select{selectedId} or action.press."`
	Steps []StateStep `json:"steps" minItems:"1" maxItems:"8"`
}

// StateStep gives one key a new value.
type StateStep struct {
	Op       string         `json:"op" enum:"set,toggle,copy,append,remove,select-field,count,take,map-field" doc:"set: to value. toggle: a boolean, or field in a list. copy: the key from. append, remove: field, in a list. select-field: to field. count: the length of field. take: the first count of field. map-field: map[field], else fallback."`
	Key      string         `json:"key" maxLength:"64"`
	Value    any            `json:"value,omitempty"`
	Field    string         `json:"field,omitempty" maxLength:"64" doc:"Of the event."`
	From     string         `json:"from,omitempty" maxLength:"64"`
	Count    int            `json:"count,omitempty" minimum:"1" maximum:"50"`
	Map      map[string]any `json:"map,omitempty" maxProperties:"50"`
	Fallback any            `json:"fallback,omitempty"`
}

// Feed narrows what a part shows by a key of the shared state. An empty value narrows nothing.
type Feed struct {
	Op    string `json:"op" enum:"query,filter-equals,filter-period" doc:"query searches a table or a list. filter-period keeps the rows of a table or a chart that are in the period of the filter that writes the key."`
	Key   string `json:"key" maxLength:"64"`
	Field string `json:"field,omitempty" maxLength:"200" doc:"For filter-equals: a column of a table or a chart, a list's title, subtitle or meta, or for a chart, series. For filter-period: a column of dates."`
}

// OverviewState is the shared values, and the state of each part by its id.
type OverviewState struct {
	Values map[string]any             `json:"values"`
	Parts  map[string]json.RawMessage `json:"parts"`
	Tabs   map[string]int             `json:"tabs"`
	Open   map[string]bool            `json:"open"`
}

// PartEvent is the event state.event: one that happened in a part.
type PartEvent struct {
	Part    string          `json:"part,omitempty" maxLength:"100" doc:"A node's id. The default is the first that takes the event."`
	Event   string          `json:"event" maxLength:"64"`
	Payload json.RawMessage `json:"payload,omitempty"`
}

// PartOf returns the view of one of a composed view's widgets.
func PartOf(whole *Overview, node *LayoutNode) RawView {
	return RawView{Props: node.Props, State: whole.State.Parts[node.ID], Data: whole.Data[node.ID]}
}
