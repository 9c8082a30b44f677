package views

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"clark/server/wire"
)

const (
	arrowLength, arrowWidth = 8, 4
	groupTints              = 4
)

// diagramNode is all that drawing a node takes.
type diagramNode struct {
	wire.DiagramNode
	wire.DrawnNode
	position int
	links    []wire.DiagramLink
	tint     int // 0 outside any group.
}

// diagramNodes are in reading order: by layer, and then across it.
func diagramNodes(w wire.Diagram) []diagramNode {
	var nodes []diagramNode
	var groups []string
	for i, links := range w.Props.Links() {
		node := diagramNode{DiagramNode: w.Props.Nodes[i], DrawnNode: w.Data.Nodes[i], position: i, links: links}
		if node.Group != "" {
			if !slices.Contains(groups, node.Group) {
				groups = append(groups, node.Group)
			}
			node.tint = 1 + slices.Index(groups, node.Group)%groupTints
		}
		nodes = append(nodes, node)
	}
	slices.SortFunc(nodes, func(a, b diagramNode) int {
		return cmp.Or(cmp.Compare(a.Layer, b.Layer), slices.Compare(a.Centre[:], b.Centre[:]))
	})
	return nodes
}

func (n diagramNode) name(ctx context.Context, p wire.DiagramProps) string {
	facts := []string{n.Label, t(ctx, "graph.shape."+n.Shape)}
	if n.Group != "" {
		facts = append(facts, t(ctx, "graph.group", "Name", n.Group))
	}
	return strings.Join(append(facts, n.relations(ctx, p, wire.LeadsTo, wire.ComesFrom, wire.LinkedWith)...), "; ")
}

var relationKeys = map[string]string{wire.LeadsTo: "graph.leadsTo", wire.ComesFrom: "graph.comesFrom", wire.LinkedWith: "graph.linkedWith"}

func (n diagramNode) relations(ctx context.Context, p wire.DiagramProps, wanted ...string) (phrases []string) {
	for _, relation := range wanted {
		if others := p.Related(n.links, relation); others != "" {
			phrases = append(phrases, t(ctx, relationKeys[relation], "Names", others))
		}
	}
	return phrases
}

// step returns the node that a key reaches along the flow (1) or against it (-1): the
// nearest that way, or failing that, round a cycle.
func (n diagramNode) step(w wire.Diagram, way int, relation string) string {
	id, nearest := "", 0
	for _, link := range n.links {
		distance := way * (w.Data.Nodes[link.Other].Layer - n.Layer)
		if distance < 0 {
			distance = len(w.Data.Nodes) - distance
		}
		follows := link.Relation == relation || link.Relation == wire.LinkedWith && distance < len(w.Data.Nodes)
		if follows && (id == "" || distance < nearest) {
			id, nearest = w.Props.Nodes[link.Other].ID, distance
		}
	}
	return id
}

func (n diagramNode) beside(w wire.Diagram) bool {
	return slices.ContainsFunc(n.links, func(link wire.DiagramLink) bool { return w.Props.Nodes[link.Other].ID == w.State.SelectedID })
}

// outline is a path around the origin.
func (n diagramNode) outline() string {
	x, y, corner := n.Size[0]/2, n.Size[1]/2, 4
	switch n.Shape {
	case wire.ShapeDiamond:
		return fmt.Sprintf("M%d 0L0 %dL%d 0L0 %dZ", -x, -y, x, y)
	case wire.ShapeRound:
		corner = 16
	case wire.ShapeCircle:
		corner = x
	}
	return fmt.Sprintf("M%[3]d %[6]dH%[4]dA%[9]d %[9]d 0 0 1 %[2]d %[7]dV%[8]dA%[9]d %[9]d 0 0 1 %[4]d %[5]dH%[3]dA%[9]d %[9]d 0 0 1 %[1]d %[8]dV%[7]dA%[9]d %[9]d 0 0 1 %[3]d %[6]dZ",
		-x, x, corner-x, x-corner, y, -y, corner-y, y-corner, corner)
}

func flowAxis(w wire.Diagram) int {
	if w.Props.Direction == wire.LeftToRight {
		return 0
	}
	return 1
}

func edgePath(points []wire.Point, flow int) string {
	var path strings.Builder
	fmt.Fprintf(&path, "M%d %d", points[0][0], points[0][1])
	for i, to := range points[1:] {
		leaving, arriving := points[i], to
		leaving[flow] = (points[i][flow] + to[flow]) / 2
		arriving[flow] = leaving[flow]
		if leaving != arriving {
			fmt.Fprintf(&path, "C%d %d %d %d %d %d", leaving[0], leaving[1], arriving[0], arriving[1], to[0], to[1])
		} else {
			fmt.Fprintf(&path, "L%d %d", to[0], to[1])
		}
	}
	return path.String()
}

func arrowheads(points []wire.Point, direction string, flow int) string {
	head := func(tip, tail wire.Point) string {
		left := tip
		left[flow] += arrowLength * cmp.Compare(tail[flow], tip[flow])
		right := left
		left[1-flow], right[1-flow] = tip[1-flow]-arrowWidth, tip[1-flow]+arrowWidth
		return fmt.Sprintf("M%d %dL%d %dL%d %dZ", tip[0], tip[1], left[0], left[1], right[0], right[1])
	}
	first, last := points[0], points[len(points)-1]
	if direction == wire.EdgeBoth {
		return head(last, first) + head(first, last)
	}
	return head(last, first)
}

func translate(to wire.Point) string { return fmt.Sprintf("translate(%d %d)", to[0], to[1]) }
