package policy

import (
	"path"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"clark/server/wire"
)

const (
	// unknownWord stands for a word whose value only running would show. It is
	// no character, and a line that holds it is opaque.
	unknownWord = "\uFFFF"

	maxNesting = 8
	// The parser recurses, so what it is given is bounded.
	maxLineLength = 128 << 10
	maxOpenings   = 5000

	maxReads = 500
)

// Shell is where a command line runs.
type Shell struct {
	Dir string
	// Roots are the folders of a person's own machine that Clark may use. Reading
	// elsewhere there is not a plain read. In the sandbox there are none.
	Roots []string
}

// Parts returns all that a command line would do, whichever branches it takes. On an own
// machine, reads are the paths and globs that it takes to be within the roots. Their text
// says so, but only the machine knows its symlinks: if one leads out, add Outside.
func (s Shell) Parts(line string) (parts []Part, reads []string) {
	r := reader{Shell: s, dirs: []string{s.Dir}}
	r.script(line)
	if r.loops && len(r.dirs) > 1 && len(s.Roots) > 0 || len(r.dirs)*len(r.names) > maxReads {
		return append(r.parts, Outside), nil
	}
	for _, dir := range r.dirs {
		for _, name := range r.names {
			reads = append(reads, from(dir, name))
		}
	}
	return r.parts, slices.Compact(slices.Sorted(slices.Values(reads)))
}

// Outside is a read that may leave the roots of an own machine.
var Outside = Part{Category: wire.CategoryLocalWrite, Ungrantable: true}

func from(dir, name string) string {
	if path.IsAbs(name) {
		return path.Clean(name)
	}
	return path.Join(dir, name)
}

// Pushes reports whether one of the parts is a git push.
func Pushes(parts []Part) bool {
	return slices.ContainsFunc(parts, func(part Part) bool {
		if len(part.Words) == 0 || path.Base(part.Words[0]) != "git" {
			return false
		}
		command, _, _ := gitCommand(part.Words[1:])
		return command == "push"
	})
}

type reader struct {
	Shell
	parts []Part
	depth int

	dirs  []string // Every folder that the line may be in.
	names []string // What it reads there.
	loops bool
}

func (r *reader) opaque() {
	r.parts = append(r.parts, Part{Category: wire.CategoryDestructive, Opaque: true, Ungrantable: true})
}

// beyondPatterns adds something that a grant for the program's name must not cover.
func (r *reader) beyondPatterns(category wire.Category) {
	r.parts = append(r.parts, Part{Category: category, Ungrantable: true})
}

func (r *reader) script(text string) {
	r.depth++
	defer func() { r.depth-- }()
	openings := strings.Count(text, "(") + strings.Count(text, "{") + strings.Count(text, "[")
	if r.depth > maxNesting || len(text) > maxLineLength || openings > maxOpenings || strings.ContainsAny(text, unknownWord+"\x00\r") {
		r.opaque() // Bash and the parser disagree about carriage returns.
		return
	}
	file, err := syntax.NewParser(syntax.Variant(syntax.LangBash)).Parse(strings.NewReader(text), "")
	if err != nil {
		r.opaque()
		return
	}
	syntax.Walk(file, func(node syntax.Node) bool {
		r.visit(node)
		return true
	})
}

func (r *reader) visit(node syntax.Node) {
	switch node := node.(type) {
	case *syntax.CallExpr:
		words := make([]string, len(node.Args))
		for i, arg := range node.Args {
			words[i] = resolve(arg)
		}
		r.command(words)
	case *syntax.Redirect:
		r.redirect(node)
	case *syntax.Assign:
		if node.Name == nil || node.Index != nil {
			r.beyondPatterns(wire.CategoryLocalWrite)
		} else {
			r.variable(node.Name.Value)
		}
	case *syntax.ForClause, *syntax.WhileClause:
		r.loops = true
	case *syntax.WordIter:
		r.variable(node.Name.Value)
	case *syntax.ParamExp:
		if node.Exp != nil && node.Exp.Op == syntax.OtherParamOps { // ${x@P} runs what x holds.
			r.opaque()
		} else if node.Index != nil || node.Slice != nil || node.Excl || node.Exp != nil {
			r.beyondPatterns(wire.CategoryLocalWrite)
		}
	case *syntax.FuncDecl, *syntax.CoprocClause, *syntax.ArithmExp, *syntax.ArithmCmd, *syntax.LetClause, *syntax.CStyleLoop, *syntax.TestClause:
		// A function can take a harmless program's name, and arithmetic can run a subscript.
		r.beyondPatterns(wire.CategoryLocalWrite)
	}
}

