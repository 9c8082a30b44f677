package geo

import (
	"encoding/json"
	"math"
	"math/rand/v2"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"clark/server/wire"
)

func shape(t *testing.T, kind, coordinates string) Shape {
	t.Helper()
	geometry := wire.Geometry{Type: kind}
	if err := json.Unmarshal([]byte(coordinates), &geometry.Coordinates); err != nil {
		t.Fatal(err)
	}
	parsed, err := Parse(geometry)
	if err != nil {
		t.Fatal(err)
	}
	return parsed
}

var pathStep = regexp.MustCompile(`([M ])([-\d.]+) ([-\d.]+)`)

// measure returns how many degrees of longitude a path's strokes cover in all, and how
// far it gets from its anchor, in worlds.
func measure(path string) (degrees, reach float64) {
	last := 0.0
	for _, step := range pathStep.FindAllStringSubmatch(path, -1) {
		x, _ := strconv.ParseFloat(step[2], 64)
		if x /= wire.MapPathWorld; step[1] == " " {
			degrees += math.Abs(x-last) * 360
		}
		last, reach = x, max(reach, math.Abs(x))
	}
	return math.Round(degrees), reach
}

func TestSegmentsTakeTheShortWayRound(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		kind, coordinates string
		degrees, anchor   float64
	}{
		"eastwards":             {wire.GeometryLine, `[[170, 0], [-150, 0]]`, 40, -170},
		"westwards":             {wire.GeometryLine, `[[-170, 0], [150, 0]]`, 40, 170},
		"half the world":        {wire.GeometryLine, `[[-90, 0], [90, 0]]`, 180, 0},
		"cut at the edge":       {wire.GeometryLine, `[[160, 0], [180, 0], [-180, 0], [-170, 0]]`, 30, 175},
		"the equator":           {wire.GeometryLine, `[[-180, 0], [180, 0]]`, 360, 0},
		"an orbit":              {wire.GeometryLine, `[[0, 0], [120, 0], [-120, 0], [0, 0], [120, 0], [-120, 0], [0, 0], [120, 0], [-120, 0]]`, 960, 120},
		"an area across it":     {wire.GeometryPolygon, `[[[176, -19], [-178, -19], [-178, -16], [176, -16], [176, -19]]]`, 12, 179},
		"a band round the lot":  {wire.GeometryPolygon, `[[[-180, -23], [180, -23], [180, 23], [-180, 23], [-180, -23]]]`, 720, 0},
		"a ring round the pole": {wire.GeometryPolygon, `[[[-170, 70], [-50, 70], [70, 70], [-170, 70]]]`, 720, 10},
	} {
		drawn := shape(t, c.kind, c.coordinates).Draw()
		if degrees, reach := measure(drawn.Path); degrees != c.degrees || drawn.Anchor[0] != c.anchor || reach > 1 {
			t.Errorf("%s covers %v° around %v, want %v° around %v: %s", name, degrees, drawn.Anchor, c.degrees, c.anchor, drawn.Path)
		}
	}
}

func TestAHoleStaysInItsAreaAcrossTheAntimeridian(t *testing.T) {
	t.Parallel()
	area := shape(t, wire.GeometryPolygon, `[[[160, 0], [-170, 0], [-170, 9], [160, 9], [160, 0]], [[-175, 1], [-172, 1], [-172, 2], [-175, 1]]]`)
	if outline, hole := boxOf(area.traces[0]), boxOf(area.traces[1]); hole.west < outline.west || hole.east > outline.east {
		t.Errorf("the hole %v is outside %v", hole, outline)
	}
}

func TestFit(t *testing.T) {
	t.Parallel()
	at := func(position string) Shape { return shape(t, wire.GeometryPoint, position) }
	for name, c := range map[string]struct {
		shapes []Shape
		want   wire.MapView
	}{
		"nothing":            {nil, wire.MapView{Center: wire.Position{0, 20}, Zoom: 1}},
		"one point":          {[]Shape{at(`[-9.14, 38.72]`)}, wire.MapView{Center: wire.Position{-9.14, 38.72}, Zoom: 12}},
		"next door":          {[]Shape{at(`[1, 0]`), at(`[1.00002, 0]`)}, wire.MapView{Center: wire.Position{1.00001, 0}, Zoom: 18}},
		"just within zoom 3": {[]Shape{at(`[-50, 0]`), at(`[50, 0]`)}, wire.MapView{Zoom: 3}},
		"just past it":       {[]Shape{at(`[-51, 0]`), at(`[51, 0]`)}, wire.MapView{Zoom: 2}},
		"over the Pacific":   {[]Shape{at(`[170, 0]`), at(`[-160, 0]`)}, wire.MapView{Center: wire.Position{-175, 0}, Zoom: 4}},
		"pole to pole":       {[]Shape{at(`[0, 90]`), at(`[0, -90]`)}, wire.MapView{}},
		"the equator":        {[]Shape{shape(t, wire.GeometryLine, `[[-180, 0], [180, 0]]`)}, wire.MapView{Zoom: 1}},
	} {
		if got := Fit(c.shapes...); got != c.want {
			t.Errorf("%s: got %v, want %v", name, got, c.want)
		}
	}
}

