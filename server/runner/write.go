package runner

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"io"
	"io/fs"
	"net/http"
	"os"
	"path"
	"slices"
	"strings"

	"clark/server/wire"
)

func (p *person) writeFile(name string, content io.Reader, expect string) (digest string, err error) {
	if expect != Absent && expect != Anything && len(expect) != 2*sha256.Size {
		return "", wire.Invalid("a write must expect a digest, %q or %q", Absent, Anything)
	}
	at, err := p.locate(name)
	if err != nil {
		return "", err
	}
	defer at.Close()
	digest, err = p.replace(at, content, expect)
	return digest, fileFault(at.path, err)
}

// replace writes a draft beside the file, and renames it if the file is still as expected.
func (p *person) replace(at place, content io.Reader, expect string) (string, error) {
	old, err := at.expected(expect)
	if err != nil {
		return "", err
	}
	if err := p.makeParents(at); err != nil {
		return "", err
	}
	draftName := path.Join(path.Dir(at.name), ".clark-"+rand.Text())
	draft, err := at.OpenFile(draftName, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if err != nil {
		return "", err
	}
	defer draft.Close()
	defer at.Remove(draftName) //nolint:errcheck // It is gone once it has been renamed.
	if p.workspace != nil {
		err = draft.Chown(p.workspace.Owner(), p.workspace.Owner())
	}
	if err == nil && old != nil {
		err = draft.Chmod(old.Mode().Perm())
	}
	if err != nil {
		return "", err
	}

	hash, room := sha256.New(), &allowance{person: p}
	if old != nil {
		room.replaced = old.Size()
	}
	if _, err := io.Copy(io.MultiWriter(room, draft, hash), content); err != nil {
		return "", err
	}
	if err := draft.Sync(); err != nil {
		return "", err
	}
	p.replacing.Lock()
	defer p.replacing.Unlock()
	if _, err := at.expected(expect); err != nil {
		return "", err
	}
	return hex.EncodeToString(hash.Sum(nil)), at.Rename(draftName, at.name)
}

// expected returns the file, or nil if there is none, provided that it is as expected.
func (at place) expected(expect string) (fs.FileInfo, error) {
	file, info, err := openRegular(at.Root, at.name)
	switch {
	case errors.Is(err, fs.ErrNotExist) && (expect == Absent || expect == Anything):
		return nil, nil
	case errors.Is(err, fs.ErrNotExist):
		return nil, wire.Conflict(CodeFileChanged, "%s was deleted since it was read", at.path)
	case err != nil:
		return nil, err
	}
	defer file.Close()
	switch expect {
	case Anything:
		return info, nil
	case Absent:
		return nil, wire.Conflict(CodeFileChanged, "%s already exists: read it before replacing it", at.path)
	}
	hash := sha256.New()
	if _, err := io.Copy(hash, io.LimitReader(file, maxLinesFile+1)); err != nil {
		return nil, err
	}
	if hex.EncodeToString(hash.Sum(nil)) != expect {
		return nil, wire.Conflict(CodeFileChanged, "%s has changed since it was read: read it again", at.path)
	}
	return info, nil
}

func (p *person) makeParents(at place) error {
	dir := ""
	for part := range strings.SplitSeq(path.Dir(at.name), "/") {
		dir = path.Join(dir, part)
		err := at.Mkdir(dir, 0o777)
		if err == nil && p.workspace != nil {
			err = at.Lchown(dir, p.workspace.Owner(), p.workspace.Owner())
		}
		if err != nil && !errors.Is(err, fs.ErrExist) {
			return err
		}
	}
	return nil
}

// allowance counts an upload against the limit on a file and the workspace's cap.
type allowance struct {
	person   *person
	replaced int64 // The size of the file that gives way: a full workspace can still be edited.
	written  int64
}

func (a *allowance) Write(data []byte) (int, error) {
	n := int64(len(data))
	if a.written += n; a.written > MaxWriteFile {
		return 0, tooLarge("a file can be written with at most %s", size(MaxWriteFile))
	}
	if w := a.person.workspace; w != nil {
		if a.written > a.replaced && w.Free()+a.replaced < n && w.Recount()+a.replaced < n {
			return 0, wire.Refuse(http.StatusInsufficientStorage, CodeDiskFull,
				"the workspace holds at most %s: delete files to make room", size(a.person.daemon.limits.Disk))
		}
		w.Changed(n)
	}
	return len(data), nil
}

func (p *person) remove(_ context.Context, request byPath) (none, error) {
	// Only the parent is resolved, so that a symlink goes and not its target.
	dir, base := path.Split(strings.TrimRight(request.Path, "/"))
	holdsRoot := func(name string) bool {
		return slices.ContainsFunc(p.roots, func(root root) bool { _, ok := below(name, root.path); return ok })
	}
	refusal := wire.Conflict(CodeFileRefused, "%q cannot be removed: name a file or folder inside a root", request.Path)
	if base == "" || base == "." || base == ".." || holdsRoot(dir+base) {
		return none{}, refusal
	}
	parent, err := p.locate(dir)
	if err != nil {
		return none{}, err
	}
	defer parent.Close()
	if holdsRoot(path.Join(parent.path, base)) {
		return none{}, refusal
	}
	name := path.Join(parent.name, base)
	if _, err = parent.Lstat(name); err == nil {
		err = parent.RemoveAll(name)
	}
	return none{}, fileFault(request.Path, err)
}
