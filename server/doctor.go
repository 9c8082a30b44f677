package server

import (
	"context"
	"errors"
	"io/fs"
	"net"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"clark/auth"
	"clark/db"
	"clark/server/core/pool"
	"clark/server/feature/upkeep"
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
func Examine(ctx context.Context, config Config) upkeep.Report {
	d := &doctor{config: config.withDefaults(), dir: dataDir(config.DataDir)}
	d.addresses()
	d.dataDirectory()
	d.database(ctx)
	d.redis(ctx)
	d.sandbox(ctx)
	d.model(ctx)
	return d.Report
}

type doctor struct {
	upkeep.Report
	config Config
	dir    dataDir

	anyShared bool
}

func (d *doctor) addresses() {
	c := d.config
	_, listenErr := net.ResolveTCPAddr("tcp", c.Listen)
	_, metricsErr := net.ResolveTCPAddr("tcp", c.MetricsListen)
	_, advertiseErr := c.advertiseURL(DefaultListen)
	if err := errors.Join(listenErr, metricsErr, advertiseErr); err != nil {
		d.Fail("configuration", err.Error(), "give --listen and --metrics-listen as HOST:PORT, and --advertise-url as a URL")
	} else if exposure := c.Exposure(c.Listen); exposure != "" {
		d.Warn("configuration", exposure, "listen on 127.0.0.1, or serve it with https through a proxy and give that as --public-url")
	} else {
		d.Pass("configuration", "listens on "+c.Listen)
	}

	origin, err := c.origin(c.Listen)
	if err != nil {
		d.Fail("public URL", err.Error(), "give --public-url as https://HOST")
		return
	}
	public, _ := url.Parse(origin)
	switch local := strings.HasSuffix("."+public.Hostname(), ".localhost"); {
	case public.Scheme == "http" && !local:
		d.Fail("public URL", "browsers refuse passkeys at "+origin, "serve it with https through a proxy, and give that as --public-url")
	case public.Scheme == "https" && len(c.TrustedProxies) == 0:
		d.Warn("public URL", "behind the proxy of "+origin+", everyone shares one limit on sign-in attempts", "name the proxy in --trusted-proxies")
	default:
		d.Pass("public URL", "passkeys work at "+origin)
	}
}

func (d *doctor) dataDirectory() {
	const check = "data directory"
	nearest := string(d.dir)
	info, err := os.Stat(nearest)
	for errors.Is(err, fs.ErrNotExist) && nearest != filepath.Dir(nearest) {
		nearest = filepath.Dir(nearest)
		info, err = os.Stat(nearest)
	}
	var disk syscall.Statfs_t
	key, keyErr := os.Stat(d.dir.path(keyFile))
	switch {
	case err != nil || !info.IsDir() || syscall.Access(nearest, mayWrite) != nil:
		d.Fail(check, nearest+" is not a folder that this user can write to", "run as the server's user, or give another --data-dir")
	case keyErr == nil && key.Mode().Perm()&0o077 != 0:
		d.Warn(check, "the secret key's file is open to other users", "run chmod 600 "+d.dir.path(keyFile))
	case syscall.Statfs(nearest, &disk) == nil && float64(disk.Bavail)*float64(disk.Bsize) < minFreeSpace:
		d.Warn(check, "less than 1 GiB is free at "+nearest, "free some space")
	default:
		d.Pass(check, string(d.dir))
	}
}

func (d *doctor) database(ctx context.Context) {
	var keys *vault.Vault
	var keyErr error
	if d.config.SecretKey != "" || d.dir.has(keyFile) {
		keys, keyErr = d.dir.vault(d.config, false)
	}
	facts, err := d.postgres(ctx, keys)
	if err != nil {
		d.Fail("postgres", err.Error(), "check that Postgres runs, and that CLARK_DATABASE_URL is the server's")
	}
	if keyErr != nil {
		d.Fail("secret key", keyErr.Error(), "correct it, from wherever the key was kept")
		return
	}
	d.JudgeKey(keys, facts.Keys)
}

func (d *doctor) postgres(ctx context.Context, keys *vault.Vault) (facts db.Facts, err error) {
	if !d.dir.has(postgresDir) && d.config.DatabaseURL == "" {
		d.Pass("postgres", "the first start creates a private one")
		return facts, nil
	}
	s := &stores{}
	defer func() { err = errors.Join(err, s.close()) }()
	address, err := s.locate(ctx, d.config)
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
	if d.JudgePostgres(facts); facts.Schema == db.KnownSchema() {
		d.JudgeRunners(ctx, owner.Querier(), !d.config.NoRunner)
		if keys != nil {
			return facts, d.sharedModels(ctx, address, keys)
		}
	}
	return facts, nil
}

// sharedModels needs a current schema, so that opening the database migrates nothing.
func (d *doctor) sharedModels(ctx context.Context, address string, keys *vault.Vault) error {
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
		d.judgeModel(model.Model, offered, err, "correct it under Administration, or with clark admin model replace "+model.ProfileID)
		d.anyShared = true
	}
	return err
}

func (d *doctor) redis(ctx context.Context) {
	if d.config.RedisURL == "" {
		d.Pass("redis", "none, which suits a single node")
		return
	}
	_, stop, err := startBus(ctx, d.config, "doctor")
	if err != nil {
		d.Fail("redis", err.Error(), "check that Redis runs, and that CLARK_REDIS_URL is right")
		return
	}
	stop()
	d.Pass("redis", "it answers")
}

func (d *doctor) sandbox(ctx context.Context) {
	const elsewhere = "do as that says, or use --no-runner and a runner elsewhere"
	if d.config.NoRunner {
		d.Pass("sandbox", "none on this node")
		return
	}
	var host *sandbox.Host
	scratch, err := os.MkdirTemp("", "clark-doctor-")
	if err == nil {
		defer os.RemoveAll(scratch)
		host, err = sandbox.New(ctx, sandbox.Config{Dir: scratch, Limits: d.config.Sandbox})
	}
	switch {
	case err != nil:
		d.Fail("sandbox", err.Error(), "set TMPDIR to a folder that this user can write to")
	case host.Unavailable != "":
		d.Fail("sandbox", host.Unavailable, elsewhere)
	case len(host.Warnings) > 0:
		d.Warn("sandbox", strings.Join(host.Warnings, "; "), elsewhere)
	default:
		d.Pass("sandbox", "a trial command ran in one")
	}
}

func (d *doctor) model(ctx context.Context) {
	chosen := d.config.Model
	if chosen == nil {
		if !d.anyShared {
			d.Warn("model", "none is shared with everyone", "set CLARK_MODEL, or share one under Administration")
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
	d.judgeModel(chosen.Model, offered, err, "check CLARK_MODEL, and its provider's API_KEY and BASE_URL variables")
}

func (d *doctor) judgeModel(name string, offered []string, err error, fix string) {
	switch {
	case err != nil:
		d.Fail("model", name+": "+err.Error(), fix)
	case !slices.Contains(offered, name): // It may be an alias.
		d.Warn("model", "the provider answers, but does not list "+name, fix)
	default:
		d.Pass("model", "the provider offers "+name)
	}
}
