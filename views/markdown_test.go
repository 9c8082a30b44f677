package views_test

import (
	"context"
	"regexp"
	"slices"
	"strings"
	"testing"

	"golang.org/x/net/html"

	"clark/views"
)

func draw(t testing.TB, source string) string {
	t.Helper()
	var out strings.Builder
	if err := views.Markdown(source).Render(context.Background(), &out); err != nil {
		t.Fatal(err)
	}
	return out.String()
}

func TestMarkdown(t *testing.T) {
	t.Parallel()
	for source, want := range map[string]string{
		"**bold** ~~gone~~":              "<strong>bold</strong> <del>gone</del>",
		"<b>raw</b>":                     "&lt;b&gt;raw&lt;/b&gt;",
		"<div>\n*block*\n</div>":         "&lt;div&gt;<br>\n<em>block</em>",
		"[here](/app?a=1&b=2)":           `<a href="/app?a=1&amp;b=2">here</a>`,
		"[run](javascript:alert(1))":     "<p>run</p>",
		"![chart](https://a.test/c.png)": `<a href="https://a.test/c.png" target="_blank" rel="noopener noreferrer nofollow">chart</a>`,
		"[![badge](/b.png)](/page)":      `<a href="/page">badge</a>`,
		"<me@a.test>":                    `<a href="mailto:me@a.test">me@a.test</a>`,
		"See http://localhost:1/a, then": `>http://localhost:1/a</a>, then`,
		"|a|\n|-:|\n|b|":                 `<td align="right">b</td>`,
		"- [x] done":                     `type="checkbox"`,
		"# Prompt":                       "<h1>Prompt</h1>",
		"```nonsense\na < b\n```":        "<code>a &lt; b</code>",
	} {
		if got := draw(t, source); !strings.Contains(got, want) {
			t.Errorf("%q gives %q, want it to hold %q", source, got, want)
		}
	}
}

// corpus tries to get markup, a script URL or an image into a page.
var corpus = []string{
	"<script>alert(1)</script>", "<img src=x onerror=alert(1)>", "<svg/onload=alert(1)>", "<style>*{display:none}</style>",
	"<!-- a --><?b?><![CDATA[c]]>", "<iframe\nsrc=//a.test>", `<button data-api="POST /stop">a</button>`,
	"[a](javascript:alert(1))", "[a](JaVaScRiPt:alert(1))", "[a](&#106;avascript:alert(1))", "[a](javascript&colon;alert(1))",
	"[a](java&#9;script:alert(1))", "[a](< javascript:alert(1)>)", "[a](&#1;javascript:alert(1))", `[a](javascript\:alert(1))`,
	"[a](&amp;#106;avascript:alert(1))", "[a](data:text/html,<b>)", "[a](vbscript:b)", "[a](file:///a)", "[a](blob:b)",
	"<javascript:alert(1)>", "[a][b]\n\n[b]: javascript:alert(1)", `[a](/b"onclick="c)`, `[a](/b '"onclick="c')`,
	"![a](https://a.test/b.png)", "![](data:image/svg+xml,<svg>)", "![a][b]\n\n[b]: //a.test", `![a"onerror="b](c)`,
	"```\"><script>\na\n```", "```html\n</code></pre><script>alert(1)</script>\n```", "```js\n'</span><img src=x>", "    <b>",
	"`<b>`", "# a {#prompt onclick=b}", "|<b>|\n|-|\n|<img src=x>|", "www.a.test/<b>", "&lt;b&gt; &#60;b&#62;", "\x00<b\xff>",
}

// allowed lists the elements that Markdown and its code blocks are made of, with their attributes.
var allowed = map[string][]string{
	"p": nil, "br": nil, "hr": nil, "em": nil, "strong": nil, "del": nil, "code": nil, "blockquote": nil,
	"h1": nil, "h2": nil, "h3": nil, "h4": nil, "h5": nil, "h6": nil, "ul": nil, "ol": {"start"}, "li": nil,
	"table": nil, "thead": nil, "tbody": nil, "tr": nil, "th": {"align"}, "td": {"align"},
	"a": {"href", "target", "rel"}, "input": {"checked", "disabled", "type"}, "div": {"class", "dir"}, "span": {"class"},
	"figure": {"class", "data-copy-scope"}, "figcaption": nil, "pre": {"tabindex", "dir", "data-copy-text"},
	"button": {"type", "class", "data-copy"}, "svg": {"class", "viewbox", "aria-hidden"}, "path": {"d"},
}

var (
	ignoredInURL = regexp.MustCompile(`[\x00-\x20]`)
	scheme       = regexp.MustCompile(`^[a-z][a-z0-9+.-]*:`)
)

func FuzzMarkdownIsInert(f *testing.F) {
	for _, source := range corpus {
		f.Add(source)
	}
	f.Fuzz(func(t *testing.T, source string) {
		drawn := draw(t, source)
		for tokens := html.NewTokenizer(strings.NewReader(drawn)); tokens.Next() != html.ErrorToken; {
			token := tokens.Token()
			attributes, known := allowed[token.Data]
			if token.Type != html.TextToken && !known {
				t.Fatalf("%q gives %s", source, token)
			}
			for _, attribute := range token.Attr {
				found := scheme.FindString(strings.ToLower(ignoredInURL.ReplaceAllString(attribute.Val, "")))
				if !slices.Contains(attributes, attribute.Key) || !slices.Contains([]string{"", "http:", "https:", "mailto:"}, found) {
					t.Fatalf("%q gives %s", source, token)
				}
			}
		}
	})
}

// costly are texts that a parser takes more than linear time or space for, by size.
var costly = map[string]func(n int) string{
	"quotes":   func(n int) string { return strings.Repeat(">", n) },
	"lists":    func(n int) string { return strings.Repeat("1. ", n) + "a" },
	"links":    func(n int) string { return strings.Repeat("[a](", n) },
	"brackets": func(n int) string { return strings.Repeat("[", n) + strings.Repeat("]", n) },
	"emphasis": func(n int) string { return strings.Repeat("*a_ ", n) },
	"table": func(n int) string {
		return strings.Repeat("|a", n) + "\n" + strings.Repeat("|-", n) + strings.Repeat("\na", n)
	},
	"references": func(n int) string { return "[a]: /" + strings.Repeat("b", n) + strings.Repeat("\n\n[a]", n) },
	"length":     func(n int) string { return strings.Repeat("some words, and then more\n\n", n) },
}

func TestCostlyTextIsShownWholeButPlain(t *testing.T) {
	t.Parallel()
	for name, text := range costly {
		source := text(20_000)
		if got := draw(t, source); got != `<div class="plain" dir="auto">`+html.EscapeString(source)+"</div>" {
			t.Errorf("%s gives %d bytes that begin %.80q", name, len(got), got)
		}
	}
}

func BenchmarkMarkdown(b *testing.B) {
	texts := map[string]string{"reply": strings.Repeat("Some **words** and `code`.\n\n```go\nfunc f(a int) { return \"b\" }\n```\n\n", 10)}
	for name, text := range costly {
		texts[name] = text(5000)
	}
	for name, source := range texts {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				draw(b, source)
			}
		})
	}
}
