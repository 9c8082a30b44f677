package search

import (
	"strings"

	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/extension"
	"github.com/yuin/goldmark/text"
	"github.com/yuin/goldmark/util"

	"clark/server/wire"
)

// inMarkdown reports whether the dashboard draws what a hit is from as Markdown.
func inMarkdown(hit Hit) bool {
	return hit.Source == wire.FoundMessage && hit.Label == string(wire.RoleAssistant) ||
		hit.Source == wire.FoundFile && strings.HasSuffix(strings.ToLower(hit.Label), ".md")
}

// prose returns the words that a passage of Markdown shows, without its marks.
func prose(passage string) string {
	var words strings.Builder
	source := []byte(passage)
	document := goldmark.New(goldmark.WithExtensions(extension.Table, extension.Strikethrough, extension.TaskList)).Parser().Parse(text.NewReader(source))
	_ = ast.Walk(document, func(node ast.Node, entering bool) (ast.WalkStatus, error) { // It never fails.
		if !entering {
			return ast.WalkContinue, nil
		}
		if node.Type() == ast.TypeBlock {
			words.WriteByte(' ')
		}
		switch node := node.(type) {
		case *ast.Text:
			if value := node.Value(source); node.IsRaw() {
				words.Write(value)
			} else {
				words.Write(util.ResolveEntityNames(util.UnescapePunctuations(value)))
			}
			if node.SoftLineBreak() || node.HardLineBreak() {
				words.WriteByte(' ')
			}
		case *ast.AutoLink:
			words.Write(node.Label(source))
		case *ast.RawHTML: // A reply shows it as text.
			words.Write(node.Segments.Value(source))
		case *ast.FencedCodeBlock, *ast.CodeBlock, *ast.HTMLBlock:
			words.Write(node.Lines().Value(source))
		}
		return ast.WalkContinue, nil
	})
	return words.String()
}
