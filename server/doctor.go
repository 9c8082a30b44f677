package server

import (
	"context"
	"errors"
	"io/fs"
	"net"
	"net/url"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"time"

	"clark/auth"
	"clark/db"
	"clark/server/core/pool"
	"clark/server/feature/doctor"
	"clark/server/platform/sandbox"
	"clark/server/platform/vault"
	"clark/server/wire"
)

const (
	checkTimeout = 20 * time.Second
	minFreeSpace = 1 << 30
	mayWrite     = 0x2 // W_OK
)

// Examine checks whether a node with this configuration would work, whether or not one
// is running. It migrates nothing and stores nothing.
func Examine(ctx context.Context, config Config) doctor.Report {
	e := &examination{config: config.withDefaults(), dir: dataDir(config.DataDir)}
	e.JudgeBuild(runtime.Version())
	e.addresses()
	e.dataDirectory()
	e.database(ctx)
	e.redis(ctx)
	e.sandbox(ctx)
	e.model(ctx)
	return e.Report
}

type examination struct {
	doctor.Report
	config Config
	dir    dataDir

	anyShared bool
}

func (e *examination) addresses() {
	c := e.config
	_, listenErr := net.ResolveTCPAddr("tcp", c.Listen)
	_, metricsErr := net.ResolveTCPAddr("tcp", c.MetricsListen)
	_, advertiseErr := c.advertiseURL(DefaultListen)
	if err := errors.Join(listenErr, metricsErr, advertiseErr); err != nil {
		e.Fail("configuration", err.Error(), "give --listen and --metrics-listen as HOST:PORT, and --advertise-url as a URL")
	} else if exposure := c.Exposure(c.Listen); exposure != "" {
		e.Warn("configuration", exposure, "listen on 127.0.0.1, or serve it with https through a proxy and give that as --public-url")
	} else {
		e.Pass("configuration", "listens on "+c.Listen)
	}

	origin, err := c.origin(c.Listen)
	if err != nil {
		e.Fail("public URL", err.Error(), "give --public-url as https://HOST")
		return
	}
	public, _ := url.Parse(origin)
	switch local := strings.HasSuffix("."+public.Hostname(), ".localhost"); {
	case public.Scheme == "http" && !local:
		e.Fail("public URL", "browsers refuse passkeys at "+origin, "serve it with https through a proxy, and give that as --public-url")
	case public.Scheme == "https" && len(c.TrustedProxies) == 0:
		e.Warn("public URL", "behind the proxy of "+origin+", everyone shares one limit on sign-in attempts", "name the proxy in --trusted-proxies")
	default:
		e.Pass("public URL", "passkeys work at "+origin)
	}
}

func (e *examination) dataDirectory() {
	const check = "data directory"
	nearest := string(e.dir)
	info, err := os.Stat(nearest)
	for errors.Is(err, fs.ErrNotExist) && nearest != filepath.Dir(nearest) {
		nearest = filepath.Dir(nearest)
		info, err = os.Stat(nearest)
	}
	var disk syscall.Statfs_t
	key, keyErr := os.Stat(e.dir.path(keyFile))
	switch {
	case err != nil || !info.IsDir() || syscall.Access(nearest, mayWrite) != nil:
		e.Fail(check, nearest+" is not a folder that this user can write to", "run as the server's user, or give another --data-dir")
	case keyErr == nil && key.Mode().Perm()&0o077 != 0:
		e.Warn(check, "the secret key's file is open to other users", "run chmod 600 "+e.dir.path(keyFile))
	case syscall.Statfs(nearest, &disk) == nil && float64(disk.Bavail)*float64(disk.Bsize) < minFreeSpace:
		e.Warn(check, "less than 1 GiB is free at "+nearest, "free some space")
	default:
		e.Pass(check, string(e.dir))
	}
}

func (e *examination) database(ctx context.Context) {
	var keys *vault.Vault
	var keyErr error
	if e.config.SecretKey != "" || e.dir.has(keyFile) {
		keys, keyErr = e.dir.vault(e.config, false)
	}
	facts, err := e.postgres(ctx, keys)
	if err != nil {
		e.Fail("postgres", err.Error(), "check that Postgres runs, and that CLARK_DATABASE_URL is the server's")
	}
	if keyErr != nil {
		e.Fail("secret key", keyErr.Error(), "correct it, from wherever the key was kept")
		return
	}
	e.JudgeKey(keys, facts.Keys)
}

