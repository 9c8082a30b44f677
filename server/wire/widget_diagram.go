package wire

import "strings"

// Diagram is a small graph, with its drawing.
type Diagram = View[DiagramProps, Selection, DiagramDrawing]

// The layouts, directions and shapes of a diagram, and the directions of its edges.
const (
	LayoutLayered = "layered"
	LayoutTree    = "tree"

	TopToBottom = "TB"
	LeftToRight = "LR"

	ShapeBox     = "box"
	ShapeRound   = "round"
	ShapeDiamond = "diamond"
	ShapeCircle  = "circle"

	EdgeForward = "forward"
	EdgeBoth    = "both"
	EdgeNone    = "none"
)

// DiagramProps describe a diagram.
type DiagramProps struct {
	Title     string        `json:"title,omitempty" maxLength:"200"`
	Layout    string        `json:"layout,omitempty" enum:"layered,tree" doc:"A tree's nodes have at most one incoming edge."`
	Direction string        `json:"direction,omitempty" enum:"TB,LR"`
	Nodes     []DiagramNode `json:"nodes" minItems:"1" maxItems:"60"`
	Edges     []DiagramEdge `json:"edges,omitempty" maxItems:"120"`
}

// DiagramNode is a node of a diagram.
type DiagramNode struct {
	ID    string `json:"id" maxLength:"64" doc:"ASCII letters, digits, _ and -."`
	Label string `json:"label" maxLength:"80"`
	Shape string `json:"shape,omitempty" enum:"box,round,diamond,circle"`
	Group string `json:"group,omitempty" maxLength:"40"`
}

// DiagramEdge joins two nodes.
type DiagramEdge struct {
	From      string `json:"from" maxLength:"64"`
	To        string `json:"to" maxLength:"64"`
	Label     string `json:"label,omitempty" maxLength:"40"`
	Direction string `json:"direction,omitempty" enum:"forward,both,none"`
}

// DiagramLineHeight is that of a line of text in a drawing.
const DiagramLineHeight = 18

// DiagramDrawing places a diagram's nodes and edges, in their order and in pixels.
type DiagramDrawing struct {
	Width  int         `json:"width"`
	Height int         `json:"height"`
	Nodes  []DrawnNode `json:"nodes"`
	Edges  []DrawnEdge `json:"edges"`
}

// Point is x and y.
type Point [2]int

// TextBox is lines of text, centred in a box.
type TextBox struct {
	Centre Point    `json:"centre"`
	Size   Point    `json:"size"`
	Lines  []string `json:"lines"`
}

// DrawnNode is where a node is. Its first GroupLines lines name its group.
type DrawnNode struct {
	TextBox
	GroupLines int `json:"groupLines,omitempty"`
	Layer      int `json:"layer"`
}

// DrawnEdge runs through its points, and passes each in the direction of the flow.
type DrawnEdge struct {
	Points []Point  `json:"points"`
	Label  *TextBox `json:"label,omitempty"`
}

// DiagramLink is an edge as one of its ends sees it.
type DiagramLink struct {
	Relation string // LeadsTo, ComesFrom or LinkedWith.
	Other    int    // A position in the nodes.
	Label    string
}

// How a node stands to another.
const (
	LeadsTo    = "leads to"
	ComesFrom  = "comes from"
	LinkedWith = "is linked with"
)

// Links returns the edges of each node, by its position.
func (p DiagramProps) Links() [][]DiagramLink {
	at, links := p.Positions(), make([][]DiagramLink, len(p.Nodes))
	for _, edge := range p.Edges {
		from, to, out, in := at[edge.From], at[edge.To], LeadsTo, ComesFrom
		if edge.Direction != EdgeForward {
			out, in = LinkedWith, LinkedWith
		}
		links[from] = append(links[from], DiagramLink{out, to, edge.Label})
		links[to] = append(links[to], DiagramLink{in, from, edge.Label})
	}
	return links
}

// Positions finds nodes by id.
func (p DiagramProps) Positions() map[string]int {
	at := make(map[string]int, len(p.Nodes))
	for i, node := range p.Nodes {
		at[node.ID] = i
	}
	return at
}

// Related lists the other ends of the links of one relation, each with its edge's label in brackets.
func (p DiagramProps) Related(links []DiagramLink, relation string) string {
	var others []string
	for _, link := range links {
		switch other := p.Nodes[link.Other].Label; {
		case link.Relation != relation:
		case link.Label == "":
			others = append(others, other)
		default:
			others = append(others, other+" ("+link.Label+")")
		}
	}
	return strings.Join(others, ", ")
}
