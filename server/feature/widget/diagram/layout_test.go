package diagram

import (
	"fmt"
	"image"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"testing"

	"clark/server/wire"
)

func randomDiagram(random *rand.Rand) wire.DiagramProps {
	pick := func(options ...string) string { return options[random.IntN(len(options))] }
	text := func(limit int) string {
		return wire.Cut(strings.Repeat(pick("Step ", "W", "i", "図", "Đường đi ", "🙂"), 1+random.IntN(20)), limit)
	}
	p := wire.DiagramProps{Layout: pick(wire.LayoutLayered, wire.LayoutTree), Direction: pick(wire.TopToBottom, wire.LeftToRight)}
	for i := range 1 + random.IntN(maxNodes) {
		p.Nodes = append(p.Nodes, wire.DiagramNode{ID: fmt.Sprint(i), Label: text(40), Shape: pick("box", "round", "diamond", "circle"), Group: pick("", "", text(20))})
	}
	for range random.IntN(maxEdges) {
		edge := wire.DiagramEdge{From: fmt.Sprint(random.IntN(len(p.Nodes))), To: fmt.Sprint(random.IntN(len(p.Nodes))), Label: pick("", text(20))}
		more := append(slices.Clip(p.Edges), edge)
		if checkEdge(edge, p.Edges) == nil && (p.Layout != wire.LayoutTree || checkForest(more) == nil) {
			p.Edges = more
		}
	}
	return p
}

func rectangle(box wire.TextBox) image.Rectangle {
	return image.Rect(-box.Size[0]/2, -box.Size[1]/2, box.Size[0]/2, box.Size[1]/2).Add(image.Pt(box.Centre[0], box.Centre[1]))
}

// flaw says what is wrong with a drawing, or returns "".
func flaw(p wire.DiagramProps, d wire.DiagramDrawing) string {
	var boxes []image.Rectangle
	for _, node := range d.Nodes {
		boxes = append(boxes, rectangle(node.TextBox))
	}
	own := map[int]int{} // Each edge's label.
	for i, edge := range d.Edges {
		if edge.Label != nil {
			own[i], boxes = len(boxes), append(boxes, rectangle(*edge.Label))
		}
	}
	for i, box := range boxes {
		if !box.In(image.Rect(0, 0, d.Width, d.Height)) || slices.ContainsFunc(boxes[:i], box.Overlaps) {
			return fmt.Sprintf("box %d, %v, is outside the drawing or over another", i, box)
		}
	}
	at := p.Positions()
	for i, edge := range d.Edges {
		from, to := at[p.Edges[i].From], at[p.Edges[i].To]
		for end, point := range map[int]wire.Point{from: edge.Points[0], to: edge.Points[len(edge.Points)-1]} {
			if !image.Pt(point[0], point[1]).In(boxes[end].Inset(-1)) {
				return fmt.Sprintf("edge %d does not reach node %d", i, end)
			}
		}
		for j, point := range edge.Points[1:] { // A curve stays within the box of its ends.
			stretch := image.Rect(edge.Points[j][0], edge.Points[j][1], point[0], point[1]).Inset(-1)
			for k, box := range boxes {
				if label, has := own[i]; k != from && k != to && (!has || k != label) && stretch.Overlaps(box.Inset(1)) {
					return fmt.Sprintf("edge %d passes through box %d", i, k)
				}
			}
		}
	}
	return ""
}

func TestLayoutsAreDeterministicAndNothingOverlaps(t *testing.T) {
	t.Parallel()
	for seed := range uint64(100) {
		p := randomDiagram(rand.New(rand.NewPCG(seed, 0)))
		if err := Check(&p); err != nil {
			t.Fatalf("seed %d: %v", seed, err)
		}
		drawing := Layout(p)
		if fault := flaw(p, drawing); fault != "" {
			t.Errorf("seed %d: %s", seed, fault)
		}
		if !reflect.DeepEqual(drawing, Layout(p)) {
			t.Errorf("seed %d: two layouts differ", seed)
		}
	}
}