func (e *examination) postgres(ctx context.Context, keys *vault.Vault) (facts db.Facts, err error) {
	if !e.dir.has(postgresDir) && e.config.DatabaseURL == "" {
		e.Pass("postgres", "the first start creates a private one")
		return facts, nil
	}
	s := &stores{}
	defer func() { err = errors.Join(err, s.close()) }()
	address, err := s.locate(ctx, e.config)
	if err != nil {
		return facts, err
	}
	ctx, cancel := context.WithTimeout(ctx, checkTimeout)
	defer cancel()
	owner, err := s.openOwner(ctx, address)
	if err != nil {
		return facts, err
	}
	if facts, err = owner.Inspect(ctx); err != nil {
		return facts, err
	}
	if e.JudgePostgres(facts); facts.Schema == db.KnownSchema() {
		e.JudgeRunners(ctx, owner.Querier(), !e.config.NoRunner)
		if keys != nil {
			return facts, e.sharedModels(ctx, address, keys)
		}
	}
	return facts, nil
}

// sharedModels needs a current schema, so that opening the database migrates nothing.
func (e *examination) sharedModels(ctx context.Context, address string, keys *vault.Vault) error {
	database, err := db.Open(ctx, address)
	if err != nil {
		return err
	}
	defer database.Close()
	models, err := pool.New(pool.Config{DB: database, Vault: keys, Providers: providers})
	if err != nil {
		return err
	}
	shared, err := models.SharedModels(ctx, auth.Caller{}, wire.None{})
	for _, model := range shared.Models {
		offered, err := models.Offers(ctx, model.ProfileID)
		e.judgeModel(model.Model, offered, err, "correct it under Administration, or with clark admin model replace "+model.ProfileID)
		e.anyShared = true
	}
	return err
}

func (e *examination) redis(ctx context.Context) {
	if e.config.RedisURL == "" {
		e.Pass("redis", "none, which suits a single node")
		return
	}
	_, stop, err := startBus(ctx, e.config, "doctor")
	if err != nil {
		e.Fail("redis", err.Error(), "check that Redis runs, and that CLARK_REDIS_URL is right")
		return
	}
	stop()
	e.Pass("redis", "it answers")
}

func (e *examination) sandbox(ctx context.Context) {
	const elsewhere = "do as that says, or use --no-runner and a runner elsewhere"
	if e.config.NoRunner {
		e.Pass("sandbox", "none on this node")
		return
	}
	var host *sandbox.Host
	scratch, err := os.MkdirTemp("", "clark-doctor-")
	if err == nil {
		defer os.RemoveAll(scratch)
		host, err = sandbox.New(ctx, sandbox.Config{Dir: scratch, Limits: e.config.Sandbox})
	}
	switch {
	case err != nil:
		e.Fail("sandbox", err.Error(), "set TMPDIR to a folder that this user can write to")
	case host.Unavailable != "":
		e.Fail("sandbox", host.Unavailable, elsewhere)
	case len(host.Warnings) > 0:
		e.Warn("sandbox", strings.Join(host.Warnings, "; "), elsewhere)
	default:
		e.Pass("sandbox", "a trial command ran in one")
	}
}

func (e *examination) model(ctx context.Context) {
	chosen := e.config.Model
	if chosen == nil {
		if !e.anyShared {
			e.Warn("model", "none is shared with everyone", "set CLARK_MODEL, or share one under Administration")
		}
		return
	}
	ctx, cancel := context.WithTimeout(ctx, checkTimeout)
	defer cancel()
	var offered []string
	models, err := pool.New(pool.Config{Providers: providers, Operator: chosen})
	if err == nil {
		offered, err = models.Offers(ctx, wire.OperatorProfileID)
	}
	e.judgeModel(chosen.Model, offered, err, "check CLARK_MODEL, and its provider's API_KEY and BASE_URL variables")
}

func (e *examination) judgeModel(name string, offered []string, err error, fix string) {
	switch {
	case err != nil:
		e.Fail("model", name+": "+err.Error(), fix)
	case !slices.Contains(offered, name): // It may be an alias.
		e.Warn("model", "the provider answers, but does not list "+name, fix)
	default:
		e.Pass("model", "the provider offers "+name)
	}
}
