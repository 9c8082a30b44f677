// Package manual searches Clark's own documentation, rewritten to hold this
// server's address.
package manual

import (
	"fmt"
	"io/fs"
	"regexp"
	"strings"
	"sync"

	"clark/server/wire"
)

// Path is where the dashboard shows the manual. A page's name follows.
const Path = "/app/manual/"

const overviewPage = "about"

// The address that the documentation uses for a server.
const (
	exampleOrigin = "http://localhost:8765"
	exampleSocket = "ws://localhost:8765"
)

var (
	pageLink    = regexp.MustCompile(`\]\(([a-z-]+)\.md(#[^)]*)?\)`)
	notInAnchor = regexp.MustCompile(`[^\w -]`)
)

// Manual is the documentation and its index.
type Manual struct {
	pages    []Page
	overview Passage
	index    func() index // Made at the first question, which many nodes are never asked.
}

// Page is one file of the documentation.
type Page struct {
	Name, Title, Markdown string
}

// Passage is the text under one heading.
type Passage struct {
	Page, Heading string // Titles. They are the same for a page's introduction.
	Text          string
	URL           string

	place string // The end of URL: the page's name, and any anchor.
}

// Markdown presents the passage with its source.
func (p Passage) Markdown() string {
	return fmt.Sprintf("### %s\n\n%s\n\n%s", p.Heading, p.Text, fmt.Sprintf("From the manual: [%s](%s)", p.Page, p.URL))
}

// Link is the passage's heading as a link to it.
func (p Passage) Link() string { return fmt.Sprintf("[%s](%s)", p.Heading, p.URL) }

// New reads the Markdown files of docs, for a server at origin.
func New(docs fs.FS, origin string) (*Manual, error) {
	files, err := fs.Glob(docs, "*.md")
	if err != nil {
		return nil, err
	}
	addresses := strings.NewReplacer(exampleOrigin, origin, exampleSocket, "ws"+strings.TrimPrefix(origin, "http"))
	m := &Manual{}
	for _, file := range files {
		content, err := fs.ReadFile(docs, file)
		if err != nil {
			return nil, err
		}
		page := Page{Name: strings.TrimSuffix(file, ".md")}
		page.Markdown = pageLink.ReplaceAllString(addresses.Replace(string(content)), "]("+origin+Path+"$1$2)")
		firstLine, _, _ := strings.Cut(page.Markdown, "\n")
		page.Title = strings.TrimLeft(firstLine, "# ")
		m.pages = append(m.pages, page)
		if page.Name == overviewPage {
			m.overview = split(page, origin)[0]
		}
	}
	m.index = sync.OnceValue(func() index {
		var passages []Passage
		for _, page := range m.pages {
			passages = append(passages, split(page, origin)...)
		}
		return newIndex(passages)
	})
	return m, nil
}

// Pages returns every page, by name.
func (m *Manual) Pages() []Page { return m.pages }

// Overview returns the passage that says what Clark is.
func (m *Manual) Overview() Passage { return m.overview }

// Search returns at most limit passages that match a question, best first. A question
// of only common words, such as "what can you do?", gets the overview.
func (m *Manual) Search(question string, limit int) []Passage {
	wanted := terms(inEnglish(wire.Cut(question, maxQuestionLength)))
	if len(wanted) == 0 {
		return []Passage{m.overview}
	}
	return m.index().search(wanted, limit)
}

// Anchor returns the id that a heading has on its page.
func Anchor(heading string) string {
	return strings.NewReplacer(" ", "-", "_", "-").Replace(strings.ToLower(notInAnchor.ReplaceAllString(heading, "")))
}

func split(page Page, origin string) (passages []Passage) {
	passage, fenced := Passage{Page: page.Title, place: page.Name}, false
	finish := func() {
		if passage.Text = strings.TrimSpace(passage.Text); passage.Text != "" {
			passage.URL = origin + Path + passage.place
			passages = append(passages, passage)
		}
	}
	for line := range strings.Lines(page.Markdown) {
		if strings.HasPrefix(strings.TrimSpace(line), "```") {
			fenced = !fenced
		}
		if fenced || !strings.HasPrefix(line, "#") {
			passage.Text += line
			continue
		}
		finish()
		passage.Heading, passage.Text = strings.TrimSpace(strings.TrimLeft(line, "#")), ""
		if passage.Heading != page.Title {
			passage.place = page.Name + "#" + Anchor(passage.Heading)
		}
	}
	finish()
	return passages
}
