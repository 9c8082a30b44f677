package geo

import (
	"math"

	"clark/server/wire"
)

const (
	// maxLatitude makes the projected world square.
	maxLatitude = 85.05112878
	// tolerance is a small part of a pixel at the closest zoom.
	tolerance = 1e-9
)

// point is in a plane where the world is the unit square, with north at the top.
type point struct{ x, y float64 }

func project(position wire.Position) point {
	latitude := max(-maxLatitude, min(maxLatitude, position[1])) * math.Pi / 180
	return point{position[0]/360 + 0.5, 0.5 - math.Atanh(math.Sin(latitude))/(2*math.Pi)}
}

// position is exact to a centimetre, and takes any copy of the world back to the first.
func (p point) position() wire.Position {
	round := func(degrees float64) float64 { return math.Round(degrees*1e7)/1e7 + 0 } // Adding zero drops the sign of -0.
	latitude := math.Atan(math.Sinh((0.5-p.y)*2*math.Pi)) * 180 / math.Pi
	return wire.Position{round(math.Remainder((p.x-0.5)*360, 360)), max(-maxLatitude, min(maxLatitude, round(latitude)))}
}

type box struct{ west, north, east, south float64 }

func boxOf(points []point) box {
	b := box{points[0].x, points[0].y, points[0].x, points[0].y}
	for _, p := range points {
		b = box{min(b.west, p.x), min(b.north, p.y), max(b.east, p.x), max(b.south, p.y)}
	}
	return b
}

func (b box) width() float64  { return b.east - b.west }
func (b box) height() float64 { return b.south - b.north }
func (b box) middle() point   { return point{(b.west + b.east) / 2, (b.north + b.south) / 2} }

// traceAll puts the first ring on the first copy of the world, and the others beside it.
func traceAll(rings [][]wire.Position, closed bool) [][]point {
	traces, beside := make([][]point, len(rings)), 0.5
	for i, ring := range rings {
		points := trace(ring)
		if closed {
			points = closeOverPole(points)
		}
		laps := math.Round(boxOf(points).middle().x - beside)
		for j := range points {
			points[j].x -= laps
		}
		if traces[i] = points; i == 0 {
			beside = boxOf(points).middle().x
		}
	}
	return traces
}

// trace projects positions so that each segment takes the short way round.
func trace(positions []wire.Position) []point {
	points, laps := make([]point, len(positions)), 0.0
	for i, position := range positions {
		if i > 0 {
			if turn := position[0] - positions[i-1][0]; math.Abs(turn) > 180 && !spansWorld(positions, i) {
				laps -= math.Copysign(1, turn)
			}
		}
		points[i] = project(position)
		points[i].x += laps
	}
	return points
}

// spansWorld reports that the segment which ends at i is meant to run from edge to edge,
// as the equator does. It is not if a line only comes to one edge and goes on from the other.
func spansWorld(positions []wire.Position, i int) bool {
	from, to := positions[i-1][0], positions[i][0]
	approaches := func(neighbour int, edge float64) bool {
		if neighbour < 0 || neighbour == len(positions) {
			return len(positions) > 2
		}
		share := positions[neighbour][0] / edge
		return share > 0 && share < 1
	}
	return math.Abs(to-from) == 360 && (!approaches(i-2, from) || !approaches(i+1, to))
}

// closeOverPole closes a ring that ends a world away from where it began, and so holds the nearer pole.
func closeOverPole(ring []point) []point {
	first, last := ring[0], ring[len(ring)-1]
	if math.Abs(last.x-first.x) < 0.5 {
		return ring
	}
	pole := 0.0
	if boxOf(ring).middle().y > 0.5 {
		pole = 1
	}
	return append(ring, point{last.x, pole}, point{first.x, pole}, first)
}
