package runner

import (
	"cmp"
	"context"
	"errors"
	"io"
	"io/fs"
	"math"
	"os"
	"path"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/bmatcuk/doublestar/v4"

	"clark/server/wire"
)

const (
	defaultEntries, maxEntries = 1000, 10_000
	maxFolder                  = 100_000 // Entries read from one folder.
	maxGlob, maxGlobBraces     = 500, 4
	walkTimeout                = 15 * time.Second
)

// found is an entry that a walk came upon.
type found struct {
	fs.DirEntry
	name     string // Relative to the root.
	relative string // Relative to where the walk began.
	ignored  bool
}

// walk visits what lies below a folder, level by level, until visit returns false.
// It enters neither symlinks nor what is ignored, and says whether it saw everything.
func (at place) walk(ctx context.Context, depth int, visit func(found) bool) (complete bool, err error) {
	type folder struct {
		relative string
		depth    int
		rules    ignores
	}
	complete = true
	for queue := []folder{{".", 1, ignoresAbove(at.Root, at.name)}}; len(queue) > 0; queue = queue[1:] {
		dir := queue[0]
		name := path.Join(at.name, dir.relative)
		entries, err := readFolder(at.Root, name)
		if err != nil && dir.depth == 1 {
			return false, fileFault(at.path, err)
		}
		complete = complete && len(entries) < maxFolder
		rules := dir.rules.enter(at.Root, name)
		for _, entry := range entries {
			next := found{DirEntry: entry, name: path.Join(name, entry.Name()), relative: path.Join(dir.relative, entry.Name())}
			next.ignored = entry.Name() == ".git" || rules.cover(next.name, entry.IsDir())
			if ctx.Err() != nil || !visit(next) {
				return false, nil
			}
			if entry.IsDir() && !next.ignored && dir.depth < depth {
				queue = append(queue, folder{next.relative, dir.depth + 1, rules})
			}
		}
	}
	return complete, nil
}

func readFolder(root *os.Root, name string) ([]fs.DirEntry, error) {
	dir, err := root.OpenFile(name, os.O_RDONLY|syscall.O_DIRECTORY, 0)
	if err != nil {
		return nil, err
	}
	defer dir.Close()
	entries, err := dir.ReadDir(maxFolder)
	if errors.Is(err, io.EOF) {
		err = nil
	}
	slices.SortFunc(entries, func(a, b fs.DirEntry) int { return strings.Compare(a.Name(), b.Name()) })
	return entries, err
}

// globFilter returns a test of relative paths. An empty glob passes them all.
func globFilter(glob string) (func(string) bool, error) {
	if len(glob) > maxGlob || strings.Count(glob, "{") > maxGlobBraces {
		return nil, wire.Invalid("a glob holds at most %d bytes and %d pairs of braces", maxGlob, maxGlobBraces)
	}
	if !doublestar.ValidatePattern(glob) || path.IsAbs(glob) {
		return nil, wire.Invalid("%q is not a glob relative to the folder, such as *.go or src/**/*.{js,ts}", glob)
	}
	if !strings.Contains(glob, "/") {
		glob = "**/" + cmp.Or(glob, "*")
	}
	glob = strings.TrimPrefix(glob, "./")
	return func(name string) bool { return doublestar.MatchUnvalidated(glob, name) }, nil
}

// comparePaths puts what a folder holds straight after it.
func comparePaths(a, b string) int {
	return slices.Compare(strings.Split(a, "/"), strings.Split(b, "/"))
}

func (p *person) list(ctx context.Context, request listRequest) (Listing, error) {
	if request.Depth < 0 || request.Limit < 0 {
		return Listing{}, wire.Invalid("the depth and the limit cannot be negative")
	}
	wanted, err := globFilter(request.Glob)
	if err != nil {
		return Listing{}, err
	}
	at, err := p.locate(request.Path)
	if err != nil {
		return Listing{}, err
	}
	defer at.Close()
	ctx, cancel := context.WithTimeout(ctx, walkTimeout)
	defer cancel()

	depth, limit := cmp.Or(request.Depth, 1), min(cmp.Or(request.Limit, defaultEntries), maxEntries)
	if request.Glob != "" {
		depth = cmp.Or(request.Depth, math.MaxInt)
	}
	entries := []Entry{}
	complete, err := at.walk(ctx, depth, func(entry found) bool {
		if !wanted(entry.relative) {
			return true
		}
		if len(entries) == limit {
			return false
		}
		if info, err := entry.Info(); err == nil {
			entries = append(entries, Entry{
				Name: entry.relative, Dir: entry.IsDir(), Symlink: entry.Type() == fs.ModeSymlink, Ignored: entry.ignored,
				Size: info.Size(), Modified: info.ModTime(),
			})
		}
		return true
	})
	slices.SortFunc(entries, func(a, b Entry) int { return comparePaths(a.Name, b.Name) })
	return Listing{Path: at.path, Entries: entries, Truncated: !complete}, err
}
