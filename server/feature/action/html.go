package action

import (
	"net/url"
	"regexp"
	"strings"

	"golang.org/x/net/html"
)

var (
	unread = map[string]bool{"script": true, "style": true, "template": true, "svg": true, "noscript": true}
	// breaks is what an element puts before its content.
	breaks = map[string]string{
		"title": "\n\n# ", "h1": "\n\n# ", "h2": "\n\n## ", "h3": "\n\n### ", "h4": "\n\n#### ", "li": "\n- ", "td": " | ", "th": " | ",
		"p": "\n\n", "ul": "\n", "ol": "\n", "table": "\n\n", "blockquote": "\n\n", "section": "\n\n", "br": "\n", "div": "\n", "tr": "\n", "dt": "\n", "dd": "\n",
	}
	spaces     = regexp.MustCompile(`\s+`)
	blankLines = regexp.MustCompile(`\n\s*\n`)
)

// readable returns a page's text with its headings, lists, links and code. It reads
// tokens and builds no tree, so nesting costs nothing.
func readable(page string, base *url.URL) string {
	var (
		text         strings.Builder
		skipping     string
		link         string
		preformatted bool
	)
	for tokens := html.NewTokenizer(strings.NewReader(page)); tokens.Next() != html.ErrorToken; {
		switch token := tokens.Token(); {
		case skipping != "":
			if token.Type == html.EndTagToken && token.Data == skipping {
				skipping = ""
			}
		case token.Type == html.TextToken && preformatted:
			text.WriteString(token.Data)
		case token.Type == html.TextToken:
			text.WriteString(spaces.ReplaceAllString(token.Data, " "))
		case token.Type == html.CommentToken || token.Type == html.DoctypeToken:
		case token.Type == html.StartTagToken && unread[token.Data]:
			skipping = token.Data
		case token.Data == "pre":
			preformatted = token.Type == html.StartTagToken
			text.WriteString("\n```\n")
		case token.Data == "a" && token.Type == html.EndTagToken:
			text.WriteString(link)
			link = ""
		case token.Data == "a":
			link = target(token, base)
		case token.Type != html.EndTagToken:
			text.WriteString(breaks[token.Data])
		case strings.HasPrefix(breaks[token.Data], "\n\n"):
			text.WriteString("\n\n")
		}
	}
	return strings.TrimSpace(blankLines.ReplaceAllString(text.String(), "\n\n"))
}

func target(anchor html.Token, base *url.URL) string {
	for _, attribute := range anchor.Attr {
		if attribute.Key == "href" && !strings.HasPrefix(attribute.Val, "#") {
			if address, err := base.Parse(attribute.Val); err == nil && strings.HasPrefix(address.Scheme, "http") {
				return " (" + address.String() + ")"
			}
		}
	}
	return ""
}
