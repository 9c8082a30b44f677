// Package diagram checks and lays out small graphs, and reads them from Mermaid flowcharts.
package diagram

import (
	"cmp"
	"fmt"
	"strings"

	"clark/server/wire"
)

// Check refuses a graph that its layout cannot draw, and fills in the defaults.
// Lengths and counts are the schema's to check.
func Check(p *wire.DiagramProps) error {
	p.Layout, p.Direction = cmp.Or(p.Layout, wire.LayoutLayered), cmp.Or(p.Direction, wire.TopToBottom)
	known := map[string]bool{}
	for i, node := range p.Nodes {
		switch {
		case node.ID == "" || node.ID[0] == '-' || strings.Trim(node.ID, idCharacters+"-") != "":
			return fmt.Errorf("the id %q must be ASCII letters, digits, _ and -, and not begin with -", node.ID)
		case known[node.ID]:
			return fmt.Errorf("the id %q is used twice, and must be unique", node.ID)
		}
		known[node.ID], p.Nodes[i].Shape = true, cmp.Or(node.Shape, wire.ShapeBox)
	}
	for i, edge := range p.Edges {
		for _, end := range []string{edge.From, edge.To} {
			if !known[end] {
				return fmt.Errorf("the edge from %q to %q names %q, which is not a node", edge.From, edge.To, end)
			}
		}
		if err := checkEdge(edge, p.Edges[:i]); err != nil {
			return err
		}
		p.Edges[i].Direction = cmp.Or(edge.Direction, wire.EdgeForward)
	}
	if p.Layout == wire.LayoutTree {
		return checkForest(p.Edges)
	}
	return nil
}

const idCharacters = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_"

func checkEdge(edge wire.DiagramEdge, earlier []wire.DiagramEdge) error {
	if edge.From == edge.To {
		return fmt.Errorf("an edge joins %q to itself, which cannot be drawn", edge.From)
	}
	for _, other := range earlier {
		if other.From == edge.From && other.To == edge.To {
			return fmt.Errorf("the edge from %q to %q is there twice", edge.From, edge.To)
		}
	}
	return nil
}

func checkForest(edges []wire.DiagramEdge) error {
	parents := map[string]string{}
	for _, edge := range edges {
		if parent, taken := parents[edge.To]; taken {
			return fmt.Errorf("%q has the two parents %q and %q, so this is no tree: use the layered layout", edge.To, parent, edge.From)
		}
		for above := edge.From; above != ""; above = parents[above] {
			if above == edge.To {
				return fmt.Errorf("the edge from %q to %q closes a cycle, so this is no tree: use the layered layout", edge.From, edge.To)
			}
		}
		parents[edge.To] = edge.From
	}
	return nil
}
