package private

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
)

// cluster is a directory, the programs that fit it and the user who runs them.
type cluster struct {
	dir     *os.File
	bin     string
	account *syscall.Credential // Nil unless Clark is root, which Postgres refuses to be.
}

func openCluster(ctx context.Context, config Config) (*cluster, error) {
	path, err := filepath.Abs(config.Dir)
	if err != nil {
		return nil, err
	}
	if err := os.MkdirAll(path, 0o700); err != nil {
		return nil, err
	}
	major, _ := os.ReadFile(filepath.Join(path, "data", "PG_VERSION")) // Absent in a new directory.
	c := &cluster{}
	if c.bin, err = findPrograms(ctx, strings.TrimSpace(string(major)), config.Progress); err != nil {
		return nil, err
	}
	if os.Geteuid() == 0 {
		if c.account, err = unprivilegedAccount(); err != nil {
			return nil, err
		}
	}
	if err := c.own(path); err != nil {
		return nil, err
	}
	c.dir, err = os.Open(path)
	return c, err
}

func (c *cluster) close() { _ = c.dir.Close() }

// own hands a tree to the account. That also mends a directory that was copied.
func (c *cluster) own(path string) error {
	if c.account == nil {
		return nil
	}
	if info, err := os.Stat(path); err == nil {
		if stat, ok := info.Sys().(*syscall.Stat_t); ok && stat.Uid == c.account.Uid {
			return nil
		}
	}
	root, err := os.OpenRoot(path) // No link leads root out of the tree.
	if err != nil {
		return err
	}
	defer root.Close()
	return fs.WalkDir(root.FS(), ".", func(name string, _ fs.DirEntry, err error) error {
		return errors.Join(err, root.Lchown(name, int(c.account.Uid), int(c.account.Gid)))
	})
}

// path is how a child names a file of the cluster. The account may not be able to
// enter the directory's parents, /root for one, so it goes through the descriptor
// that it inherits.
func (c *cluster) path(name string) string {
	if c.account != nil && inheritedDir != "" {
		return filepath.Join(inheritedDir, name)
	}
	return filepath.Join(c.dir.Name(), name)
}

func (c *cluster) command(ctx context.Context, program string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, filepath.Join(c.bin, program), args...)
	cmd.Dir = "/"
	cmd.Env = []string{"PATH=/usr/bin:/bin", "LC_ALL=C"}
	cmd.ExtraFiles = []*os.File{c.dir}
	// Its own group keeps Ctrl-C from reaching Postgres before Clark has finished.
	cmd.SysProcAttr = &syscall.SysProcAttr{Credential: c.account, Setpgid: true}
	stopWithParent(cmd.SysProcAttr)
	return cmd
}

// initialise builds the cluster under another name, so that an interrupted first
// start leaves nothing half made.
func (c *cluster) initialise(ctx context.Context) error {
	data, staging := filepath.Join(c.dir.Name(), "data"), filepath.Join(c.dir.Name(), "staging")
	if _, err := os.Stat(data); !errors.Is(err, os.ErrNotExist) {
		return err
	}
	if err := os.RemoveAll(staging); err != nil {
		return err
	}
	var failure error
	// Case folding beyond ASCII needs a UTF-8 character type, whose name varies.
	for _, characters := range []string{"C.UTF-8", "en_US.UTF-8", "C"} {
		out, err := c.command(ctx, "initdb", "--pgdata", c.path("staging"), "--username", superuser,
			"--auth", "trust", "--encoding", "UTF8", "--locale", "C", "--lc-ctype", characters).CombinedOutput()
		if err == nil {
			return os.Rename(staging, data)
		}
		failure = fmt.Errorf("create the database with initdb: %w\n%s", err, out)
	}
	return failure
}

func unprivilegedAccount() (*syscall.Credential, error) {
	for _, name := range []string{"postgres", "nobody"} {
		account, err := user.Lookup(name)
		if err != nil {
			continue
		}
		uid, uidErr := strconv.ParseUint(account.Uid, 10, 32)
		gid, gidErr := strconv.ParseUint(account.Gid, 10, 32)
		if uidErr == nil && gidErr == nil {
			return &syscall.Credential{Uid: uint32(uid), Gid: uint32(gid)}, nil
		}
	}
	return nil, errors.New("a private Postgres cannot run as root, and there is no user postgres or nobody: add one, or run Clark as an ordinary user")
}
