package locale

import (
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/danielgtaylor/huma/v2/validation"
)

// Where a text that the dashboard may show is written: as an argument of such a
// function, or the value of such a field.
var (
	refusers = strings.Fields(`Refuse Invalid Forbidden Conflict Faultf Body Failure failure detail
		breach consentInvalid fail failed fault faultOn invalid invalidResponse passkeyRefused refuse refused
		signInFailed tooLarge unauthenticated unavailable unreadable unsupported usedUp`)
	nounRefusers = []string{"NotFound", "OrNotFound", "Removed"}
)

// shownErrors holds the files whose plain errors become part of a refusal or are stored as a cause.
var shownErrors = regexp.MustCompile(`^(auth/client|server/(wire/|platform/egress/|core/(policy/|prefs/(service|timezone)|brief/(settings|instructions/)|notice/settings)|` +
	`runner/(adapter|read)|feature/(bundle/curate|connector/(discovery|remote|grant)|decision/extract|portable/(chatgpt|claude|foreign|own|row)|routine/task|tiles/policy|workflow/(value|template))))`)

// unshown gives, by the start of their paths, the files whose refusals no page shows.
var unshown = map[string][]string{
	"only a program speaks this protocol": {
		"server/client/", "server/surface/mcp/", "server/surface/oauth/", "server/surface/openai/",
		"server/surface/socket/socket", "server/core/workspace/proxy/proxy",
	},
	"only the model calls a tool": {
		"server/surface/tools/", "server/feature/action/", "server/feature/terminal/assist", "server/core/agent/tool", "server/core/agent/disclosure",
		"server/core/artifact/policy", "server/core/artifact/brief", "server/core/brief/lookup", "server/platform/document/table",
		"server/platform/document/value", "server/platform/document/json", "server/platform/document/delimited", "server/runner/search",
	},
	"only the model gives a widget its props": {"server/feature/widget/"},
	"only a routine's own code hears this":    {"server/feature/routine/capability"},
	"a tracker's provider is a program apart": {"server/feature/tracker/github/"},
	"only the command line runs this":         {"server/feature/doctor/doctor", "server/doctor"},
}

// A person's own use of a widget is refused in these.
var widgetUse = regexp.MustCompile(`^server/feature/widget/(act|export|pin|sample)\.go`)

var humaFaults = []string{
	validation.MsgExpectedRequiredProperty, validation.MsgUnexpectedProperty, validation.MsgExpectedOneOf, validation.MsgExpectedMatchPattern,
	validation.MsgExpectedBePattern, validation.MsgExpectedMinLength, validation.MsgExpectedMaxLength, validation.MsgExpectedMinItems,
	validation.MsgExpectedMaxItems, validation.MsgExpectedArrayItemsUnique, validation.MsgExpectedMinimumNumber, validation.MsgExpectedMaximumNumber,
	validation.MsgExpectedMinProperties, validation.MsgExpectedMaxProperties, validation.MsgExpectedRFC3339DateTime, validation.MsgExpectedRFC3339Date,
	validation.MsgExpectedBoolean, validation.MsgExpectedNumber, validation.MsgExpectedInteger, validation.MsgExpectedString,
	validation.MsgExpectedArray, validation.MsgExpectedObject,
	"request body is too large limit=%d bytes", "invalid integer", // Huma has no names for these.
}

// formatOf returns the format that an expression amounts to, with %s for what is joined to its literals.
func formatOf(node ast.Node) (format string, literal bool) {
	switch e := node.(type) {
	case *ast.BasicLit:
		text, err := strconv.Unquote(e.Value)
		return text, err == nil
	case *ast.BinaryExpr:
		left, leftLiteral := formatOf(e.X)
		right, rightLiteral := formatOf(e.Y)
		if e.Op == token.ADD && (leftLiteral || rightLiteral) {
			return left + right, true
		}
	}
	return "%s", false
}

