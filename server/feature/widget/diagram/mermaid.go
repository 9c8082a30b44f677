package diagram

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"
	"unicode/utf16"
	"unicode/utf8"

	"clark/server/wire"
)

const (
	maxSource, maxLines     = 8000, 400
	maxNodes, maxEdges      = 60, 120
	maxID, maxLabel         = 64, 80
	maxShortLabel, maxTitle = 40, 200
)

// flowchart is a Mermaid source being read.
type flowchart struct {
	props wire.DiagramProps
	rest  string // Of the line.
	line  int

	labelled  map[string]bool // Nodes that have been given a shape and a label.
	linkedOn  map[string]int  // The first line that links each node.
	subgraphs []string        // Their ids.
	group     string          // The title of the open one.
	openedOn  int
}

// ParseMermaid reads the subset of Mermaid's flowcharts that a diagram can show. An
// error names its line. Nothing of the source but the graph is kept.
func ParseMermaid(source string) (wire.DiagramProps, error) {
	f := flowchart{labelled: map[string]bool{}, linkedOn: map[string]int{}}
	if err := f.read(source); err != nil {
		return wire.DiagramProps{}, fmt.Errorf("mermaid line %d: %w", max(1, f.line), err)
	}
	return f.props, nil
}

func (f *flowchart) read(source string) error {
	length := 0
	for line := range strings.Lines(strings.TrimPrefix(source, "\uFEFF")) {
		f.line++
		if length += utf8.RuneCountInString(line); length > maxSource || f.line > maxLines {
			return fmt.Errorf("a source has at most %d characters and %d lines", maxSource, maxLines)
		}
		for f.rest = strings.TrimSpace(line); f.rest != ""; {
			if err := f.statement(); err != nil {
				return err
			}
			if f.rest != "" && !f.take(";") && !strings.HasPrefix(f.rest, "%%") {
				return f.unexpected()
			}
		}
	}
	for _, id := range f.subgraphs {
		if line, linked := f.linkedOn[id]; linked {
			f.line = line
			return fmt.Errorf("%q is a subgraph, and a link can join only nodes", id)
		}
	}
	switch {
	case f.group != "":
		f.line = f.openedOn
		return errors.New("this subgraph has no end")
	case len(f.props.Nodes) == 0:
		return errors.New("there is no node")
	}
	return nil
}

// take passes over a prefix and the space after it, if the rest begins with it.
func (f *flowchart) take(prefix string) bool {
	rest, ok := strings.CutPrefix(f.rest, prefix)
	f.rest = strings.TrimSpace(rest)
	return ok
}

// word returns the id or keyword that the rest begins with.
func (f *flowchart) word() string {
	return f.rest[:len(f.rest)-len(strings.TrimLeft(f.rest, idCharacters))]
}

// restOfStatement takes all up to a semicolon.
func (f *flowchart) restOfStatement() string {
	text, _, _ := strings.Cut(f.rest, ";")
	f.take(text)
	return strings.TrimSpace(text)
}

var refusedKeywords = map[string]string{
	"click": "makes a node act", "href": "makes a link", "call": "calls a script",
	"style": "sets a style", "classDef": "sets a style", "class": "sets a style", "linkStyle": "sets a style",
	"direction": "turns a subgraph",
}

func (f *flowchart) statement() (err error) {
	word := f.word()
	after := strings.TrimSpace(f.rest[len(word):])
	switch {
	case strings.HasPrefix(f.rest, "%%{"):
		return errors.New("a %%{…}%% directive configures Mermaid's renderer, which is not used: remove it")
	case strings.HasPrefix(f.rest, "%%"), strings.HasPrefix(f.rest, "```"), word == "accDescr" && strings.HasPrefix(after, ":"):
		f.rest = ""
	case strings.HasPrefix(f.rest, ";"):
	case f.props.Direction == "":
		return f.header(word)
	case word == "accTitle" && strings.HasPrefix(after, ":"):
		f.rest = ""
		f.props.Title, err = plain(after[1:], "title", maxTitle)
	case word == "accDescr":
		return errors.New("accDescr can be only one line, after a colon")
	case word == "subgraph":
		f.take(word)
		return f.subgraph()
	case word == "end":
		if f.take(word); f.group == "" {
			return errors.New("this end closes no subgraph, and end cannot be a node's id")
		}
		f.group = ""
	case refusedKeywords[word] != "" && after != "" && strings.ContainsAny(after[:1], idCharacters+`"`):
		return fmt.Errorf("%s %s, which is not supported: remove it", word, refusedKeywords[word])
	default:
		return f.chain()
	}
	return err
}

