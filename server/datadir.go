package server

import (
	"crypto/rand"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"

	"clark/db"
	"clark/server/platform/vault"
)

// dataDir is where a node keeps what must not be in the database.
type dataDir string

const (
	lockFile      = "lock"
	keyFile       = "secret.key"
	oldKeyFile    = "secret.key.old" // Only while a rotation is under way.
	identityFile  = "identity.json"
	addressFile   = "public-url" // So that `clark admin` makes links for the running server.
	runnerFile    = "runner-id"  // Ties the workspaces in this directory to their rows.
	workspacesDir = "workspaces"
	postgresDir   = "postgres"
)

var errInUse = errors.New("another Clark is using the data directory")

func (d dataDir) path(name string) string { return filepath.Join(string(d), name) }

// lock claims the directory until unlock is called or the process ends, however it ends.
func (d dataDir) lock() (unlock func() error, _ error) {
	if d == "" {
		return nil, errors.New("no data directory was given")
	}
	if err := os.MkdirAll(string(d), 0o700); err != nil {
		return nil, fmt.Errorf("create the data directory: %w", err)
	}
	file, err := os.OpenFile(d.path(lockFile), os.O_RDWR|os.O_CREATE, 0o600)
	if err != nil {
		return nil, fmt.Errorf("open the data directory: %w", err)
	}
	if err = syscall.Flock(int(file.Fd()), syscall.LOCK_EX|syscall.LOCK_NB); err == nil {
		// Closing alone would leave the lock with any child that is forked but not yet started.
		return func() error { return errors.Join(syscall.Flock(int(file.Fd()), syscall.LOCK_UN), file.Close()) }, nil
	}
	_ = file.Close()
	if errors.Is(err, syscall.EWOULDBLOCK) {
		return nil, fmt.Errorf("%w %s: stop it, or give this one another --data-dir", errInUse, d)
	}
	return nil, fmt.Errorf("lock the data directory: %w", err)
}

func (d dataDir) has(name string) bool {
	_, err := os.Stat(d.path(name))
	return !errors.Is(err, os.ErrNotExist)
}

// vault opens config's key, else the directory's, which create allows making. It adds
// the old key of a rotation.
func (d dataDir) vault(config Config, create bool) (*vault.Vault, error) {
	keys, err := d.sealingKey(config.SecretKey, create)
	if err != nil {
		return nil, err
	}
	old, source := config.OldSecretKey, "CLARK_SECRET_KEY_OLD"
	if stored, err := os.ReadFile(d.path(oldKeyFile)); err == nil && old == "" && config.SecretKey == "" {
		old, source = string(stored), d.path(oldKeyFile)
	}
	if old == "" {
		return keys, nil
	}
	if keys, err = keys.With(old); err != nil {
		return nil, fmt.Errorf("%s: %w", source, err)
	}
	return keys, nil
}

func (d dataDir) sealingKey(given string, create bool) (*vault.Vault, error) {
	if given != "" {
		return vault.New(given)
	}
	stored, err := os.ReadFile(d.path(keyFile))
	if errors.Is(err, os.ErrNotExist) {
		if !create {
			return nil, fmt.Errorf("no server has run in %s: start one, or give the server's --data-dir or CLARK_SECRET_KEY", d)
		}
		stored = newKey()
		err = d.write(keyFile, stored)
	}
	if err != nil {
		return nil, fmt.Errorf("read the secret key: %w", err)
	}
	keys, err := vault.New(string(stored))
	if err != nil {
		return nil, fmt.Errorf("%s: %w", d.path(keyFile), err)
	}
	return keys, nil
}

func newKey() []byte {
	key := make([]byte, vault.KeySize)
	rand.Read(key)
	return []byte(hex.EncodeToString(key) + "\n")
}

// runnerID returns the id of the runner that keeps this directory's workspaces.
func (d dataDir) runnerID() (string, error) {
	stored, err := os.ReadFile(d.path(runnerFile))
	if errors.Is(err, os.ErrNotExist) {
		stored = []byte(db.NewID("runner") + "\n")
		err = d.write(runnerFile, stored)
	}
	id := strings.TrimSpace(string(stored))
	if err == nil && !db.ValidID(id) {
		err = fmt.Errorf("%s does not hold a runner's id", d.path(runnerFile))
	}
	return id, err
}

func (d dataDir) saveIdentity(userID, token string) error {
	content, err := json.MarshalIndent(map[string]string{"userId": userID, "localToken": token}, "", "  ")
	if err != nil {
		return err
	}
	return d.write(identityFile, append(content, '\n'))
}

// write replaces a file whole or not at all, readable by its owner only.
func (d dataDir) write(name string, content []byte) error {
	file, err := os.CreateTemp(string(d), name+".*")
	if err != nil {
		return err
	}
	defer os.Remove(file.Name()) // It is gone once renamed.
	_, err = file.Write(content)
	if err := errors.Join(err, file.Sync(), file.Close()); err != nil {
		return err
	}
	if err := os.Rename(file.Name(), d.path(name)); err != nil {
		return err
	}
	dir, err := os.Open(string(d))
	if err != nil {
		return err
	}
	return errors.Join(dir.Sync(), dir.Close())
}
