// Package geo reads GeoJSON geometry and lays it out in Web Mercator.
//
// The world is a cylinder: each segment takes the short way round, so a line may
// cross the antimeridian, and so may a view.
package geo

import (
	"errors"
	"fmt"
	"math"

	"clark/server/wire"
)

const (
	maxHoles = 15
	// maxRingWidth, in worlds, leaves room for a ring round a pole to double back.
	maxRingWidth = 1.25
)

// Shape is a geometry that has been checked.
type Shape struct {
	kind string
	// rings hold a point, a line, or an outline and its holes, as they were written.
	rings [][]wire.Position
	// traces are the same in the plane, where they run on past the antimeridian.
	traces [][]point
}

// Parse checks a geometry as encoding/json decoded it. An error begins with the field that is at fault.
func Parse(geometry wire.Geometry) (Shape, error) {
	const field = "coordinates"
	rings := make([][]wire.Position, 1)
	var err error
	switch geometry.Type {
	case wire.GeometryPoint:
		rings[0] = make([]wire.Position, 1)
		if rings[0][0], err = parsePosition(geometry.Coordinates); err != nil {
			err = fmt.Errorf("%s %w", field, err)
		}
	case wire.GeometryLine:
		rings[0], err = parsePositions(field, geometry.Coordinates, 2)
	case wire.GeometryPolygon:
		rings, err = parseRings(field, geometry.Coordinates)
	default:
		err = errors.New("type must be Point, LineString or Polygon")
	}
	if err != nil {
		return Shape{}, err
	}
	shape := Shape{kind: geometry.Type, rings: rings, traces: traceAll(rings, geometry.Type == wire.GeometryPolygon)}
	for i, ring := range shape.traces {
		if shape.kind == wire.GeometryPolygon && boxOf(ring).width() > maxRingWidth {
			return Shape{}, fmt.Errorf("%s[%d] goes more than once round the globe", field, i)
		}
	}
	return shape, nil
}

// Positions counts the positions that the shape was written with.
func (s Shape) Positions() (count int) {
	for _, ring := range s.rings {
		count += len(ring)
	}
	return count
}

func parseRings(field string, value any) (rings [][]wire.Position, err error) {
	list, _ := value.([]any)
	switch {
	case len(list) == 0:
		return nil, fmt.Errorf("%s must be a list of rings: the outline, and then any holes", field)
	case len(list) > 1+maxHoles:
		return nil, fmt.Errorf("%s has %d holes, and the limit is %d", field, len(list)-1, maxHoles)
	}
	for i, item := range list {
		ring, err := parsePositions(fmt.Sprintf("%s[%d]", field, i), item, 4)
		if err != nil {
			return nil, err
		}
		if ring[0] != ring[len(ring)-1] {
			return nil, fmt.Errorf("%s[%d] is not closed: end it with its first position", field, i)
		}
		rings = append(rings, ring)
	}
	return rings, nil
}

func parsePositions(field string, value any, least int) (positions []wire.Position, err error) {
	list, _ := value.([]any)
	if len(list) < least {
		return nil, fmt.Errorf("%s must be a list of at least %d positions", field, least)
	}
	positions = make([]wire.Position, len(list))
	for i, item := range list {
		if positions[i], err = parsePosition(item); err != nil {
			return nil, fmt.Errorf("%s[%d] %w", field, i, err)
		}
	}
	return positions, nil
}

var errNotPosition = errors.New("must be two numbers: [longitude, latitude]")

func parsePosition(value any) (position wire.Position, _ error) {
	list, _ := value.([]any)
	if len(list) != len(position) {
		return position, errNotPosition
	}
	for i, item := range list {
		var isNumber bool
		if position[i], isNumber = item.(float64); !isNumber {
			return position, errNotPosition
		}
	}
	return position, checkPosition(position, 90)
}

// CheckCenter refuses a position that no view can be centred on.
func CheckCenter(center wire.Position) error { return checkPosition(center, maxLatitude) }

func checkPosition(position wire.Position, latitudes float64) error {
	switch longitude, latitude := position[0], position[1]; {
	case math.Abs(longitude) > 180:
		return fmt.Errorf("has the longitude %v, which is outside -180 to 180", longitude)
	case math.Abs(latitude) > latitudes:
		return fmt.Errorf("has the latitude %v, which is outside -%v to %[2]v: the order is [longitude, latitude]", latitude, latitudes)
	}
	return nil
}
