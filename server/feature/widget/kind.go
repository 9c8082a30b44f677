package widget

import (
	"context"
	"encoding/json"
	"slices"
	"strings"

	"clark/server/wire"
)

// The families of the Widget Library.
const (
	familyData      = "data"
	familyChart     = "chart"
	familyStructure = "structure"
	familyContent   = "content"
	familyControl   = "control"
	familyLayout    = "layout"
)

// about is what the library and a model are told of a kind of widget.
type about struct {
	name, family string
	use          string // A few words, for the model's menu.
	sample       string // Props, in JSON.
	experimental bool
}

// definition is the contract that a kind of widget fills. Only about and text are required.
type definition[P, S, D any] struct {
	about
	// tidy expands shorthand before the props meet their schema.
	tidy func(props map[string]any)
	// screen refuses before the schema does, where it has a better reason to give.
	screen func(props map[string]any) error
	// check refuses what the schema cannot, and fills in defaults and the host's own props.
	// It runs outside any transaction.
	check func(context.Context, *holdings, *P) error
	// restore makes the state fit new props: it is zero, or was saved for earlier ones.
	restore func(*wire.View[P, S, D])
	events  []event[wire.View[P, S, D]]
	// derive sets the data after each change but a light one. The data is stored, so a read costs nothing more.
	derive func(context.Context, *holdings, *wire.View[P, S, D], narrowing) error
	// takes refuses a feed that derive would not follow. Without it, none is taken.
	takes func(context.Context, *holdings, *P, wire.Feed) error
	// conclude follows the run of a bound action. It may be told the same more than once.
	conclude func(*wire.View[P, S, D], wire.WidgetRun)
	// text is the text alternative: what the widget shows.
	text func(*wire.View[P, S, D]) string
	// summary tells a model briefly how it stands. The default is the text.
	summary func(*wire.View[P, S, D]) string
}

// event is something that can happen to a widget whose view is V.
type event[V any] struct {
	name  string
	input schema
	// light events may be saved by a light write. They must not change the data.
	light  bool
	reduce func(ctx context.Context, h *holdings, view *V, input map[string]any) (effect, error)
	// bound reports that the event may begin a run. It is nil if it never does.
	bound func(*V) bool
}

// effect is what an event asks for beyond its new state.
type effect struct {
	heavy  bool // A light write will not do.
	action *wire.BoundAction
	part   string         // Of a composed view.
	says   string         // What the person did, for the conversation.
	inputs map[string]any // Of the action.
}

// on defines an event by its reducer, which refuses or changes the state.
func on[V, In any](name string, reduce func(*V, In) error) event[V] {
	return onFully(name, func(_ context.Context, _ *holdings, view *V, in In) (effect, error) {
		return effect{}, reduce(view, in)
	})
}

// onFully is on for a reducer that looks something up, or has an effect.
func onFully[V, In any](name string, reduce func(context.Context, *holdings, *V, In) (effect, error)) event[V] {
	input := schemaOf[In]()
	return event[V]{name: name, input: input, reduce: func(ctx context.Context, h *holdings, view *V, loose map[string]any) (effect, error) {
		var in In
		if err := input.read("input", loose, &in); err != nil {
			return effect{}, err
		}
		return reduce(ctx, h, view, in)
	}}
}

func (e event[V]) lightly() event[V] {
	e.light = true
	return e
}

func (e event[V]) boundIf(bound func(*V) bool) event[V] {
	e.bound = bound
	return e
}

// kind is a definition of any types. Its methods take and give JSON.
type kind interface {
	describe() about
	propsSchema() schema
	eventSchemas() map[string]schema
	isLight(event string) bool
	accept(ctx context.Context, h *holdings, props map[string]any) (json.RawMessage, error)
	acceptFeed(context.Context, *holdings, json.RawMessage, wire.Feed) error
	renew(*wire.RawView) error
	refresh(context.Context, *holdings, *wire.RawView, narrowing) error
	apply(ctx context.Context, h *holdings, view *wire.RawView, event string, input map[string]any) (effect, error)
	follow(*wire.RawView, wire.WidgetRun) error
	bindings(wire.RawView) ([]wire.WidgetBinding, error)
	words(wire.RawView) (text, summary string, err error)
}

type defined[P, S, D any] struct {
	definition[P, S, D]
	props schema
}

func define[P, S, D any](d definition[P, S, D]) kind { return &defined[P, S, D]{d, schemaOf[P]()} }

func (d *defined[P, S, D]) describe() about     { return d.about }
func (d *defined[P, S, D]) propsSchema() schema { return d.props }

