package backup

import (
	"archive/tar"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"strings"
	"syscall"
)

const (
	// maxDepth bounds the folders that are held open. The sandbox counts a deeper workspace as full.
	maxDepth = 256
	// maxHoles keeps a file that is mostly holes, and costs its owner nothing, from stalling a backup.
	maxHoles       = 4 << 30
	maxFaultsNamed = 20
)

var errReplaced = errors.New("it was replaced while being saved")

// saver writes workspaces, depth first. Their commands may be running, so it reaches
// each entry only through its open folder, and checks that it opened what it looked at.
type saver struct {
	archive *tar.Writer
	summary Summary
	linked  map[uint64]string // The saved name of each file of this workspace that has several.
}

func (s *saver) workspaces(ctx context.Context, dir string) error {
	root, err := os.OpenRoot(dir)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err != nil {
		return err
	}
	defer root.Close()
	return s.contents(ctx, root, workspacesName, 0)
}

func (s *saver) contents(ctx context.Context, dir *os.Root, path string, depth int) error {
	listing, err := dir.Open(".")
	if err != nil {
		return s.skip(path, err)
	}
	names, err := listing.Readdirnames(0)
	if err := errors.Join(err, listing.Close()); err != nil {
		return s.skip(path, err)
	}
	for _, name := range names {
		info, err := dir.Lstat(name)
		switch {
		case ctx.Err() != nil:
			return ctx.Err()
		case err != nil:
			err = s.skip(path+"/"+name, err)
		case depth > 0:
			err = s.entry(ctx, dir, path+"/"+name, info, depth)
		case info.IsDir() && !strings.HasPrefix(name, "."): // The sandbox's trial is nobody's workspace.
			s.summary.Workspaces, s.linked = s.summary.Workspaces+1, map[uint64]string{}
			err = s.entry(ctx, dir, path+"/"+name, info, depth)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// entry leaves out sockets and pipes, which mean nothing without their processes.
func (s *saver) entry(ctx context.Context, dir *os.Root, path string, info fs.FileInfo, depth int) error {
	header := &tar.Header{Name: path, Mode: int64(info.Mode().Perm()), ModTime: info.ModTime()}
	switch info.Mode().Type() {
	case fs.ModeDir:
		return s.folder(ctx, dir, header, info, depth)
	case fs.ModeSymlink:
		target, err := dir.Readlink(info.Name())
		if err != nil {
			return s.skip(path, err)
		}
		header.Typeflag, header.Linkname = tar.TypeSymlink, target
		s.summary.Files++
		return s.archive.WriteHeader(header)
	case 0:
		return s.file(dir, header, info)
	default:
		return nil
	}
}

func (s *saver) folder(ctx context.Context, dir *os.Root, header *tar.Header, info fs.FileInfo, depth int) error {
	if depth >= maxDepth {
		return s.skip(header.Name, fmt.Errorf("it is more than %d folders deep", maxDepth))
	}
	child, err := dir.OpenRoot(info.Name() + "/.") // Unlike the bare name, this cannot block on a pipe.
	if err != nil {
		return s.skip(header.Name, err)
	}
	defer child.Close()
	if opened, err := child.Stat("."); err != nil || !os.SameFile(info, opened) {
		return s.skip(header.Name, errReplaced)
	}
	header.Typeflag = tar.TypeDir
	if err := s.archive.WriteHeader(header); err != nil {
		return err
	}
	return s.contents(ctx, child, header.Name, depth+1)
}

func (s *saver) file(dir *os.Root, header *tar.Header, info fs.FileInfo) error {
	stat := info.Sys().(*syscall.Stat_t)
	if first, saved := s.linked[stat.Ino]; saved && stat.Nlink > 1 {
		header.Typeflag, header.Linkname = tar.TypeLink, first
		s.summary.Files++
		return s.archive.WriteHeader(header)
	}
	if info.Size()-stat.Blocks*512 > maxHoles {
		return s.skip(header.Name, fmt.Errorf("it has more than %d GiB of holes", maxHoles>>30))
	}
	file, err := dir.OpenFile(info.Name(), os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return s.skip(header.Name, err)
	}
	defer file.Close()
	if opened, err := file.Stat(); err != nil || !opened.Mode().IsRegular() || !os.SameFile(info, opened) {
		return s.skip(header.Name, errReplaced)
	}
	header.Typeflag, header.Size = tar.TypeReg, info.Size()
	if err := s.archive.WriteHeader(header); err != nil {
		return err
	}
	if s.summary.Files++; stat.Nlink > 1 {
		s.linked[stat.Ino] = header.Name
	}
	copied, err := io.CopyN(s.archive, file, header.Size)
	if !errors.Is(err, io.EOF) {
		return err
	}
	// The header has promised a size.
	if _, err := io.CopyN(s.archive, zeros{}, header.Size-copied); err != nil {
		return err
	}
	return s.skip(header.Name, errors.New("it shrank while being saved, so its end is zeros"))
}

// skip notes an entry that is not saved whole, unless it has simply gone. One person's
// file does not cost everyone their backup.
func (s *saver) skip(path string, cause error) error {
	if errors.Is(cause, fs.ErrNotExist) {
		return nil
	}
	if s.summary.Skipped++; len(s.summary.Faults) < maxFaultsNamed {
		s.summary.Faults = append(s.summary.Faults, fmt.Sprintf("%q: %v", path, cause))
	}
	return nil
}

type zeros struct{}

func (zeros) Read(p []byte) (int, error) {
	clear(p)
	return len(p), nil
}
