package widget

import (
	"context"
	"fmt"
	"maps"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"

	"clark/db"
	"clark/server/feature/widget/internal/geo"
	"clark/server/wire"
)

const (
	mapName         = "map"
	maxMapPositions = 5000
)

func geoMap() kind {
	return define(definition[wire.MapProps, wire.MapState, wire.MapData]{
		about: about{name: mapName, family: familyStructure, use: "places, routes and areas on a map", sample: `{
			"title": "Tea route", "features": [
				{"id": "hanoi", "label": "Hà Nội", "description": "Packing", "geometry": {"type": "Point", "coordinates": [105.85, 21.03]}},
				{"id": "manila", "label": "Manila", "geometry": {"type": "Point", "coordinates": [120.98, 14.6]}},
				{"id": "sea", "label": "By sea", "geometry": {"type": "LineString", "coordinates": [[106.7, 20.8], [108, 17.6], [114, 15.5], [120.98, 14.6]]}},
				{"id": "hills", "label": "Highlands", "geometry": {"type": "Polygon", "coordinates": [[[107.4, 11.4], [108.7, 11.6], [108.6, 14.4], [107.6, 14.6], [107.4, 11.4]]]}}]}`},
		screen: func(props map[string]any) error { return refuseLinks("props", props, 0) },
		check:  checkMap,
		restore: func(m *wire.Map) {
			if !featureIDs(m.Props)[m.State.SelectedID] {
				m.State.SelectedID = ""
			}
		},
		events: []event[wire.Map]{
			on("map.select", func(m *wire.Map, in wire.Selection) error {
				return selectOne(&m.State.Selection, in, featureIDs(m.Props))
			}),
			on("map.view", func(m *wire.Map, in wire.MapView) error {
				m.State.MapView = &in
				return checkMapView("input", &in)
			}),
		},
		derive:  deriveMap,
		text:    mapText,
		summary: mapSummary,
	})
}

func featureIDs(props wire.MapProps) idSet {
	return idsOf(props.Features, func(f wire.MapFeature) string { return f.ID })
}

var (
	linkingKey = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(?i)url|uri|href|src|link|tile|endpoint|origin`) })
	// "Data: 3 May" is prose, so only what goes on without a space counts as a link.
	linkingText = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(?i)\w://|^\s*(//|javascript:|(data|blob):\S)`) })
)

// refuseLinks keeps props from naming a host. It leaves what is nested too deeply to the schema.
func refuseLinks(path string, value any, depth int) error {
	const why = "a map holds no links, and only the person's tile policy names a host"
	if depth > maxNesting {
		return nil
	}
	switch value := value.(type) {
	case string:
		if linkingText().MatchString(value) {
			return refuse("%s holds a URL: %s", path, why)
		}
	case []any:
		for i, item := range value {
			if err := refuseLinks(path+"["+strconv.Itoa(i)+"]", item, depth+1); err != nil {
				return err
			}
		}
	case map[string]any:
		for _, key := range slices.Sorted(maps.Keys(value)) {
			if linkingKey().MatchString(key) {
				return refuse("%s has the field %s: %s", path, quoted(key), why)
			}
			if err := refuseLinks(wire.Cut(path+"."+wire.Reveal(key), 120), value[key], depth+1); err != nil {
				return err
			}
		}
	}
	return nil
}

func checkMap(_ context.Context, _ *holdings, props *wire.MapProps) error {
	if _, err := shapesOf(*props); err != nil {
		return err
	}
	if err := checkMapView("props.view", props.View); err != nil {
		return err
	}
	return distinct(db.Map(props.Features, func(f wire.MapFeature) string { return f.ID }))
}

func checkMapView(path string, view *wire.MapView) error {
	if view == nil {
		return nil
	}
	if err := geo.CheckCenter(view.Center); err != nil {
		return refuse("%s.center %v", path, err)
	}
	return nil
}