func (d *defined[P, S, D]) eventSchemas() map[string]schema {
	schemas := map[string]schema{}
	for _, e := range d.events {
		schemas[e.name] = e.input
	}
	return schemas
}

func (d *defined[P, S, D]) isLight(name string) bool {
	return first(d.events, func(e event[wire.View[P, S, D]]) bool { return e.name == name }).light
}

func (d *defined[P, S, D]) accept(ctx context.Context, h *holdings, loose map[string]any) (json.RawMessage, error) {
	if d.tidy != nil {
		d.tidy(loose)
	}
	if d.screen != nil {
		if err := d.screen(loose); err != nil {
			return nil, err
		}
	}
	var props P
	err := d.props.read("props", loose, &props)
	if err == nil && d.check != nil {
		err = d.check(ctx, h, &props)
	}
	return encode(props), err
}

func (d *defined[P, S, D]) acceptFeed(ctx context.Context, h *holdings, props json.RawMessage, feed wire.Feed) error {
	if d.takes == nil {
		return refuse("a %s takes no feed", d.name)
	}
	return d.edit(&wire.RawView{Props: props}, func(view *wire.View[P, S, D]) error { return d.takes(ctx, h, &view.Props, feed) })
}

// edit keeps what change does to the state and the data, unless it fails.
func (d *defined[P, S, D]) edit(raw *wire.RawView, change func(*wire.View[P, S, D]) error) error {
	view, err := wire.DecodeView[P, S, D](*raw)
	if err == nil {
		err = change(&view)
	}
	if err == nil {
		raw.State, raw.Data = encode(view.State), encode(view.Data)
	}
	return err
}

func (d *defined[P, S, D]) renew(raw *wire.RawView) error {
	raw.Data = nil
	return d.edit(raw, func(view *wire.View[P, S, D]) error {
		if d.restore != nil {
			d.restore(view)
		}
		return nil
	})
}

func (d *defined[P, S, D]) refresh(ctx context.Context, h *holdings, raw *wire.RawView, narrow narrowing) error {
	if d.derive == nil {
		return nil
	}
	return d.edit(raw, func(view *wire.View[P, S, D]) error { return d.derive(ctx, h, view, narrow) })
}

func (d *defined[P, S, D]) apply(ctx context.Context, h *holdings, raw *wire.RawView, name string, input map[string]any) (result effect, err error) {
	i := slices.IndexFunc(d.events, func(e event[wire.View[P, S, D]]) bool { return e.name == name })
	if i < 0 {
		return effect{}, refuse("a %s has no event %s", d.name, quoted(name))
	}
	err = d.edit(raw, func(view *wire.View[P, S, D]) (err error) {
		result, err = d.events[i].reduce(ctx, h, view, input)
		return err
	})
	result.heavy = result.heavy || !d.events[i].light
	return result, err
}

func (d *defined[P, S, D]) follow(raw *wire.RawView, run wire.WidgetRun) error {
	if d.conclude == nil {
		return nil
	}
	return d.edit(raw, func(view *wire.View[P, S, D]) error {
		d.conclude(view, run)
		return nil
	})
}

func (d *defined[P, S, D]) bindings(raw wire.RawView) ([]wire.WidgetBinding, error) {
	bindings := make([]wire.WidgetBinding, len(d.events))
	for i, e := range d.events {
		bindings[i] = wire.WidgetBinding{ActionBindingID: e.name, Label: e.name, EffectCategory: wire.CategoryRead, ViewOperation: e.name, Available: true}
		if e.bound == nil {
			continue
		}
		view, err := wire.DecodeView[P, S, D](wire.RawView{Props: raw.Props})
		if err != nil {
			return nil, err
		}
		if e.bound(&view) {
			bindings[i].EffectCategory, bindings[i].ViewOperation = wire.CategoryExternalWrite, ""
		}
	}
	return bindings, nil
}

func (d *defined[P, S, D]) words(raw wire.RawView) (text, summary string, _ error) {
	view, err := wire.DecodeView[P, S, D](raw)
	if err != nil {
		return "", "", err
	}
	var titled struct{ Title string }
	_ = json.Unmarshal(raw.Props, &titled) // They have just been read.
	text = d.text(&view)
	if summary = text; d.summary != nil {
		summary = d.summary(&view)
	}
	entitle := func(body string) string { return strings.TrimSpace(titled.Title + "\n" + wire.Reveal(body)) }
	return entitle(text), entitle(summary), nil
}