func TestBounds(t *testing.T) {
	t.Parallel()
	if southWest, northEast := Bounds(wire.MapView{Center: wire.Position{180, 0}, Zoom: 3}); southWest[0] != 123.75 || northEast[0] != -123.75 || math.Round(northEast[1]) != 33 {
		t.Errorf("the antimeridian is within %v and %v", southWest, northEast)
	}
	if southWest, northEast := Bounds(wire.MapView{Center: wire.Position{30, 0}}); southWest != (wire.Position{-180, -maxLatitude}) || northEast != (wire.Position{180, maxLatitude}) {
		t.Errorf("the world is within %v and %v", southWest, northEast)
	}
}

// wantInView checks that a fit is a view that can be saved, and shows every position within its padding.
func wantInView(t *testing.T, shapes ...Shape) {
	t.Helper()
	view := Fit(shapes...)
	if err := CheckCenter(view.Center); err != nil || math.IsNaN(view.Center[0]+view.Center[1]) {
		t.Fatalf("the fit is %v: %v", view, err)
	}
	center, size := project(view.Center), worldSize(view.Zoom)
	for _, s := range shapes {
		for _, position := range s.rings[0] {
			if p := project(position); math.Abs(math.Remainder(p.x-center.x, 1))*size > width/2-padding+1 || math.Abs(p.y-center.y)*size > height/2-padding+1 {
				t.Fatalf("%v is outside %v", position, view)
			}
		}
	}
}

func TestAFitHoldsEveryFeature(t *testing.T) {
	t.Parallel()
	random := rand.New(rand.NewPCG(1, 2))
	for range 2000 {
		longitude, latitude, spread := 180+random.NormFloat64()*60, random.NormFloat64()*30, math.Pow(10, random.Float64()*6-4)
		shapes := make([]Shape, 1+random.IntN(4))
		for i := range shapes {
			line := make([]any, 2+random.IntN(6))
			for j := range line {
				line[j] = []any{math.Remainder(longitude+random.NormFloat64()*spread, 360), math.Remainder(latitude+random.NormFloat64()*spread, 180)}
			}
			var err error
			if shapes[i], err = Parse(wire.Geometry{Type: wire.GeometryLine, Coordinates: line}); err != nil {
				t.Fatal(err)
			}
		}
		wantInView(t, shapes...)
	}
}

func FuzzGeoJSON(f *testing.F) {
	for _, seed := range []string{
		`{"type": "Point", "coordinates": [-180, 90]}`,
		`{"type": "Point", "coordinates": [1e308, null]}`,
		`{"type": "LineString", "coordinates": [[1, 1], [1, 1]]}`,
		`{"type": "LineString", "coordinates": [[170, 5], [180, 0], [-180, 0], [180, -90], [-60, 2], [60, 3]]}`,
		`{"type": "Polygon", "coordinates": [[[0, -70], [120, -70], [-120, -70], [0, -70]], [[179, 1], [-179, 1], [-179, 2], [179, 1]]]}`,
		`{"type": "Polygon", "coordinates": [[], [[[]]]]}`,
		`{"type": "MultiPoint", "coordinates": {"0": [0, 0]}}`,
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, document string) {
		var geometry wire.Geometry
		if json.Unmarshal([]byte(document), &geometry) != nil {
			return
		}
		parsed, err := Parse(geometry)
		if err != nil {
			if text := err.Error(); !strings.HasPrefix(text, "coordinates") && !strings.HasPrefix(text, "type") {
				t.Fatalf("%q does not name a field", text)
			}
			return
		}
		wantInView(t, parsed)
		drawn := parsed.Draw()
		if _, err := json.Marshal(drawn); err != nil || checkPosition(drawn.Anchor, 90) != nil {
			t.Fatalf("it is drawn as %v: %v", drawn, err)
		}
		if _, reach := measure(drawn.Path); strings.Trim(drawn.Path, "Mz .-0123456789") != "" || reach > maxRingWidth {
			t.Fatalf("its path is %s", drawn.Path)
		}
	})
}
