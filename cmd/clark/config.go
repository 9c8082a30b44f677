package main

import (
	"cmp"
	"fmt"
	"log/slog"
	"net/netip"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/spf13/pflag"

	"clark/server"
	"clark/server/core/agent"
	"clark/server/core/pool"
	"clark/server/wire"
)

const defaultDrain = 5 * time.Second

// serverFlags are the settings that serve and admin share.
type serverFlags struct {
	set      *pflag.FlagSet
	config   server.Config
	logLevel slog.Level
	warnings []string // Of settings that resolve passed over.
}

func newServerFlags() *serverFlags {
	f := &serverFlags{set: pflag.NewFlagSet("server", pflag.ContinueOnError)}
	set, c, budget := f.set, &f.config, agent.DefaultBudget
	set.StringVar(&c.Listen, "listen", "", "`HOST:PORT` to listen on (default "+server.DefaultListen+")")
	set.StringVar(&c.DataDir, "data-dir", "", "`DIR` for the key, the operator's token and the private Postgres (default ~/.clark)")
	set.StringVar(&c.PublicURL, "public-url", "", "`URL` that people use (default http://localhost:PORT)")
	set.StringVar(&c.DatabaseURL, "database-url", "", "`URL` of your own Postgres (default a private one)")
	set.StringVar(&c.RedisURL, "redis-url", "", "`URL` of the Redis that several nodes share")
	set.Var((*prefixes)(&c.AllowPrivate), "allow-private", "private ranges that addresses named by people may reach")
	set.Var((*prefixes)(&c.TrustedProxies), "trusted-proxies", "proxies whose X-Forwarded-For is believed")
	set.StringVar(&c.MediaOrigins, "media-origins", "", "bare https `ORIGINS`, with commas, from which audio may be fetched (default none)")
	set.IntVar(&c.Budget.Steps, "turn-steps", budget.Steps, "calls to the model that one turn may make")
	set.Int64Var(&c.Budget.Tokens, "turn-tokens", budget.Tokens, "tokens that one turn may use")
	set.Float64Var(&c.Budget.Cost, "turn-cost", budget.Cost, "US `dollars` that one turn may cost")
	set.DurationVar(&c.Budget.Ready, "turn-ready", budget.Ready, "how long one turn may take to gather its tools and context")
	set.DurationVar(&c.Drain, "drain", defaultDrain, "how long a stopping server lets replies finish")
	set.StringVar(&c.AdvertiseURL, "advertise-url", "", "`URL` at which other nodes reach this one (default from --listen)")
	set.BoolVar(&c.NoRunner, "no-runner", false, "leave sandboxes to other nodes and to clark runner")
	set.StringVar(&c.DownloadsDir, "downloads-dir", "", "`DIR` of the binaries from make release, to offer on the Connect page (default none)")
	set.StringVar(&c.MetricsListen, "metrics-listen", "", "`HOST:PORT` at which to serve Prometheus metrics (default none)")
	set.TextVar(&f.logLevel, "log-level", slog.LevelInfo, "least `LEVEL` to log: debug, info, warn or error")
	for _, option := range c.Context.Options() {
		set.StringVar(option.Value, option.Flag, "", fmt.Sprintf("default of the preference %s: `%s`", option.Key, strings.Join(option.Choices, "|")))
	}
	sandboxFlags(set, &c.Sandbox)
	return f
}

// fillFromVariables fills in what the flags left open from the CLARK_ variables.
func fillFromVariables(set *pflag.FlagSet) (err error) {
	set.VisitAll(func(flag *pflag.Flag) {
		variable := "CLARK_" + strings.ToUpper(strings.ReplaceAll(flag.Name, "-", "_"))
		if value := os.Getenv(variable); value != "" && !flag.Changed && err == nil {
			if err = flag.Value.Set(value); err != nil {
				err = fmt.Errorf("%s: %w", variable, err)
			}
		}
	})
	return err
}

