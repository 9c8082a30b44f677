package widget

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"clark/server/feature/widget/diagram"
	"clark/server/wire"
)

func graph() kind {
	return define(definition[wire.DiagramProps, wire.Selection, wire.DiagramDrawing]{
		about: about{name: "diagram", family: familyStructure, use: "a flow, a dependency graph or a small tree", sample: `{
			"title": "Release", "nodes": [
				{"id": "merge", "label": "Merge", "shape": "round"}, {"id": "test", "label": "Run the tests", "group": "Checks"},
				{"id": "green", "label": "Green?", "shape": "diamond", "group": "Checks"}, {"id": "ship", "label": "Ship", "shape": "circle"},
				{"id": "fix", "label": "Fix what failed"}],
			"edges": [
				{"from": "merge", "to": "test"}, {"from": "test", "to": "green"}, {"from": "green", "to": "ship", "label": "yes"},
				{"from": "green", "to": "fix", "label": "no"}, {"from": "fix", "to": "test", "label": "again"}]}`},
		check: func(_ context.Context, _ *holdings, props *wire.DiagramProps) error {
			if err := diagram.Check(props); err != nil {
				return refuse("%v", err)
			}
			return nil
		},
		restore: func(d *wire.Diagram) {
			if !diagramIDs(d)[d.State.SelectedID] {
				d.State.SelectedID = ""
			}
		},
		derive: func(_ context.Context, _ *holdings, d *wire.Diagram, _ narrowing) error {
			if d.Data.Nodes == nil { // Only new props change the drawing.
				d.Data = diagram.Layout(d.Props)
			}
			return nil
		},
		events: []event[wire.Diagram]{
			on("diagram.select", func(d *wire.Diagram, in wire.Selection) error { return selectOne(&d.State, in, diagramIDs(d)) }),
		},
		text:    diagramText,
		summary: diagramSummary,
	})
}

func diagramIDs(d *wire.Diagram) idSet {
	return idsOf(d.Props.Nodes, func(node wire.DiagramNode) string { return node.ID })
}

func diagramText(d *wire.Diagram) string {
	var lines []string
	for i, links := range d.Props.Links() {
		node := d.Props.Nodes[i]
		if node.Group != "" {
			node.Label += " [" + node.Group + "]"
		}
		lines = append(lines, "- "+joined(": ", node.Label, relations(d.Props, links, wire.LeadsTo, wire.LinkedWith)))
	}
	return strings.Join(lines, "\n")
}

func diagramSummary(d *wire.Diagram) string {
	p := d.Props
	summary := fmt.Sprintf("%d nodes and %d edges, %s, %s.", len(p.Nodes), len(p.Edges), p.Layout, p.Direction)
	if at, selected := p.Positions()[d.State.SelectedID]; selected {
		neighbours := relations(p, p.Links()[at], wire.LeadsTo, wire.ComesFrom, wire.LinkedWith)
		summary += " " + labelled("Selected", p.Nodes[at].Label+" "+bracketed(d.State.SelectedID), neighbours)
	}
	return summary
}

func relations(p wire.DiagramProps, links []wire.DiagramLink, wanted ...string) (text string) {
	for _, relation := range wanted {
		if others := p.Related(links, relation); others != "" {
			text = joined("; ", text, relation+" "+others)
		}
	}
	return text
}

// FromMermaid returns the showing of a Mermaid flowchart. title and layout may be empty.
func FromMermaid(source, title, layout string) (Showing, error) {
	props, err := diagram.ParseMermaid(source)
	if err != nil {
		return Showing{}, refuse("%v. Nothing was shown", err)
	}
	props.Title, props.Layout = cmp.Or(title, props.Title), layout
	loose, err := decodeObject("props", encode(props))
	return Showing{Widget: "diagram", Props: loose}, err
}
