package wire

// Map shows places, routes and areas.
type Map = View[MapProps, MapState, MapData]

// MapProps describe a map.
type MapProps struct {
	Title    string       `json:"title,omitempty" maxLength:"200"`
	Features []MapFeature `json:"features" maxItems:"200" doc:"At most 5,000 positions in all. No text may hold a link."`
	View     *MapView     `json:"view,omitempty" doc:"The default fits the features."`
}

// MapFeature is one thing on a map.
type MapFeature struct {
	ID          string   `json:"id" maxLength:"120"`
	Label       string   `json:"label" maxLength:"120"`
	Description string   `json:"description,omitempty" maxLength:"300"`
	Geometry    Geometry `json:"geometry"`
}

// The types of a Geometry.
const (
	GeometryPoint   = "Point"
	GeometryLine    = "LineString"
	GeometryPolygon = "Polygon"
)

// Geometry is a strict subset of GeoJSON's.
type Geometry struct {
	Type        string `json:"type" enum:"Point,LineString,Polygon"`
	Coordinates any    `json:"coordinates" doc:"As in GeoJSON: [longitude, latitude], a list of those, or a closed outline and up to 15 holes. Each segment takes the short way round the globe."`
}

// Position is a longitude and a latitude, in degrees of WGS84.
type Position [2]float64

// MapView is what part of the world a map shows.
type MapView struct {
	Center Position `json:"center" doc:"[longitude, latitude]"`
	Zoom   int      `json:"zoom" minimum:"0" maximum:"18"`
}

// MapState is what is selected, and the view once the person has moved it.
type MapState struct {
	Selection
	*MapView
}

// MapData is a map's features in Web Mercator.
type MapData struct {
	Home   MapView    `json:"home" doc:"The view that it starts at."`
	Shapes []MapShape `json:"shapes" doc:"One for each feature."`
}

// MapPathWorld is the width of the world in a MapShape's path. Browsers cap a length or a shift at twice this.
const MapPathWorld = 1 << 24

// MapShape is how a feature is drawn.
type MapShape struct {
	Anchor    Position   `json:"anchor" doc:"Where its label goes."`
	Path      string     `json:"path,omitempty" doc:"For SVG, from the anchor, on a world that is 16,777,216 wide."`
	Fit       MapView    `json:"fit" doc:"The view that holds it."`
	Landmarks []Position `json:"landmarks" doc:"A point, a line's two ends, or an area's middle."`
}

// ViewOfMap returns what a map now shows.
func ViewOfMap(m Map) MapView {
	if m.State.MapView != nil {
		return *m.State.MapView
	}
	return m.Data.Home
}
