package diagram

import (
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"clark/server/wire"
)

const everyForm = `%% A comment
flowchart LR
  accTitle: Release
  accDescr: Skipped; all of it
  start((Go)) --> check{"Green (all)?"}
  check -->|yes| ship(Ship it); check -- not yet ---> fix
  subgraph work [Mending]
    fix[Fix a < b] --- class_1 %% Two nodes
  end
  subgraph Late work
    ok
  end
  ship<-->ok-->check;`

func TestMermaidIsRead(t *testing.T) {
	t.Parallel()
	want := wire.DiagramProps{
		Title: "Release", Direction: "LR",
		Nodes: []wire.DiagramNode{
			{ID: "start", Label: "Go", Shape: "circle"},
			{ID: "check", Label: "Green (all)?", Shape: "diamond"},
			{ID: "ship", Label: "Ship it", Shape: "round"},
			{ID: "fix", Label: "Fix a < b", Shape: "box", Group: "Mending"},
			{ID: "class_1", Label: "class_1", Shape: "box", Group: "Mending"},
			{ID: "ok", Label: "ok", Shape: "box", Group: "Late work"},
		},
		Edges: []wire.DiagramEdge{
			{From: "start", To: "check", Direction: "forward"},
			{From: "check", To: "ship", Label: "yes", Direction: "forward"},
			{From: "check", To: "fix", Label: "not yet", Direction: "forward"},
			{From: "fix", To: "class_1", Direction: "none"},
			{From: "ship", To: "ok", Direction: "both"},
			{From: "ok", To: "check", Direction: "forward"},
		},
	}
	for _, source := range []string{everyForm, "\uFEFF" + strings.ReplaceAll(everyForm, "\n", " \r\n"), "```mermaid\n" + everyForm + "\n```\n"} {
		got, err := ParseMermaid(source)
		if diff := cmp.Diff(want, got); err != nil || diff != "" {
			t.Errorf("%v (-want +got)\n%s", err, diff)
		}
	}
}

func repeated(count int, line func(int) string) string {
	var source strings.Builder
	for i := range count {
		source.WriteString(line(i) + "\n")
	}
	return source.String()
}

// refusals follow a first line of "graph", unless they begin with ^.
var refusals = map[string]string{
	"^sequenceDiagram\na->>b: hi": "1: only flowcharts", "^---\ntitle: x\n---": "1: front matter", "^%%{init: {}}%%": "1: a %%{",
	"^graph RL": "1: the direction", "^": "1: there is no node",

	`a; click a href "x"`: "2: click", "href a": "2: href", "call f()": "2: call", "style a fill:red": "2: style",
	"classDef x fill:red": "2: classDef", "class a x": "2: class", "linkStyle 0 stroke:red": "2: linkStyle", "a:::x": "2: :::",
	"subgraph s\ndirection LR": "3: direction", "accDescr {": "2: accDescr",

	"a[<b>x</b>]": "2: a label holds HTML", `a["x #quot;"]`: "2: a label holds an entity", "a[x &amp; y]": "2: a label holds an entity",
	"a[\"`**x**`\"]": "2: a label holds a Markdown", "a[fa:fa-ban x]": "2: a label holds an icon", "a[ ]": "2: a label is empty",
	"a[x\u202Ey]": "2: a label holds a hidden", "a[x": "2: a label is not closed", "a[f(x)]": "2: a label that holds brackets",
	"a[" + strings.Repeat("🙂", 41) + "]": "2: a label has 82", "a-->|<i>x</i>|b": "2: a link's label holds HTML",

	"a([x])": "2: the shape", "a[(x)]": "2: the shape", "a{{x}}": "2: the shape", "a>x]": "2: the shape", "a@{shape: cyl}": "2: the shape",
	"a-.->b": "2: that style", "a==>b": "2: that style", "a~~~b": "2: that style", "a--ob-->c": "2: that style", "a---xb": "2: that style",
	"a o--o b": "2: that style", "a<---b": "2: that style", "a & b-->c": "2: & is", "a-->": "2: a node is missing", "a b": `2: "b" cannot`,

	"a-->a": "2: an edge joins", "a-->b\na---b": "3: the edge from", "a[x]\na[y]": `3: "a" has another`, "a[x]\na(x)": `3: "a" has another`,
	"subgraph s\nsubgraph t": "3: subgraphs cannot", "subgraph s\na": "2: this subgraph has no end", "end": "2: this end",
	"subgraph s\na\nend\nsubgraph t\na": `6: "a" is in`, "a-->s\nsubgraph s\nb\nend": `2: "s" is a subgraph`,

	repeated(70, func(i int) string { return fmt.Sprint("n", i) }):                   "62: a diagram has at most 60 nodes",
	repeated(130, func(i int) string { return fmt.Sprint("a", i%12, "-->b", i/12) }): "122: a diagram has at most 120 links",
	strings.Repeat("\n", 500): "401: a source", "%%" + strings.Repeat("x", 8000): "2: a source",
}

func sourceOf(refusal string) string {
	if source, whole := strings.CutPrefix(refusal, "^"); whole {
		return source
	}
	return "graph\n" + refusal
}

func TestMermaidIsRefusedByLine(t *testing.T) {
	t.Parallel()
	for source, want := range refusals {
		if _, err := ParseMermaid(sourceOf(source)); err == nil || !strings.HasPrefix(err.Error(), "mermaid line "+want) {
			t.Errorf("%.60q: got %v, want line %s", source, err, want)
		}
	}
}

func FuzzMermaid(f *testing.F) {
	f.Add(everyForm)
	for source := range refusals {
		f.Add(sourceOf(source))
	}
	f.Fuzz(func(t *testing.T, source string) {
		p, err := ParseMermaid(source)
		if err != nil {
			if !strings.HasPrefix(err.Error(), "mermaid line ") {
				t.Fatal(err)
			}
			return
		}
		if err := Check(&p); err != nil {
			t.Fatalf("it was read, and then refused: %v", err)
		}
		if fault := flaw(p, Layout(p)); fault != "" {
			t.Fatal(fault)
		}
	})
}