// userOf names the function or field that a node is given to, past any fmt.Sprintf.
func userOf(stack []ast.Node) string {
	var user ast.Expr
	switch parent := stack[len(stack)-1].(type) {
	case *ast.CallExpr:
		user = parent.Fun
	case *ast.KeyValueExpr:
		user = parent.Key
	}
	if selector, ok := user.(*ast.SelectorExpr); ok {
		user = selector.Sel
	}
	switch name, _ := user.(*ast.Ident); {
	case name == nil:
		return ""
	case name.Name == "Sprintf":
		return userOf(stack[:len(stack)-1])
	default:
		return name.Name
	}
}

// describesOperation reports whether a node is within a literal of gate.Operation.
func describesOperation(stack []ast.Node) bool {
	return slices.ContainsFunc(stack, func(node ast.Node) bool {
		literal, ok := node.(*ast.CompositeLit)
		return ok && literal.Type != nil && types.ExprString(literal.Type) == "gate.Operation"
	})
}

func shown(path string) bool {
	starts := slices.Concat(slices.Collect(maps.Values(unshown))...)
	return widgetUse.MatchString(path) || !slices.ContainsFunc(starts, func(start string) bool { return strings.HasPrefix(path, start) })
}

// eachSource parses the hand-written Go files that ship, under some folders of the module.
func eachSource(t *testing.T, visit func(path string, file *ast.File), folders ...string) {
	t.Helper()
	module, apart := os.DirFS("../../.."), regexp.MustCompile(`_test\.go$|_templ\.go$|/store/|test/`)
	for _, folder := range folders {
		err := fs.WalkDir(module, folder, func(path string, _ fs.DirEntry, err error) error {
			if err != nil || !strings.HasSuffix(path, ".go") || apart.MatchString(path) {
				return err
			}
			source, err := fs.ReadFile(module, path)
			if err != nil {
				return err
			}
			file, err := parser.ParseFile(token.NewFileSet(), path, source, parser.SkipObjectResolution)
			if err == nil {
				visit(path, file)
			}
			return err
		})
		if err != nil {
			t.Fatal(err)
		}
	}
}

func TestEveryRefusalHasAPhraseAndEveryPhraseASource(t *testing.T) {
	t.Parallel()
	known, leftOver := map[string]bool{}, map[string]bool{}
	for _, p := range phrases() {
		if known[p.format] {
			t.Errorf("%q is in two files", p.format)
		}
		known[p.format], leftOver[p.format] = true, true
	}
	meet := func(path, format string, needed bool) {
		delete(leftOver, strings.TrimPrefix(strings.TrimPrefix(format, "%s\n"), "\n")) // A result's last line.
		if delete(leftOver, format); needed && !known[format] {
			known[format] = true
			t.Errorf("%s needs this in phrases/:\n%q: {\"vi\": \"\", \"pt-BR\": \"\"},", path, format)
		}
	}
	for _, format := range humaFaults {
		meet("Huma", format, true)
	}
	workflows, _ := filepath.Glob("../../feature/workflow/builtin/*.yaml")
	description := regexp.MustCompile(`(?m)description: "?(.*?)"?(?: })?$`)
	for _, path := range workflows {
		source, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		for _, found := range description.FindAllStringSubmatch(string(source), -1) {
			meet(path, found[1], true)
		}
	}
	prose := regexp.MustCompile(`[a-z]{2} | [a-z]{2}`)
	eachSource(t, func(path string, file *ast.File) {
		shown := shown(path)
		ast.PreorderStack(file, nil, func(node ast.Node, stack []ast.Node) bool {
			format, literal := formatOf(node)
			if !literal {
				return true
			}
			switch user := userOf(stack); {
			case slices.Contains(nounRefusers, user):
				meet(path, "there is no such "+format, shown)
			case user == "Description" && describesOperation(stack):
				meet(path, format, prose.MatchString(format))
			case format != "there is no such %s":
				plain := (user == "New" || user == "Errorf") && shownErrors.MatchString(path)
				meet(path, format, shown && (plain || slices.Contains(refusers, user)) && prose.MatchString(format))
			}
			return true
		})
	}, "auth", "db", "server", "views")
	for format := range leftOver {
		t.Errorf("nothing says %q any more: remove it from phrases/, or reword it", format)
	}
}