func (f *flowchart) header(word string) error {
	switch {
	case strings.HasPrefix(f.rest, "---"):
		return errors.New("front matter configures Mermaid's renderer, which is not used: remove it")
	case word != "flowchart" && word != "graph":
		return fmt.Errorf("only flowcharts can be drawn, so begin with flowchart or graph, not %q", wire.Cut(f.rest, maxShortLabel))
	}
	f.take(word)
	switch direction := f.word(); direction {
	case "", "TB", "TD":
		f.props.Direction = wire.TopToBottom
	case "LR":
		f.props.Direction = wire.LeftToRight
	default:
		return fmt.Errorf("the direction must be TB, TD or LR, not %q", wire.Cut(direction, maxShortLabel))
	}
	f.take(f.word())
	return nil
}

func (f *flowchart) subgraph() (err error) {
	if f.group != "" {
		return errors.New("subgraphs cannot be nested")
	}
	id := f.word()
	if strings.HasPrefix(strings.TrimSpace(f.rest[len(id):]), "[") {
		f.take(id)
		f.take("[")
		f.group, err = f.text("]", "subgraph's title", maxShortLabel)
	} else {
		id = strings.Trim(f.restOfStatement(), `"`)
		f.group, err = plain(id, "subgraph's title", maxShortLabel)
	}
	f.subgraphs, f.openedOn = append(f.subgraphs, id), f.line
	return err
}

func (f *flowchart) chain() error {
	from, err := f.node()
	for err == nil && (strings.HasPrefix(f.rest, "--") || strings.HasPrefix(f.rest, "<--")) {
		edge := wire.DiagramEdge{From: from}
		if err = f.link(&edge); err == nil {
			edge.To, err = f.node()
		}
		if err = cmp.Or(err, checkEdge(edge, f.props.Edges)); err == nil && len(f.props.Edges) == maxEdges {
			err = fmt.Errorf("a diagram has at most %d links", maxEdges)
		}
		f.linkedOn[edge.From], f.linkedOn[edge.To] = cmp.Or(f.linkedOn[edge.From], f.line), cmp.Or(f.linkedOn[edge.To], f.line)
		f.props.Edges, from = append(f.props.Edges, edge), edge.To
	}
	return err
}

var (
	otherShapes = []string{"(((", "([", "[[", "[(", "[/", `[\`, "{{", ">", "@{"}
	shapes      = []struct{ opening, closing, name string }{
		{"((", "))", wire.ShapeCircle}, {"(", ")", wire.ShapeRound}, {"[", "]", wire.ShapeBox}, {"{", "}", wire.ShapeDiamond},
	}
)

func (f *flowchart) beginsWith(prefixes ...string) bool {
	return slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(f.rest, prefix) })
}

func (f *flowchart) node() (id string, err error) {
	switch id = f.word(); {
	case id == "":
		return "", f.unexpected()
	case len(id) > maxID:
		return "", fmt.Errorf("an id has at most %d characters", maxID)
	}
	if f.take(id); f.beginsWith(otherShapes...) {
		return "", fmt.Errorf("the shape of %q is not supported: use [box], (round), {diamond} or ((circle))", id)
	}
	at := slices.IndexFunc(f.props.Nodes, func(node wire.DiagramNode) bool { return node.ID == id })
	if at < 0 {
		if at = len(f.props.Nodes); at == maxNodes {
			return "", fmt.Errorf("a diagram has at most %d nodes", maxNodes)
		}
		f.props.Nodes = append(f.props.Nodes, wire.DiagramNode{ID: id, Label: id, Shape: wire.ShapeBox})
	}
	node := &f.props.Nodes[at]
	if node.Group = cmp.Or(node.Group, f.group); f.group != "" && node.Group != f.group {
		return "", fmt.Errorf("%q is in the subgraph %q already: write this link after end", id, node.Group)
	}
	for _, shape := range shapes {
		if f.take(shape.opening) {
			label, err := f.text(shape.closing, "label", maxLabel)
			if err == nil && f.labelled[id] && (node.Label != label || node.Shape != shape.name) {
				err = fmt.Errorf("%q has another label or shape already", id)
			}
			node.Label, node.Shape, f.labelled[id] = label, shape.name, true
			return id, err
		}
	}
	return id, nil
}

var patterns = sync.OnceValue(func() (p struct{ arrow, markup *regexp.Regexp }) {
	p.arrow = regexp.MustCompile(`-{2,}>|-{3,}`)
	p.markup = regexp.MustCompile("(</?[A-Za-z!])|([#&]#?\\w+;)|(^`)|(\\bfa[a-z]?:fa-)")
	return p
})

