package widget

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"

	"clark/server/wire"
)

func narrowingOf(o *wire.Overview, node *wire.LayoutNode) (narrow narrowing) {
	for _, feed := range node.Feed {
		if feed.Op == feedPeriod {
			narrow.filters = append(narrow.filters, periodOf(o, feed))
		} else {
			narrow.add(feed, o.State.Values[feed.Key])
		}
	}
	return narrow
}

// dispatch gives a part its event, and then takes the steps that are wired to that.
func (c composer) dispatch(ctx context.Context, h *holdings, o *wire.Overview, in wire.PartEvent) (result effect, err error) {
	node := c.partFor(o, in)
	if node == nil {
		return effect{}, refuse("the view has no such part with the event %s", quoted(in.Event))
	}
	payload, err := decodeObject("payload", in.Payload)
	if err != nil {
		return effect{}, err
	}
	err = c.edit(o, node, func(k kind, part *wire.RawView) (err error) {
		if result, err = k.apply(ctx, h, part, in.Event, payload); result.heavy {
			part.Data = nil
		}
		return err
	})
	if err != nil {
		return effect{}, err
	}
	before := maps.Clone(o.State.Values)
	for _, reaction := range node.On {
		if reaction.Event != in.Event {
			continue
		}
		for _, step := range reaction.Steps {
			if err := takeStep(o.Props.State, o.State.Values, payload, step); err != nil {
				return effect{}, within("the key "+step.Key, err)
			}
		}
	}
	changed := func(key string) bool { return !slices.Equal(texts(before[key]), texts(o.State.Values[key])) }
	c.mirror(ctx, h, o, node, changed)
	c.restartFed(ctx, h, o, changed)

	inputs := maps.Clone(o.State.Values)
	maps.Copy(inputs, result.inputs)
	if result.part, result.inputs = node.ID, inputs; beginsRun(result.action) && result.action.Kind == wire.BoundAgent && len(o.State.Values) > 0 {
		result.says += "\n" + string(encode(o.State.Values))
	}
	return result, nil
}

// partFor prefers, when no part is named, one that is wired to the event.
func (c composer) partFor(o *wire.Overview, in wire.PartEvent) *wire.LayoutNode {
	nodes := slices.DeleteFunc(widgetNodes(&o.Props), func(node *wire.LayoutNode) bool {
		k, err := c.parts.find(node.Widget)
		return err != nil || cmp.Or(in.Part, node.ID) != node.ID || k.eventSchemas()[in.Event].root == nil
	})
	wired := first(nodes, func(node *wire.LayoutNode) bool {
		return slices.ContainsFunc(node.On, func(r wire.Reaction) bool { return r.Event == in.Event })
	})
	return cmp.Or(append([]*wire.LayoutNode{wired}, nodes...)...)
}

// mirror makes the parts that write a changed key show its value, as if each had had its
// own event. Their steps are not taken, so nothing can go round in a circle.
func (c composer) mirror(ctx context.Context, h *holdings, o *wire.Overview, source *wire.LayoutNode, changed func(key string) bool) {
	for _, node := range widgetNodes(&o.Props) {
		for _, reaction := range node.On {
			for _, step := range reaction.Steps {
				if node == source || step.Op != opSelectField || !changed(step.Key) {
					continue
				}
				// A part that cannot show the value stays as it is.
				_ = c.edit(o, node, func(k kind, part *wire.RawView) error {
					result, err := k.apply(ctx, h, part, reaction.Event, map[string]any{step.Field: o.State.Values[step.Key]})
					if result.action != nil {
						return errors.ErrUnsupported
					}
					part.Data = nil
					return err
				})
			}
		}
	}
}

// restartFed has the parts that a changed key feeds derived again, from their first page if they have pages.
func (c composer) restartFed(ctx context.Context, h *holdings, o *wire.Overview, changed func(key string) bool) {
	for _, node := range widgetNodes(&o.Props) {
		if slices.ContainsFunc(node.Feed, func(feed wire.Feed) bool { return changed(feed.Key) }) {
			_ = c.edit(o, node, func(k kind, part *wire.RawView) error {
				_, err := k.apply(ctx, h, part, node.Widget+".page", map[string]any{"page": 0.0})
				return err
			})
			o.Data[node.ID] = nil
		}
	}
}
