package geo

import (
	"cmp"
	"math"
	"slices"

	"clark/server/wire"
)

// Every map is this picture, scaled to its place. views/static/widgets/mercator.js has the same figures.
const (
	tileSize = 256
	width    = 640
	height   = 400
	padding  = 32

	maxZoom   = 18
	pointZoom = 12
)

// worldSize is the world's width and height in pixels.
func worldSize(zoom int) float64 { return math.Ldexp(tileSize, zoom) }

// Fit returns the closest view that holds the shapes, across the antimeridian if that is closer.
func Fit(shapes ...Shape) wire.MapView {
	if len(shapes) == 0 {
		return wire.MapView{Center: wire.Position{0, 20}, Zoom: 1}
	}
	var boxes []box
	for _, shape := range shapes {
		boxes = append(boxes, boxOf(shape.traces[0]))
	}
	all := enclose(boxes)
	view := wire.MapView{Center: all.middle().position(), Zoom: maxZoom}
	if all.width() < tolerance && all.height() < tolerance {
		view.Zoom = pointZoom
	}
	for view.Zoom > 0 && (all.width()*worldSize(view.Zoom) > width-2*padding || all.height()*worldSize(view.Zoom) > height-2*padding) {
		view.Zoom--
	}
	return view
}

// enclose returns the narrowest box around others, which leaves out the widest gap between them.
func enclose(boxes []box) box {
	all, reached := box{west: 0, north: 1, east: 1, south: 0}, math.Inf(-1)
	for i := range boxes {
		b := &boxes[i]
		laps := math.Floor(b.west)
		b.west, b.east = b.west-laps, b.east-laps
		all.north, all.south, reached = min(all.north, b.north), max(all.south, b.south), max(reached, b.east-1)
	}
	slices.SortFunc(boxes, func(a, b box) int { return cmp.Compare(a.west, b.west) })
	widest := tolerance
	for _, b := range boxes {
		if gap := b.west - reached; gap > widest {
			widest, all.west, all.east = gap, b.west, reached+1
		}
		reached = max(reached, b.east)
	}
	return all
}

// Bounds returns the corners of what a view shows. West is greater than east if it shows the antimeridian.
func Bounds(view wire.MapView) (southWest, northEast wire.Position) {
	center, size := project(view.Center), worldSize(view.Zoom)
	across, down := width/size/2, height/size/2
	southWest, northEast = point{center.x - across, center.y + down}.position(), point{center.x + across, center.y - down}.position()
	if size <= width {
		southWest[0], northEast[0] = -180, 180
	}
	return southWest, northEast
}
