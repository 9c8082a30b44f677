package widget

import (
	"encoding/json"
	"strings"
	"testing"

	"clark/server/wire"
)

func mapOf(kind, coordinates string) string {
	return `{"features": [{"id": "a", "label": "A", "geometry": {"type": "` + kind + `", "coordinates": ` + coordinates + `}}]}`
}

func TestMapsAreRefusedWithTheReason(t *testing.T) {
	t.Parallel()
	const origin, ring = `"geometry": {"type": "Point", "coordinates": [0, 0]}`, `[[0, 0], [1, 0], [1, 1], [0, 0]]`
	with := func(fields string) string { return `{"features": [{` + fields + `, ` + origin + `}]}` }
	text := func(length int) string { return `"` + strings.Repeat("x", length) + `"` }
	for _, c := range []struct{ props, want string }{
		{`{"features": []}`, ""},
		{`{}`, "props.features is missing"},
		{`{"features": [` + many(200, `{"id": "p#", "label": "P", `+origin+`}`) + `]}`, ""},
		{`{"features": [` + many(201, `{"id": "p#", "label": "P", `+origin+`}`) + `]}`, "201 items, and the limit is 200"},
		{`{"features": [` + many(2, `{"id": "p", "label": "P#", `+origin+`}`) + `]}`, `"p" is used twice`},
		{mapOf("LineString", `[`+many(5000, `[105.123456789012345, -21.123456789012345]`)+`]`), ""},
		{mapOf("LineString", `[`+many(5001, `[0, 0]`)+`]`), "5001 positions, and the limit is 5000"},
		{mapOf("LineString", `[[0, 0]]`), "at least 2 positions"},
		{mapOf("LineString", `[[0, 0], [0, "1"]]`), "props.features[0].geometry.coordinates[1] must be two numbers"},
		{mapOf("Point", `[-180, 90]`), ""},
		{mapOf("Point", `[180.5, 0]`), "longitude 180.5"},
		{mapOf("Point", `[21.03, 105.85]`), "the order is [longitude, latitude]"},
		{mapOf("Point", `[1, 2, 3]`), "must be two numbers"},
		{mapOf("Point", `null`), "coordinates is missing"},
		{mapOf("Point", strings.Repeat("[", 900)+strings.Repeat("]", 900)), "nested too deeply"},
		{mapOf("MultiPoint", `[[0, 0]]`), `must be one of ["Point","LineString","Polygon"]`},
		{mapOf("Polygon", `[`+many(16, ring)+`]`), ""},
		{mapOf("Polygon", `[`+many(17, ring)+`]`), "16 holes, and the limit is 15"},
		{mapOf("Polygon", `[]`), "a list of rings"},
		{mapOf("Polygon", `[[[0, 0], [1, 1], [0, 0]]]`), "at least 4 positions"},
		{mapOf("Polygon", `[`+ring+`, [[0, 0], [1, 0], [1, 1], [0, 1]]]`), "coordinates[1] is not closed"},
		{mapOf("Polygon", `[[`+many(2, `[0, 0], [120, 0], [-120, 0]`)+`, [0, 0]]]`), "more than once round"},
		{with(`"id": ` + text(120) + `, "label": ` + text(120) + `, "description": ` + text(300)), ""},
		{with(`"id": ` + text(121) + `, "label": "A"`), "id has 121 characters"},
		{with(`"id": "a", "label": ` + text(121)), "label has 121 characters"},
		{with(`"id": "a", "label": "A", "description": ` + text(301)), "description has 301 characters"},
		{`{"features": [], "title": ` + text(201) + `}`, "title has 201 characters"},
		{with(`"id": "a", "label": "A\u202e"`), "hidden character U+202E"},
		{with(`"id": "a", "label": "Data: 3 de maio", "description": "Open 9//5"`), ""},
		{with(`"id": "a", "label": "A", "description": "See HTTPS://example.com"`), "description holds a URL"},
		{with(`"id": "a", "label": "//example.com"`), "label holds a URL"},
		{with(`"id": "data:,a", "label": "A"`), "id holds a URL"},
		{with(`"id": "a", "label": " JavaScript:go()"`), "holds a URL"},
		{with(`"id": "a", "label": "blob:a"`), "holds a URL"},
		{with(`"id": "a", "label": "A", "iconHref": "a"`), `"iconHref": a map holds no links`},
		{`{"features": [], "tileServer": "a"}`, `"tileServer": a map holds no links`},
		{`{"features": [], "live": true}`, `unknown field "live"`},
		{`{"features": [], "view": {"center": [180, -85.05112878], "zoom": 0}}`, ""},
		{`{"features": [], "view": {"center": [0, 86], "zoom": 1}}`, "props.view.center has the latitude 86"},
		{`{"features": [], "view": {"center": [0], "zoom": 1}}`, "needs at least 2"},
		{`{"features": [], "view": {"center": [0, 0], "zoom": 19}}`, "at most 18"},
		{`{"features": [], "view": {"center": [0, 0], "zoom": 1.5}}`, "a whole number"},
	} {
		_, err := try(t, "map", c.props)
		if c.want == "" && err != nil || c.want != "" && (wire.CodeOf(err) != wire.CodeInvalidInput || !strings.Contains(err.Error(), c.want)) {
			t.Errorf("%.200s = %v, want %q", c.props, err, c.want)
		}
	}
}

