package server

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/netip"
	"net/url"
	"runtime/debug"
	"strings"
	"time"

	"clark/server/core/agent"
	"clark/server/core/brief"
	"clark/server/core/pool"
	"clark/server/platform/egress"
	"clark/server/platform/sandbox"
	"clark/server/platform/telemetry"
	"clark/server/wire"
)

// DefaultListen is where a server listens unless told otherwise.
const DefaultListen = "127.0.0.1:8765"

// Config is how a node is set up.
type Config struct {
	// ScheduleTicks says when to look for schedules that are due, and what time it is. Nil means each second, by the clock.
	ScheduleTicks <-chan time.Time

	// Listen is a host and port. Empty means DefaultListen.
	Listen string
	// DataDir holds the key, the operator's token and a private Postgres.
	DataDir string
	// PublicURL is the address that people use. Empty means http://localhost:PORT.
	PublicURL string
	// DatabaseURL names a Postgres. Empty runs a private one in DataDir.
	DatabaseURL string
	// RedisURL names the Redis that nodes share. Empty suits a single node.
	RedisURL string
	// SecretKey is 32 bytes in hex. Empty keeps one in DataDir.
	SecretKey string
	// OldSecretKey also opens stored secrets, during a rotation.
	OldSecretKey string

	// Model answers those who have none of their own. Nil means none.
	Model *pool.OperatorModel
	// Budget bounds a turn. A zero field takes agent.DefaultBudget's.
	Budget agent.Budget
	// Context is how context is picked for those who have not chosen.
	Context brief.Settings
	// Limits hold where no administrator has set a quota. Zero means usage.DefaultLimits.
	Limits wire.Limits
	// AllowPrivate opens private ranges to addresses that people name.
	AllowPrivate []netip.Prefix
	// MediaOrigins is a comma-separated list of the https origins that audio may be fetched from.
	MediaOrigins string
	// TrustedProxies may report a client's address in X-Forwarded-For.
	TrustedProxies []netip.Prefix
	// Drain is how long a stopping node lets replies finish before it hands them over.
	Drain time.Duration

	// AdvertiseURL is where other nodes reach this one. Empty takes it from the listener.
	AdvertiseURL string
	// NoRunner leaves sandboxes to other nodes and to `clark runner`.
	NoRunner bool
	// Sandbox caps the commands of this node's runner. A zero field takes its default.
	Sandbox sandbox.Limits

	// DownloadsDir holds what `make release` builds, for people to download. Empty offers none.
	DownloadsDir string

	// Log receives the server's log. Nil discards it.
	Log *slog.Logger
	// Progress is told of a download before it starts. Nil discards it.
	Progress io.Writer
	// MetricsListen is a host and port for Prometheus. Empty keeps no metrics.
	MetricsListen string

	metrics *telemetry.Metrics
}

func (c Config) withDefaults() Config {
	c.Listen = cmp.Or(c.Listen, DefaultListen)
	c.Log = telemetry.WithRequestIDs(cmp.Or(c.Log, slog.New(slog.DiscardHandler)))
	if c.MetricsListen != "" {
		c.metrics = telemetry.NewMetrics()
	}
	c.Budget = agent.Budget{
		Steps:  cmp.Or(c.Budget.Steps, agent.DefaultBudget.Steps),
		Tokens: cmp.Or(c.Budget.Tokens, agent.DefaultBudget.Tokens),
		Cost:   cmp.Or(c.Budget.Cost, agent.DefaultBudget.Cost),
		Ready:  cmp.Or(c.Budget.Ready, agent.DefaultBudget.Ready),
	}
	return c
}

// origin returns the public URL as browsers spell it, for a server at address.
func (c Config) origin(address string) (string, error) {
	if c.PublicURL == "" {
		_, port, err := net.SplitHostPort(address)
		if err != nil {
			return "", fmt.Errorf("the address to listen on must be HOST:PORT: %w", err)
		}
		return egress.Origin("http://localhost:" + port)
	}
	origin, err := egress.Origin(c.PublicURL)
	if err != nil {
		return "", fmt.Errorf("the public URL is not usable: %w", err)
	}
	parsed, _ := url.Parse(c.PublicURL)
	if strings.Trim(parsed.Path, "/") != "" || parsed.RawQuery != "" {
		return "", errors.New("the public URL must have no path or query: Clark needs a host name of its own")
	}
	// Browsers refuse passkeys for an IP address.
	if ip, err := netip.ParseAddr(parsed.Hostname()); err == nil {
		if !ip.IsLoopback() {
			return "", errors.New("the public URL must have a host name, not an IP address, or passkeys cannot work")
		}
		return egress.Origin(parsed.Scheme + "://localhost:" + parsed.Port())
	}
	return origin, nil
}

// Exposure warns of a server that other hosts can reach at address with no https in front. It is empty for any other.
func (c Config) Exposure(address string) string {
	host, _, err := net.SplitHostPort(address)
	ip, _ := netip.ParseAddr(host)
	if origin, _ := c.origin(address); err != nil || ip.IsLoopback() || host == "localhost" || strings.HasPrefix(origin, "https:") {
		return ""
	}
	return "other hosts can reach " + address + " without https, so their tokens and messages would travel unencrypted"
}

// advertiseURL returns where other nodes reach a server that listens at address.
func (c Config) advertiseURL(address string) (string, error) {
	if c.AdvertiseURL != "" {
		origin, err := egress.Origin(c.AdvertiseURL)
		if err != nil {
			return "", fmt.Errorf("the URL to advertise is not usable: %w", err)
		}
		return origin, nil
	}
	at, err := netip.ParseAddrPort(address)
	if err == nil && at.Addr().IsUnspecified() {
		at = netip.AddrPortFrom(hostAddress(), at.Port())
	}
	return "http://" + at.String(), err
}

// hostAddress returns this host's first address on a network, or else loopback.
func hostAddress() netip.Addr {
	addresses, _ := net.InterfaceAddrs()
	for _, address := range addresses {
		if prefix, err := netip.ParsePrefix(address.String()); err == nil && prefix.Addr().IsGlobalUnicast() {
			return prefix.Addr()
		}
	}
	return netip.AddrFrom4([4]byte{127, 0, 0, 1})
}

// version is set by the linker in a release.
var version string

// Version names this build.
func Version() string {
	if info, ok := debug.ReadBuildInfo(); ok && version == "" && info.Main.Version != "(devel)" {
		return cmp.Or(info.Main.Version, "development")
	}
	return cmp.Or(version, "development")
}