func laidOut(t *testing.T, layout, source string) (map[string]wire.DrawnNode, wire.DiagramDrawing) {
	t.Helper()
	p, err := ParseMermaid("graph;" + source)
	if p.Layout = layout; err != nil || Check(&p) != nil {
		t.Fatal(err, Check(&p))
	}
	nodes, drawing := map[string]wire.DrawnNode{}, Layout(p)
	for i, node := range p.Nodes {
		nodes[node.ID] = drawing.Nodes[i]
	}
	return nodes, drawing
}

func TestLayersFollowTheLongestPathAndEdgesUncross(t *testing.T) {
	t.Parallel()
	n, _ := laidOut(t, wire.LayoutLayered, "a-->b-->c-->a; a-->d; c-->d")
	if got := []int{n["a"].Layer, n["b"].Layer, n["c"].Layer, n["d"].Layer}; !slices.Equal(got, []int{0, 1, 2, 3}) {
		t.Errorf("the layers are %v", got)
	}
	n, _ = laidOut(t, wire.LayoutLayered, "a;b;c;p;q;r; a-->r; b-->q; c-->p; a-->q")
	if x := func(id string) int { return n[id].Centre[0] }; (x("a") < x("c")) != (x("r") < x("p")) || (x("a") < x("b")) != (x("r") < x("q")) {
		t.Errorf("edges cross: %+v", n)
	}
	if _, d := laidOut(t, wire.LayoutLayered, "a-->b-->a"); d.Edges[0].Points[0][0] == d.Edges[1].Points[0][0] {
		t.Errorf("two edges are drawn as one: %+v", d.Edges)
	}
}

func TestATreeCentresChildrenUnderTheirParent(t *testing.T) {
	t.Parallel()
	n, _ := laidOut(t, wire.LayoutTree, "r-->a[A long label]-->c; a-->d; r-->|why| b-->e; b-->f; b-->g")
	for _, family := range [][3]string{{"r", "a", "b"}, {"a", "c", "d"}, {"b", "e", "g"}} {
		if off := 2*n[family[0]].Centre[0] - n[family[1]].Centre[0] - n[family[2]].Centre[0]; off < -2 || off > 2 {
			t.Errorf("%s is %d half pixels off centre", family[0], off)
		}
	}
}

func TestFaultyGraphsAreRefusedWithTheReason(t *testing.T) {
	t.Parallel()
	for want, graph := range map[string][2]string{
		"used twice": {"a a", ""}, "not begin with -": {"-a", ""}, "ASCII letters": {"a.b", ""},
		"not a node": {"a", "ab"}, "to itself": {"a", "aa"}, "there twice": {"a b", "ab ab"},
		"two parents": {"a b c", "ac bc"}, "closes a cycle": {"a b c", "ab bc ca"},
	} {
		p := wire.DiagramProps{Layout: wire.LayoutTree}
		for id := range strings.FieldsSeq(graph[0]) {
			p.Nodes = append(p.Nodes, wire.DiagramNode{ID: id, Label: id})
		}
		for ends := range strings.FieldsSeq(graph[1]) {
			p.Edges = append(p.Edges, wire.DiagramEdge{From: ends[:1], To: ends[1:]})
		}
		if err := Check(&p); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%v: got %v, want %q", graph, err, want)
		}
	}
}

// BenchmarkLargestDiagram has the most layers, and the longest edges that it can, all labelled.
func BenchmarkLargestDiagram(b *testing.B) {
	var p wire.DiagramProps
	join := func(from, to int) {
		p.Edges = append(p.Edges, wire.DiagramEdge{From: fmt.Sprint(from), To: fmt.Sprint(to), Label: strings.Repeat("word ", 8)})
	}
	for i := range maxNodes {
		if p.Nodes = append(p.Nodes, wire.DiagramNode{ID: fmt.Sprint(i), Label: strings.Repeat("word ", 16)}); i > 0 {
			join(i-1, i)
		}
	}
	for i := 0; len(p.Edges) < maxEdges; i++ {
		join(i%8, maxNodes-1-i/8)
	}
	if err := Check(&p); err != nil {
		b.Fatal(err)
	}
	for b.Loop() {
		Layout(p)
	}
}