// Each phrase is filled as the code would fill it, and must come back as its own translation.
func TestEveryPhraseKeepsItsValues(t *testing.T) {
	t.Parallel()
	wrapped, fraction := strings.NewReplacer("%w", "%v", "]w", "]v", "%o", "%v", "%t", "%v"), regexp.MustCompile(`(70\d)\.0`)
	for _, p := range phrases() {
		var values []any
		for i, place := range verb.FindAllStringSubmatch(strings.ReplaceAll(p.format, "%%", ""), -1) {
			switch place[2] {
			case "d", "X":
				values = append(values, 700+i)
			case "f", "g":
				values = append(values, float64(700+i))
			default:
				values = append(values, fmt.Sprint("value", 700+i))
			}
		}
		fill := func(format string) string { return fmt.Sprintf(wrapped.Replace(format), values...) }
		for _, l := range languages()[1:] {
			want := fraction.ReplaceAllString(fill(p.in[l.Tag]), "$1,0")
			if want == "" || strings.Contains(want, "%!") {
				t.Errorf("%q in %s is missing, or has other verbs: %q", p.format, l.Tag, want)
				continue
			}
			got := l.byOnePhrase(p.topic, fill(p.format), maxNesting)
			if got != want {
				t.Errorf("%q in %s is %q, want %q", p.format, l.Tag, got, want)
			}
			for i := range values {
				if !strings.Contains(got, strconv.Itoa(700+i)) && !strings.Contains(got, fmt.Sprintf("%X", 700+i)) {
					t.Errorf("%q in %s loses its value %d", p.format, l.Tag, i+1)
				}
			}
		}
	}
}

func TestTranslation(t *testing.T) {
	t.Parallel()
	for _, c := range []struct{ name, language, english, want string }{
		{"English needs none", "en", "text must not be blank", ""},
		{"unknown", "vi", "a later release says this", ""},
		{"too long", "vi", strings.Repeat("text must not be blank; ", 400), ""},
		{"nested", "pt", "references.items[2] is not available: there is no such skill", "references.items[2] não está disponível: essa habilidade não existe"},
		{"a list with places", "pt", "body.a: expected number >= 1; body.b: expected length <= 80", "body.a: deve ser no mínimo 1; body.b: deve ter no máximo 80 caracteres"},
		{"lines", "vi", "line 2: id is given twice\nline 9: run is given twice", "dòng 2: id xuất hiện hai lần\ndòng 9: run xuất hiện hai lần"},
		{"a provider's sentence", "pt", "The provider is limiting requests. Slow down; now", "O provedor está limitando as requisições. Slow down; now"},
		{"a name stays", "pt", `there is already a project named "%d \" text must not be blank"`, `já existe um projeto chamado "%d \" text must not be blank"`},
		{"an operation", "pt", "your policy refused this: Run: a; b (Sandbox)", "sua política recusou isto: Executar: a; b (Sandbox)"},
		{"a card's title and detail", "pt", `Paused. This turn reached its budget of $1.50. Send "Continue" to go on.`, "Pausado. Este turno atingiu o orçamento de US$ 1,50. Envie “Continuar” para seguir."},
		{"a command's ending", "pt", "The stage a failed: It has ended.\n[exit code 2]", "A etapa a falhou: It has ended.\n[código de saída 2]"},
		{"a topic's phrase is not tried", "pt", "Search failed", ""},
		{"another's words stay", "pt", "git failed: text must not be blank; a: b\nc", "o git falhou: text must not be blank; a: b\nc"},
	} {
		if got := Negotiate(c.language).Translation(c.english); got != c.want {
			t.Errorf("%s: got %q, want %q", c.name, got, c.want)
		}
	}
}