func TestAMapKeepsItsSelectionAndView(t *testing.T) {
	t.Parallel()
	w := show(t, "map", geoMap().describe().sample).
		says("- Hà Nội: point at 21.03° N, 105.85° E. Packing").
		says("- By sea: line from 20.8° N, 106.7° E to 14.6° N, 120.98° E").
		says("Features: 4 (points 2, lines 1, areas 1). In view at zoom 5:")
	w.refuses("map.select", `{"selectedId": "gone"}`, "nothing with the id")
	w.refuses("map.view", `{"center": [0, 89], "zoom": 3}`, "input.center has the latitude 89")
	w.refuses("map.view", `{"center": [0, 0], "zoom": -1}`, "at least 0")
	w.send("map.select", `{"selectedId": "manila"}`).says("Selected: Manila (id manila), point at 14.6° N, 120.98° E.")
	w.send("map.view", `{"center": [180, 0], "zoom": 3}`).says("123.75° E in the south-west").says("123.75° W in the north-east")
	if want := `{"selectedId":"manila","center":[180,0],"zoom":3}`; string(w.State) != want {
		t.Errorf("the state is %s, want %s", w.State, want)
	}

	var other map[string]any
	_ = json.Unmarshal([]byte(mapOf("Point", `[1, 2]`)), &other)
	if renewed, err := prepare(t.Context(), w.h, w.kind, other, w.State); err != nil || string(renewed.State) != `{"center":[180,0],"zoom":3}` {
		t.Errorf("with other features, the state is %s: %v", renewed.State, err)
	}
	if w.send("map.select", `{"selectedId": ""}`); strings.Contains(string(w.State), "selectedId") {
		t.Errorf("a cleared selection leaves %s", w.State)
	}
	show(t, "map", `{"features": [], "view": {"center": [0, 0], "zoom": 7}}`).says("at zoom 7")
}

func TestOtherPartsFollowAMapsSelection(t *testing.T) {
	t.Parallel()
	show(t, "overview", `{"state": {"place": {"type": "string"}}, "layout": {"kind": "stack", "children": [
		{"kind": "widget", "widget": "map", "props": `+mapOf("Point", `[1, 2]`)+`,
			"on": [{"event": "map.select", "steps": [{"op": "select-field", "key": "place", "field": "selectedId"}]}]},
		{"kind": "widget", "widget": "table", "props": {"datasetRef": "rows"}, "feed": [{"op": "filter-equals", "field": "Place", "key": "place"}]}]}}`,
		`{"Place": "b", "Tea": "black"}`, `{"Place": "a", "Tea": "green"}`).
		says("black").
		send("state.event", `{"event": "map.select", "payload": {"selectedId": "a"}}`).
		says("Selected: A (id a)").says("the 1 that match, out of 2")
}

func BenchmarkTheLargestMap(b *testing.B) {
	props := `{"features": [` + many(200, `{"id": "l#", "label": "L", "geometry": {"type": "LineString", "coordinates": [`+many(25, `[170.#, #]`)+`]}}`) + `]}`
	for b.Loop() {
		show(b, "map", props)
	}
}
