package diagram

import (
	"cmp"
	"math"
	"slices"

	"clark/server/wire"
)

// In pixels.
const (
	margin  = 8
	rankGap = 40 // Where edges bend.
	// labelRankGap is on both sides of a rank of labels.
	labelRankGap = 24
	boxGap       = 24
	lineGap      = 14
	portGap      = 16
	// arrowRoom keeps an edge straight where its head is.
	arrowRoom = 8
)

// A layout works across and along the flow, and turns that into x and y at the end.
const across, along = 0, 1

// vertex takes up room in a rank: a node, an edge's label, or an edge passing through.
// Edges bend only between ranks, so nothing is ever drawn over a vertex.
type vertex struct {
	size       wire.Point // Zero for a passing edge.
	shape      string     // Empty unless it is a node.
	rank       int
	order      int // In its rank.
	key        float64
	centre     float64 // Across.
	prev, next []*vertex
}

// route is the vertices of an edge, along the flow.
type route struct {
	vertices []*vertex
	label    *vertex
	reversed bool
}

type graph struct {
	flipped bool // The flow is from left to right.
	ranks   [][]*vertex
	nodes   []*vertex
	routes  []route
}

// Layout draws a checked diagram. The same props always give the same drawing.
func Layout(p wire.DiagramProps) wire.DiagramDrawing {
	drawing := wire.DiagramDrawing{Nodes: make([]wire.DrawnNode, len(p.Nodes)), Edges: make([]wire.DrawnEdge, len(p.Edges))}
	for i, layer := range layers(p) {
		drawing.Nodes[i] = sizeNode(p.Nodes[i])
		drawing.Nodes[i].Layer = layer
	}
	for i, edge := range p.Edges {
		drawing.Edges[i].Label = sizeLabel(edge.Label)
	}
	g := build(p, drawing)
	if p.Layout == wire.LayoutTree {
		g.placeTree()
	} else {
		g.reduceCrossings()
		g.placeLayered()
	}
	g.draw(&drawing)
	return drawing
}

// layers puts each node at the end of the longest path to it, once a depth-first walk
// has turned round the edges that close cycles.
func layers(p wire.DiagramProps) []int {
	at, out, entered := p.Positions(), make([][]int, len(p.Nodes)), make([]bool, len(p.Nodes))
	for _, edge := range p.Edges {
		out[at[edge.From]], entered[at[edge.To]] = append(out[at[edge.From]], at[edge.To]), true
	}
	var finished []int
	seen := make([]bool, len(p.Nodes))
	var walk func(node int)
	walk = func(node int) {
		if !seen[node] {
			seen[node] = true
			for _, next := range out[node] {
				walk(next)
			}
			finished = append(finished, node)
		}
	}
	for _, sources := range []bool{true, false} {
		for node := range p.Nodes {
			if entered[node] != sources {
				walk(node)
			}
		}
	}
	// Backwards, that is an order in which only such edges point back.
	layer, placed, links := make([]int, len(p.Nodes)), make([]bool, len(p.Nodes)), p.Links()
	for _, node := range slices.Backward(finished) {
		for _, link := range links[node] {
			if placed[link.Other] {
				layer[node] = max(layer[node], layer[link.Other]+1)
			}
		}
		placed[node] = true
	}
	return layer
}

// build gives each layer a rank, and each gap that holds a label a rank of its own.
// A label goes in the gap next to where its edge begins.
func build(p wire.DiagramProps, sized wire.DiagramDrawing) *graph {
	at := p.Positions()
	labelGap := func(edge wire.DiagramEdge) int {
		from, to := sized.Nodes[at[edge.From]].Layer, sized.Nodes[at[edge.To]].Layer
		if from > to {
			return from - 1
		}
		return from
	}
	extra := make([]int, len(p.Nodes))
	for _, edge := range p.Edges {
		if edge.Label != "" {
			extra[labelGap(edge)] = 1
		}
	}
	rankOf := make([]int, len(p.Nodes))
	for layer := 1; layer < len(rankOf); layer++ {
		rankOf[layer] = rankOf[layer-1] + extra[layer-1] + 1
	}

	g := &graph{flipped: p.Direction == wire.LeftToRight}
	for i, node := range sized.Nodes {
		g.nodes = append(g.nodes, g.add(&vertex{size: g.turn(node.Size), shape: p.Nodes[i].Shape, rank: rankOf[node.Layer]}))
	}
	for i, edge := range p.Edges {
		first, last := g.nodes[at[edge.From]], g.nodes[at[edge.To]]
		r := route{reversed: first.rank > last.rank}
		if r.reversed {
			first, last = last, first
		}
		r.vertices = []*vertex{first}
		for rank := first.rank + 1; rank <= last.rank; rank++ {
			v, before := last, r.vertices[len(r.vertices)-1]
			if rank < last.rank {
				v = g.add(&vertex{rank: rank})
			}
			if label := sized.Edges[i].Label; label != nil && rank == rankOf[labelGap(edge)]+1 {
				v.size, r.label = g.turn(label.Size), v
			}
			before.next, v.prev, r.vertices = append(before.next, v), append(v.prev, before), append(r.vertices, v)
		}
		g.routes = append(g.routes, r)
	}
	return g
}

