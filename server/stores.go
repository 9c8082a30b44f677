package server

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"clark/auth"
	"clark/db"
	"clark/db/private"
	"clark/server/platform/vault"
)

// stores are the database and the key, opened and checked against each other.
type stores struct {
	db           *db.DB
	vault        *vault.Vault
	installation auth.Installation
	postgres     *private.Postgres // Nil unless this process runs it.
	closers      []func() error
}

// open connects to the database at url, or with none, starts the private one.
func (s *stores) open(ctx context.Context, config Config, url string) (err error) {
	if url == "" {
		if url, err = s.startPrivate(ctx, config); err != nil {
			return err
		}
	}
	if s.db, err = db.Open(ctx, url); err != nil {
		return err
	}
	s.closers = append(s.closers, func() error { s.db.Close(); return nil })
	s.installation, err = auth.Install(ctx, s.db, s.vault)
	return err
}

// openOrCreate is open for a node, which makes a secret key if it has none. It does not
// keep that key for a database that needs another.
func (s *stores) openOrCreate(ctx context.Context, config Config) (err error) {
	dir := dataDir(config.DataDir)
	keyless := config.SecretKey == "" && !dir.has(keyFile)
	if s.vault, err = dir.vault(config, true); err != nil {
		return err
	}
	if err = s.open(ctx, config, config.DatabaseURL); keyless && errors.Is(err, auth.ErrWrongKey) {
		missing := fmt.Errorf("the database was set up with a secret key that is not here: set CLARK_SECRET_KEY to it, or put it in %s", dir.path(keyFile))
		return errors.Join(missing, os.Remove(dir.path(keyFile)))
	}
	return err
}

func (s *stores) startPrivate(ctx context.Context, config Config) (url string, err error) {
	s.postgres, err = private.Start(ctx, private.Config{Dir: dataDir(config.DataDir).path(postgresDir), Progress: config.Progress})
	if err != nil {
		return "", err
	}
	s.closers = append(s.closers, s.postgres.Stop)
	return s.postgres.URL(), nil
}

// locate returns the URL of a server's database. If that is private and no server
// runs it, it starts it.
func (s *stores) locate(ctx context.Context, config Config) (string, error) {
	if config.DatabaseURL != "" {
		return config.DatabaseURL, nil
	}
	if url, err := s.findPrivate(ctx, dataDir(config.DataDir)); url != "" || err != nil {
		return url, err
	}
	return s.startPrivate(ctx, config)
}

func (s *stores) close() (err error) {
	for _, closer := range slices.Backward(s.closers) {
		err = errors.Join(err, closer())
	}
	return err
}

// Administer gives fn the console of the server that config describes, whether or
// not it is running.
func Administer(ctx context.Context, config Config, fn func(Console) error) (err error) {
	dir, s := dataDir(config.DataDir), &stores{}
	defer func() { err = errors.Join(err, s.close()) }()
	if s.vault, err = dir.vault(config, false); err != nil {
		return err
	}
	if last, err := os.ReadFile(dir.path(addressFile)); err == nil && config.PublicURL == "" && config.Listen == "" {
		config.PublicURL = strings.TrimSpace(string(last))
	}
	config = config.withDefaults()
	origin, err := config.origin(config.Listen)
	if err != nil {
		return err
	}
	url, err := s.locate(ctx, config)
	if err != nil {
		return err
	}
	if err := s.open(ctx, config, url); err != nil {
		return err
	}
	console, err := newConsole(config, s, origin)
	if err != nil {
		return err
	}
	return fn(console)
}

// findPrivate returns the URL of a running server's private Postgres. If there is
// no server, it takes the directory's lock and returns "".
func (s *stores) findPrivate(ctx context.Context, dir dataDir) (string, error) {
	if !dir.has(postgresDir) {
		return "", fmt.Errorf("%s holds no database: set CLARK_DATABASE_URL as the server has it", dir)
	}
	unlock, err := dir.lock()
	if err == nil {
		s.closers = append(s.closers, unlock)
		return "", nil
	}
	if url, running := private.Running(ctx, dir.path(postgresDir)); running && errors.Is(err, errInUse) {
		return url, nil
	}
	return "", err
}
