package runner

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"

	"clark/server/wire"
)

const (
	maxPath     = 4096
	maxSymlinks = 40
)

// root is a folder that file access is held to.
type root struct {
	path  string // As requests and commands name it.
	alias string // As its owner named it, perhaps through symlinks.
	dir   string // On this host.
}

func ownRoots(dirs []string) ([]root, error) {
	var roots []root
	for _, dir := range dirs {
		alias, err := filepath.Abs(dir)
		if err != nil {
			return nil, err
		}
		resolved, err := filepath.EvalSymlinks(alias + "/.")
		if err != nil {
			return nil, fmt.Errorf("the root %s is not a folder: %w", dir, err)
		}
		roots = append(roots, root{path: resolved, alias: alias, dir: resolved})
	}
	return roots, nil
}

// below returns name relative to dir, if dir is or holds it.
func below(dir, name string) (string, bool) {
	if name == dir {
		return ".", true
	}
	rest, ok := strings.CutPrefix(name, strings.TrimSuffix(dir, "/")+"/")
	return cmp.Or(rest, "."), ok
}

// place is a path within an open root. Every access goes through the root, so a
// symlink that appears after the path was resolved still leads nowhere outside.
type place struct {
	*os.Root
	path string // Absolute, as requests name it.
	name string // Relative to the root.
}

// locate resolves a path as a command would see it, and refuses one that leaves
// the roots. A relative path starts at the first root. The caller closes the place.
func (p *person) locate(name string) (place, error) {
	if len(name) > maxPath || strings.ContainsRune(name, 0) {
		return place{}, wire.Invalid("a path holds at most %d bytes, and no NUL character", maxPath)
	}
	at, ahead := p.roots[0].path, []string(nil)
	turnTo := func(target string) {
		if path.IsAbs(target) {
			at, target = "/", p.unalias(target)
		}
		ahead = append(strings.Split(target, "/"), ahead...)
	}
	turnTo(name)
	for links := 0; len(ahead) > 0; {
		next := path.Join(at, ahead[0])
		ahead = ahead[1:]
		target, err := p.readlink(next)
		switch {
		case errors.Is(err, errOutside):
			return place{}, p.outside(name)
		case err != nil: // It is no symlink; anything worse shows when it is used.
			at = next
		case links == maxSymlinks:
			return place{}, fileFault(name, syscall.ELOOP)
		default:
			links++
			turnTo(target)
		}
	}
	found, err := p.open(at)
	if errors.Is(err, errOutside) {
		return found, p.outside(name)
	}
	return found, fileFault(name, err)
}

func (p *person) escape(_ context.Context, patterns []string) (bool, error) {
	for _, pattern := range patterns {
		// Shells differ over brackets, so a name that has one is taken to match all.
		matches, _ := filepath.Glob(bracketed.ReplaceAllString(pattern, "*")) // Without them no pattern is bad.
		for _, name := range append(matches, pattern) {
			at, err := p.locate(name)
			if wire.CodeOf(err) == CodeOutsideRoots {
				return true, nil
			}
			if err == nil {
				_ = at.Close()
			}
		}
	}
	return false, nil
}

var bracketed = regexp.MustCompile(`[^/]*[[\\][^/]*`)

var errOutside = errors.New("outside the roots")

func (p *person) unalias(name string) string {
	for _, root := range p.roots {
		if rest, ok := below(root.alias, name); ok {
			return root.path + "/" + rest
		}
	}
	return name
}

func (p *person) readlink(name string) (string, error) {
	if slices.ContainsFunc(p.roots, func(root root) bool { _, ok := below(name, root.path); return ok }) {
		return "", syscall.EINVAL // The way to a root has no symlinks.
	}
	at, err := p.open(name)
	if err != nil {
		return "", err
	}
	defer at.Close()
	return at.Readlink(at.name)
}

// open opens the outermost root that holds a clean path.
func (p *person) open(name string) (place, error) {
	found, dir := place{path: name}, ""
	for _, root := range p.roots {
		if rest, ok := below(root.path, name); ok && (dir == "" || len(root.dir) < len(dir)) {
			found.name, dir = rest, root.dir
		}
	}
	if dir == "" {
		return found, errOutside
	}
	var err error
	found.Root, err = os.OpenRoot(dir)
	return found, err
}

func (p *person) outside(name string) error {
	return wire.Forbidden(CodeOutsideRoots, "%s leads outside %s", name, strings.Join(p.daemon.info.Roots, " and "))
}

// workingDir resolves the folder that a command starts in.
func (p *person) workingDir(name string) (string, error) {
	at, err := p.locate(name)
	if err != nil {
		return "", err
	}
	defer at.Close()
	info, err := at.Stat(at.name)
	if err == nil && !info.IsDir() {
		err = syscall.ENOTDIR
	}
	return at.path, fileFault(at.path, err)
}

// fileFault words a failure for whoever named the path, without the host's own paths.
func fileFault(name string, err error) error {
	if err == nil || wire.CodeOf(err) != "" {
		return err
	}
	if errors.Is(err, fs.ErrNotExist) {
		return wire.Refuse(http.StatusNotFound, wire.CodeNotFound, "%s does not exist", name)
	}
	for errors.Unwrap(err) != nil {
		err = errors.Unwrap(err)
	}
	return wire.Conflict(CodeFileRefused, "%s: %v", name, err)
}