func (f *flowchart) link(edge *wire.DiagramEdge) (err error) {
	back := f.take("<")
	at := patterns().arrow.FindStringIndex(f.rest)
	if at == nil || f.beginsWith("--o", "--x") {
		return f.unexpected()
	}
	if at[0] > 0 {
		edge.Label, err = plain(unquote(f.rest[2:at[0]]), "link's label", maxShortLabel)
	}
	forward := f.rest[at[1]-1] == '>'
	switch f.rest = f.rest[at[1]:]; {
	case !forward && f.beginsWith("o", "x"), back && !forward:
		return errOtherLink
	case back:
		edge.Direction = wire.EdgeBoth
	case forward:
		edge.Direction = wire.EdgeForward
	default:
		edge.Direction = wire.EdgeNone
	}
	if f.take(""); err == nil && edge.Label == "" && f.take("|") {
		edge.Label, err = f.text("|", "link's label", maxShortLabel)
	}
	return err
}

var errOtherLink = errors.New("that style of link is not supported: use -->, --- or <-->, with a space before an id that begins with o or x")

// unexpected says what the rest of the line is, as far as that can be told.
func (f *flowchart) unexpected() error {
	switch {
	case f.rest == "":
		return errors.New("a node is missing at the end")
	case f.beginsWith(":::"):
		return errors.New("::: sets a style, which is not supported: remove it")
	case f.beginsWith("&"):
		return errors.New("& is not supported: write each link by itself")
	case f.beginsWith("--", "-.", "->", "==", "~~", "<-", "<=", "o--", "x--"):
		return errOtherLink
	default:
		return fmt.Errorf("%q cannot be read: an id is ASCII letters, digits and _, and other text goes in a label", wire.Cut(f.rest, maxShortLabel))
	}
}

// text takes a label, quoted or not, and what closes it.
func (f *flowchart) text(closing, what string, limit int) (string, error) {
	var text string
	var closed bool
	if quoted, ok := strings.CutPrefix(f.rest, `"`); ok {
		text, f.rest, _ = strings.Cut(quoted, `"`)
		f.take("")
		closed = f.take(closing)
	} else {
		text, f.rest, closed = strings.Cut(f.rest, closing)
		if f.take(""); strings.ContainsAny(text, `[](){}"`) && closed {
			return "", fmt.Errorf("a %s that holds brackets must be in quotes", what)
		}
	}
	if !closed {
		return "", fmt.Errorf("a %s is not closed by %s", what, closing)
	}
	return plain(text, what, limit)
}

func unquote(text string) string { return strings.Trim(strings.TrimSpace(text), `"`) }

// plain refuses a text that Mermaid would read as more than text, or that a diagram cannot hold.
func plain(text, what string, limit int) (string, error) {
	text = strings.Join(strings.Fields(text), " ")
	if found := patterns().markup.FindStringSubmatch(text); found != nil {
		kinds := []string{"HTML", "an entity code", "a Markdown string", "an icon"}
		return "", fmt.Errorf("a %s holds %s, and must be plain text", what, kinds[slices.Index(found[1:], found[0])])
	}
	switch length := len(utf16.Encode([]rune(text))); {
	case length == 0:
		return "", fmt.Errorf("a %s is empty", what)
	case length > limit:
		return "", fmt.Errorf("a %s has %d characters, and the limit is %d", what, length, limit)
	case strings.ContainsFunc(text, wire.Hidden):
		return "", fmt.Errorf("a %s holds a hidden character: %s", what, wire.Reveal(text))
	}
	return text, nil
}
