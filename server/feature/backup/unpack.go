package backup

import (
	"archive/tar"
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"slices"
	"strings"
)

const blockSize = 64 << 10

// unpacker writes workspaces in the order that saver gave them. An entry goes only into
// a folder that the unpacker made and still holds open, and replaces nothing, so no
// name and no link can lead it elsewhere.
type unpacker struct {
	open    []openFolder // From the folder of all workspaces down to the current one.
	owner   int
	block   []byte
	summary Summary
}

type openFolder struct {
	*os.Root
	header *tar.Header
}

func newUnpacker(dir string, owner int) (*unpacker, error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, err
	}
	root, err := os.OpenRoot(dir)
	return &unpacker{open: []openFolder{{root, &tar.Header{Name: workspacesName}}}, owner: owner, block: make([]byte, blockSize)}, err
}

func (u *unpacker) add(header *tar.Header, content io.Reader) error {
	cut := max(0, strings.LastIndexByte(header.Name, '/'))
	parent, name := header.Name[:cut], strings.TrimPrefix(header.Name[cut:], "/")
	depth := slices.IndexFunc(u.open, func(folder openFolder) bool { return folder.header.Name == parent })
	if depth < 0 || depth > maxDepth || name == "" || name == "." || name == ".." || depth == 0 && header.Typeflag != tar.TypeDir {
		return fmt.Errorf("the backup has an entry outside its workspaces, %q, so nothing was restored", header.Name)
	}
	if err := u.leaveTo(depth + 1); err != nil {
		return err
	}
	if err := u.create(u.open[depth].Root, name, header, content); err != nil {
		return fmt.Errorf("restore %q: %w", header.Name, err)
	}
	if depth == 0 {
		u.summary.Workspaces++
	} else if header.Typeflag != tar.TypeDir {
		u.summary.Files++
	}
	return nil
}

func (u *unpacker) create(dir *os.Root, name string, header *tar.Header, content io.Reader) error {
	switch header.Typeflag {
	case tar.TypeDir:
		if err := dir.Mkdir(name, 0o700); err != nil {
			return err
		}
		child, err := dir.OpenRoot(name)
		if err == nil {
			u.open = append(u.open, openFolder{child, header})
		}
		return err
	case tar.TypeReg:
		if err := u.write(dir, name, content); err != nil {
			return err
		}
		return u.settle(dir, name, header)
	case tar.TypeSymlink:
		if err := dir.Symlink(header.Linkname, name); err != nil {
			return err
		}
		return dir.Lchown(name, u.owner, u.owner)
	case tar.TypeLink:
		workspace := u.open[1]
		first, within := strings.CutPrefix(header.Linkname, workspace.header.Name+"/")
		if !within {
			return errors.New("it is a link to a file outside its workspace")
		}
		return workspace.Link(first, strings.TrimPrefix(header.Name, workspace.header.Name+"/"))
	default:
		return errors.New("it is neither a file, a folder nor a link")
	}
}

// write leaves holes for blocks of zeros, so that a workspace takes no more room than it did.
func (u *unpacker) write(dir *os.Root, name string, content io.Reader) (err error) {
	file, err := dir.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, file.Close()) }()
	for size := int64(0); ; {
		n, err := io.ReadFull(content, u.block)
		if len(bytes.TrimLeft(u.block[:n], "\x00")) > 0 {
			if _, err := file.WriteAt(u.block[:n], size); err != nil {
				return err
			}
		}
		size += int64(n)
		if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) { // If the backup is what ended, the next entry says so.
			return file.Truncate(size)
		}
		if err != nil {
			return err
		}
	}
}

// settle gives an entry its owner, time and permissions, which never include set-id.
func (u *unpacker) settle(dir *os.Root, name string, header *tar.Header) error {
	return errors.Join(
		dir.Lchown(name, u.owner, u.owner), dir.Chtimes(name, header.ModTime, header.ModTime), dir.Chmod(name, fs.FileMode(header.Mode).Perm()))
}

// leaveTo finishes folders until count are open. Only now can a read-only one become so.
func (u *unpacker) leaveTo(count int) error {
	for len(u.open) > count {
		folder := u.open[len(u.open)-1]
		u.open = u.open[:len(u.open)-1]
		if err := errors.Join(u.settle(folder.Root, ".", folder.header), folder.Close()); err != nil {
			return fmt.Errorf("restore %q: %w", folder.header.Name, err)
		}
	}
	return nil
}

func (u *unpacker) close() (err error) {
	for _, folder := range u.open {
		err = errors.Join(err, folder.Close())
	}
	return err
}