func (g *graph) add(v *vertex) *vertex {
	for len(g.ranks) <= v.rank {
		g.ranks = append(g.ranks, nil)
	}
	v.order = len(g.ranks[v.rank])
	g.ranks[v.rank] = append(g.ranks[v.rank], v)
	return v
}

// turn converts between x and y, and across and along.
func (g *graph) turn(p wire.Point) wire.Point {
	if g.flipped {
		return wire.Point{p[1], p[0]}
	}
	return p
}

// band is where a rank lies along the flow.
type band struct{ start, end int }

func (b band) middle() int { return (b.start + b.end) / 2 }

func (g *graph) bands() []band {
	hasNode := func(rank int) bool {
		return slices.ContainsFunc(g.ranks[rank], func(v *vertex) bool { return v.shape != "" })
	}
	bands, at := make([]band, len(g.ranks)), margin
	for i, rank := range g.ranks {
		switch {
		case i == 0:
		case hasNode(i) && hasNode(i-1):
			at += rankGap + g.sway(i)
		default:
			at += labelRankGap + g.sway(i)
		}
		depth := slices.MaxFunc(rank, func(a, b *vertex) int { return cmp.Compare(a.size[along], b.size[along]) }).size[along]
		bands[i], at = band{at, at + depth}, at+depth
	}
	return bands
}

// sway widens the gap before a rank whose edges go far sideways, so that they stay apart.
func (g *graph) sway(rank int) int {
	furthest := 0.0
	for _, v := range g.ranks[rank] {
		for _, before := range v.prev {
			furthest = max(furthest, math.Abs(v.centre-before.centre))
		}
	}
	return min(2*rankGap, int(furthest)/10)
}

func (g *graph) draw(drawing *wire.DiagramDrawing) {
	low, high := math.Inf(1), math.Inf(-1)
	for _, v := range slices.Concat(g.ranks...) {
		low, high = min(low, v.centre-v.reach()), max(high, v.centre+v.reach())
	}
	for _, v := range slices.Concat(g.ranks...) {
		v.centre = math.Round(v.centre - low + margin)
	}
	bands := g.bands()
	centreOf := func(v *vertex) wire.Point { return g.turn(wire.Point{int(v.centre), bands[v.rank].middle()}) }
	size := g.turn(wire.Point{int(high-low) + 2*margin, bands[len(bands)-1].end + margin})
	drawing.Width, drawing.Height = size[0], size[1]
	for i, v := range g.nodes {
		drawing.Nodes[i].Centre = centreOf(v)
	}
	for i, r := range g.routes {
		if r.label != nil {
			drawing.Edges[i].Label.Centre = centreOf(r.label)
		}
		for _, point := range r.points(bands) {
			drawing.Edges[i].Points = append(drawing.Edges[i].Points, g.turn(point))
		}
	}
}

// reach is how far a vertex goes to each side.
func (v *vertex) reach() float64 { return float64(v.size[across]) / 2 }

func (r route) points(bands []band) []wire.Point {
	var points []wire.Point
	pass := func(at, from, to int) {
		if last := len(points) - 1; last > 0 && points[last][across] == at {
			points[last][along] = to
		} else {
			points = append(points, wire.Point{at, from}, wire.Point{at, to})
		}
	}
	for i, v := range r.vertices {
		switch b := bands[v.rank]; i {
		case 0:
			at, depth := v.port(v.next, r.vertices[1], r.reversed)
			pass(at, b.middle()+depth, b.end+arrowRoom)
		case len(r.vertices) - 1:
			at, depth := v.port(v.prev, r.vertices[i-1], r.reversed)
			pass(at, b.start-arrowRoom, b.middle()-depth)
		default:
			pass(int(v.centre), b.start, b.end)
		}
	}
	if r.reversed {
		slices.Reverse(points)
	}
	return points
}

// port returns where across the edge to one of a node's neighbours meets its outline,
// and how far that is from its middle. Two edges between the same nodes get two ports.
func (v *vertex) port(neighbours []*vertex, to *vertex, second bool) (at, depth int) {
	position, same := 0, 0
	for _, other := range neighbours {
		if other == to {
			same++
		} else if other.centre < to.centre {
			position++
		}
	}
	if second && same > 1 {
		position++
	}
	spacing := min(portGap, 1.2*v.reach()/float64(len(neighbours)))
	offset := spacing * (float64(position) - float64(len(neighbours)-1)/2)
	half, share := float64(v.size[along])/2, math.Abs(offset)/v.reach()
	switch v.shape {
	case wire.ShapeDiamond:
		half *= 1 - share
	case wire.ShapeCircle:
		half *= math.Sqrt(1 - share*share)
	}
	return int(math.Round(v.centre + offset)), int(half)
}