func shapesOf(props wire.MapProps) (shapes []geo.Shape, _ error) {
	positions := 0
	for i, feature := range props.Features {
		shape, err := geo.Parse(feature.Geometry)
		if err != nil {
			return nil, refuse("props.features[%d].geometry.%v", i, err)
		}
		shapes, positions = append(shapes, shape), positions+shape.Positions()
	}
	if positions > maxMapPositions {
		return nil, refuse("the map has %d positions, and the limit is %d", positions, maxMapPositions)
	}
	return shapes, nil
}

func deriveMap(_ context.Context, _ *holdings, m *wire.Map, _ narrowing) error {
	if m.Data.Shapes != nil { // No event changes them.
		return nil
	}
	shapes, err := shapesOf(m.Props)
	m.Data = wire.MapData{Home: geo.Fit(shapes...), Shapes: append([]wire.MapShape{}, db.Map(shapes, geo.Shape.Draw)...)}
	if m.Props.View != nil {
		m.Data.Home = *m.Props.View
	}
	return err
}

func mapText(m *wire.Map) string {
	if len(m.Props.Features) == 0 {
		return "The map has no features."
	}
	lines := make([]string, len(m.Props.Features))
	for i, feature := range m.Props.Features {
		lines[i] = "- " + joined(". ", feature.Label+": "+whereabouts(m, i), feature.Description)
	}
	return strings.Join(lines, "\n")
}

func mapSummary(m *wire.Map) string {
	counts, selected := map[string]int{}, ""
	for i, feature := range m.Props.Features {
		if counts[feature.Geometry.Type]++; feature.ID == m.State.SelectedID {
			selected = feature.Label + " " + bracketed(feature.ID) + ", " + whereabouts(m, i)
		}
	}
	view := wire.ViewOfMap(*m)
	southWest, northEast := geo.Bounds(view)
	return joined(" ",
		fmt.Sprintf("Features: %d (points %d, lines %d, areas %d).",
			len(m.Props.Features), counts[wire.GeometryPoint], counts[wire.GeometryLine], counts[wire.GeometryPolygon]),
		fmt.Sprintf("In view at zoom %d: from %s in the south-west to %s in the north-east.", view.Zoom, compass(southWest), compass(northEast)),
		labelled("Selected", selected))
}

func whereabouts(m *wire.Map, feature int) string {
	landmarks := strings.Join(db.Map(m.Data.Shapes[feature].Landmarks, compass), " to ")
	switch m.Props.Features[feature].Geometry.Type {
	case wire.GeometryLine:
		return "line from " + landmarks
	case wire.GeometryPolygon:
		return "area around " + landmarks
	}
	return "point at " + landmarks
}

// compass words a position so that its order cannot be mistaken.
func compass(position wire.Position) string {
	half := func(degrees float64, positive, negative string) string {
		if degrees < 0 {
			positive = negative
		}
		return strconv.FormatFloat(math.Round(math.Abs(degrees)*1e5)/1e5, 'f', -1, 64) + "° " + positive
	}
	return half(position[1], "N", "S") + ", " + half(position[0], "E", "W")
}

// tilesNote says what a widget's maps are drawn over, which changes without the widget.
func (s *Service) tilesNote(ctx context.Context, userID string, w instance) (string, error) {
	if !w.showsMap() {
		return "", nil
	}
	tiles, err := s.config.Tiles(ctx, userID)
	if tiles.Provider == nil {
		return "\nMap tiles: none, only the offline basemap (" + tiles.Offline + ").", err
	}
	return "\nMap tiles: from " + tiles.Provider.Origin + ".", err
}

func (w instance) showsMap() bool {
	if w.row.Kind != "overview" {
		return w.row.Kind == mapName
	}
	composed, err := wire.DecodeView[wire.OverviewProps, wire.None, wire.None](wire.RawView{Props: w.Props})
	return err == nil && slices.ContainsFunc(widgetNodes(&composed.Props), func(node *wire.LayoutNode) bool { return node.Widget == mapName })
}