func (f *serverFlags) resolve() (_ server.Config, err error) {
	if err := fillFromVariables(f.set); err != nil {
		return server.Config{}, err
	}
	config := f.config
	if b := config.Budget; b.Steps <= 0 || b.Tokens <= 0 || !(b.Cost > 0) || b.Ready <= 0 {
		return server.Config{}, wire.Invalid("--turn-steps, --turn-tokens, --turn-cost and --turn-ready must be more than 0")
	}
	if config.Drain < 0 {
		return server.Config{}, wire.Invalid("--drain must not be negative")
	}
	for _, option := range config.Context.Options() {
		name := strings.ToUpper(strings.ReplaceAll(option.Flag, "-", "_"))
		*option.Value = strings.ToLower(cmp.Or(*option.Value, variable(name), option.Choices[0]))
		switch err := option.Check(*option.Value); {
		case err == nil:
		case option.Value == &config.Context.SessionPolicy:
			f.warnings = append(f.warnings, fmt.Sprintf("--%s (CLARK_%s) is %q, which counts as off: %v", option.Flag, name, *option.Value, err))
			*option.Value = "off"
		default:
			return server.Config{}, wire.Invalid("--%s (CLARK_%s): %v", option.Flag, name, err)
		}
	}
	config.SecretKey, config.Progress = os.Getenv("CLARK_SECRET_KEY"), os.Stderr
	config.MediaOrigins = cmp.Or(config.MediaOrigins, os.Getenv("CC_MEDIA_ORIGINS"))
	config.OldSecretKey = os.Getenv("CLARK_SECRET_KEY_OLD")
	config.DataDir, err = dataDir(config.DataDir)
	return config, err
}

// dataDir returns the directory that a flag or the variables name, else ~/.clark.
func dataDir(flag string) (string, error) {
	return expandHome(cmp.Or(flag, variable("DATA_DIR"), "~/.clark"))
}

// expandHome stands in for the shell, which leaves the tilde of --root=~/x or of a service's variable.
func expandHome(dir string) (string, error) {
	rest, inHome := strings.CutPrefix(dir+"/", "~/")
	if !inHome {
		return dir, nil
	}
	home, err := os.UserHomeDir()
	if err != nil {
		return "", fmt.Errorf("%w: give %s as a full path", err, dir)
	}
	return filepath.Join(home, rest), nil
}

// variable reads CLARK_NAME, else its CLARKCANT_ twin.
func variable(name string) string {
	return strings.TrimSpace(cmp.Or(os.Getenv("CLARK_"+name), os.Getenv("CLARKCANT_"+name)))
}

// operatorModel reads CLARK_MODEL and its provider's variables. Nil means none.
func operatorModel() (*pool.OperatorModel, error) {
	name := strings.TrimSpace(os.Getenv("CLARK_MODEL"))
	if name == "" {
		return nil, nil
	}
	provider, id, _ := strings.Cut(name, "/")
	if provider == "" || id == "" {
		return nil, fmt.Errorf("CLARK_MODEL is %q, but must be openai/ID, anthropic/ID or gemini/ID", name)
	}
	prefix := strings.ToUpper(provider)
	return &pool.OperatorModel{
		ModelSettings: wire.ModelSettings{
			Provider: provider, Model: id, BaseURL: os.Getenv(prefix + "_BASE_URL"), TrustClass: wire.TrustClass(variable("MODEL_TRUST_CLASS")),
		},
		APIKey: strings.TrimSpace(os.Getenv(prefix + "_API_KEY")),
	}, nil
}

// prefixes is a flag of address ranges. A lone address is a range of one.
type prefixes []netip.Prefix

func (p *prefixes) Type() string { return "CIDRs" }

func (p *prefixes) String() string { return strings.Trim(fmt.Sprint(*p), "[]") }

func (p *prefixes) Set(list string) error {
	for text := range strings.FieldsSeq(strings.ReplaceAll(list, ",", " ")) {
		prefix, err := netip.ParsePrefix(text)
		if address, notAddress := netip.ParseAddr(text); notAddress == nil {
			prefix, err = address.Prefix(address.BitLen())
		}
		if err != nil {
			return fmt.Errorf("%q is not a range such as 10.0.0.0/8", text)
		}
		*p = append(*p, prefix)
	}
	return nil
}