var harmlessVariables = set(`CI NO_COLOR FORCE_COLOR TERM LANG LC_ALL TZ NODE_ENV DEBUG RUST_BACKTRACE RUST_LOG CGO_ENABLED GOOS GOARCH PYTHONUNBUFFERED`)

// variable notes a setting, such as PATH or LD_PRELOAD, that can change what a name runs.
func (r *reader) variable(name string) {
	if lowerCase := name == strings.ToLower(name) && !strings.Contains(name, "_"); !lowerCase && !harmlessVariables[name] {
		r.beyondPatterns(wire.CategoryLocalWrite)
	}
}

func (r *reader) redirect(redirect *syntax.Redirect) {
	target := resolve(redirect.Word)
	switch op := redirect.Op; {
	case op == syntax.Hdoc || op == syntax.DashHdoc || op == syntax.WordHdoc:
	case (op == syntax.DplOut || op == syntax.DplIn) && strings.Trim(target, "0123456789-") == "":
	case target == "/dev/null" || target == "/dev/stdout" || target == "/dev/stderr":
	case strings.HasPrefix(target, "/dev/tcp/") || strings.HasPrefix(target, "/dev/udp/"):
		r.beyondPatterns(wire.CategoryExternalWrite)
	case op == syntax.RdrIn:
		r.reads([]string{target})
	case target == unknownWord:
		r.beyondPatterns(wire.CategoryDestructive)
	default:
		part := Writing(from(r.Dir, target), "")
		part.Ungrantable = true // A cd or a link could put it anywhere.
		r.parts = append(r.parts, part)
	}
}

// reads notes arguments that may name something outside the roots.
func (r *reader) reads(args []string) {
	if len(r.Roots) == 0 {
		return
	}
	if slices.ContainsFunc(args, r.leavesRoots) {
		r.parts = append(r.parts, Outside)
		return
	}
	for _, arg := range args {
		if _, value, ok := strings.Cut(arg, "="); ok && strings.HasPrefix(arg, "--") {
			arg = value
		} else if len(arg) > 2 && strings.HasPrefix(arg, "-") {
			r.names = append(r.names, arg[2:]) // As in -fFILE.
		}
		if arg != "/dev/null" {
			r.names = append(r.names, arg)
		}
	}
}

// enter notes a cd, which may or may not have happened by the time of any read.
func (r *reader) enter(target string) {
	for _, dir := range r.dirs[:min(len(r.dirs), maxReads-len(r.dirs))] {
		r.dirs = append(r.dirs, from(dir, target))
	}
}

func (r *reader) leavesRoots(arg string) bool {
	if strings.HasPrefix(arg, "-") { // As in --file=/x or -f/x.
		arg = arg[max(0, strings.IndexAny(arg, "/~.")):]
	}
	if arg == unknownWord || strings.HasPrefix(arg, "~") || strings.HasPrefix(arg, ".*") || slices.Contains(strings.Split(arg, "/"), "..") {
		return true
	}
	return path.IsAbs(arg) && arg != "/dev/null" && !slices.ContainsFunc(r.Roots, func(root string) bool { return Within(root, path.Clean(arg)) })
}

// resolve returns a word's value, or unknownWord. A glob stays as it is written.
func resolve(word *syntax.Word) string {
	if word == nil {
		return unknownWord
	}
	var value strings.Builder
	braces := false
	for _, part := range word.Parts {
		switch part := part.(type) {
		case *syntax.Lit:
			braces = braces || strings.Contains(strings.ReplaceAll(part.Value, "{}", ""), "{")
			value.WriteString(unescape(part.Value, ""))
		case *syntax.SglQuoted:
			if part.Dollar && strings.Contains(part.Value, `\`) {
				return unknownWord
			}
			value.WriteString(part.Value)
		case *syntax.DblQuoted:
			for _, inner := range part.Parts {
				literal, ok := inner.(*syntax.Lit)
				if !ok {
					return unknownWord
				}
				value.WriteString(unescape(literal.Value, "$`\"\\"))
			}
		default:
			return unknownWord
		}
	}
	if text := value.String(); !braces || !strings.Contains(text, ",") && !strings.Contains(text, "..") {
		return text
	}
	return unknownWord // {a,b} makes several words.
}

// unescape removes the backslashes that quote one of the characters, or with none given, any.
func unescape(text, characters string) string {
	var out strings.Builder
	for i := 0; i < len(text); i++ {
		if text[i] == '\\' && i+1 < len(text) && (characters == "" || strings.IndexByte(characters, text[i+1]) >= 0) {
			i++
		}
		out.WriteByte(text[i])
	}
	return out.String()
}
