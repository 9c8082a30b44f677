package geo

import (
	"math"
	"strconv"

	"clark/server/wire"
)

// Draw returns what a page needs to put the shape at any view. Its path is measured from
// its own anchor, because browsers draw with too few digits for the whole world at once.
func (s Shape) Draw() wire.MapShape {
	written, points := s.rings[0], s.traces[0]
	anchor := boxOf(points).middle()
	drawn := wire.MapShape{Fit: Fit(s)}
	grain := wire.MapPathWorld / worldSize(maxZoom) // A pixel at the closest zoom.
	switch s.kind {
	case wire.GeometryPoint:
		drawn.Anchor, drawn.Landmarks = written[0], written
	case wire.GeometryLine:
		anchor = halfway(points)
		drawn.Anchor, drawn.Landmarks = anchor.position(), []wire.Position{written[0], written[len(written)-1]}
		drawn.Path = linePath(points, pen{origin: anchor, scale: wire.MapPathWorld, grain: grain})
	default:
		drawn.Anchor, drawn.Landmarks = anchor.position(), []wire.Position{anchor.position()}
		drawn.Path = s.areaPath(pen{origin: anchor, scale: wire.MapPathWorld, grain: grain})
	}
	return drawn
}

// Outline returns a polygon as an SVG path, on a world of some size with its north-west corner at zero.
func (s Shape) Outline(size float64) string { return s.areaPath(pen{scale: size, grain: 1}) }

func halfway(line []point) point {
	length := func(i int) float64 { return math.Hypot(line[i].x-line[i-1].x, line[i].y-line[i-1].y) }
	left := 0.0
	for i := 1; i < len(line); i++ {
		left += length(i) / 2
	}
	for i := 1; i < len(line); i++ {
		if share := left / length(i); share <= 1 {
			return point{line[i-1].x + share*(line[i].x-line[i-1].x), line[i-1].y + share*(line[i].y-line[i-1].y)}
		}
		left -= length(i)
	}
	return line[0]
}

// linePath draws each segment on the copy of the world that is nearest to the origin,
// however often the line goes round.
func linePath(line []point, p pen) string {
	laps := math.NaN()
	for i := 1; i < len(line); i++ {
		from, to := line[i-1], line[i]
		if nearest := math.Round((from.x+to.x)/2 - p.origin.x); nearest != laps {
			laps = nearest
			p.move(point{from.x - laps, from.y})
		}
		p.line(point{to.x - laps, to.y})
	}
	return string(p.path)
}

func (s Shape) areaPath(p pen) string {
	for _, ring := range s.traces {
		p.move(ring[0])
		for _, corner := range ring[1 : len(ring)-1] {
			p.line(corner)
		}
		p.path = append(p.path, 'z')
	}
	return string(p.path)
}

// pen writes an SVG path.
type pen struct {
	origin point
	scale  float64 // The width of the world.
	grain  float64 // What lengths are rounded to.
	path   []byte
}

func (p *pen) move(to point) { p.write('M', to) }
func (p *pen) line(to point) { p.write(' ', to) }

func (p *pen) write(command byte, at point) {
	p.number(command, at.x-p.origin.x)
	p.number(' ', at.y-p.origin.y)
}

func (p *pen) number(before byte, worlds float64) {
	p.path = strconv.AppendFloat(append(p.path, before), math.Round(worlds*p.scale/p.grain)*p.grain, 'f', -1, 64)
}
