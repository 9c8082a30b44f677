package views

import (
	"cmp"
	"strings"
	"time"

	"github.com/a-h/templ"
	"github.com/alecthomas/chroma/v2"
	"github.com/alecthomas/chroma/v2/lexers"
)

// Code past these bounds is shown without colour.
const (
	maxHighlightBytes = 32 << 10
	maxLanguageBytes  = 30
	highlightTime     = 300 * time.Millisecond // For all the code of one text.
)

// tokenClasses are the classes of prose.css, by token type, subcategory or category.
var tokenClasses = map[chroma.TokenType]string{
	chroma.Comment:         "hl-comment",
	chroma.Keyword:         "hl-keyword",
	chroma.KeywordType:     "hl-type",
	chroma.OperatorWord:    "hl-keyword",
	chroma.NameTag:         "hl-keyword",
	chroma.NameBuiltin:     "hl-type",
	chroma.NameClass:       "hl-type",
	chroma.NameAttribute:   "hl-name",
	chroma.NameDecorator:   "hl-name",
	chroma.NameFunction:    "hl-name",
	chroma.LiteralString:   "hl-string",
	chroma.LiteralNumber:   "hl-number",
	chroma.GenericInserted: "hl-string",
	chroma.GenericDeleted:  "hl-deleted",
}

// highlight draws code, in colour as far as it gets before the deadline.
func highlight(language, code string, deadline time.Time) templ.Component {
	var out strings.Builder
	next := tokens(language, code, deadline)
	for code != "" && time.Now().Before(deadline) {
		token := next()
		rest, faithful := strings.CutPrefix(code, token.Value)
		if token == chroma.EOF || !faithful && token.Value != code+"\n" {
			break
		}
		if !faithful { // Lexers end the last line themselves.
			token.Value, rest = code, ""
		}
		code = rest
		if class := cmp.Or(tokenClasses[token.Type], tokenClasses[token.Type.SubCategory()], tokenClasses[token.Type.Category()]); class != "" {
			out.WriteString(`<span class="` + class + `">` + templ.EscapeString(token.Value) + `</span>`)
		} else {
			out.WriteString(templ.EscapeString(token.Value))
		}
	}
	return templ.Raw("<code>" + out.String() + templ.EscapeString(code) + "</code>")
}

func tokens(language, code string, deadline time.Time) chroma.Iterator {
	if language != "" && len(language) <= maxLanguageBytes && len(code) <= maxHighlightBytes && time.Now().Before(deadline) {
		if lexer := lexers.Get(language); lexer != nil {
			if iterator, err := lexer.Tokenise(nil, code); err == nil {
				return iterator
			}
		}
	}
	return chroma.Literator()
}
