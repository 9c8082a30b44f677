package proxy

import (
	"net"
	"net/netip"
	"net/url"
	"regexp"
	"strconv"
	"strings"

	"clark/server/wire"
)

var domainName = regexp.MustCompile(`^(?:[a-z0-9_][a-z0-9_-]{0,62}\.)*[a-z0-9_][a-z0-9_-]{0,62}$`)

// Host is a host or *.domain, and a port. With no port it stands for 80 and 443.
type Host struct {
	Name, Port string
}

// ParseHost reads HOST, HOST:PORT, *.DOMAIN or an http or https URL.
func ParseHost(text string) (Host, error) {
	address := strings.ToLower(strings.TrimSpace(text))
	if !strings.Contains(address, "://") {
		address = "https://" + address
	}
	parsed, err := url.Parse(address)
	if err != nil || parsed.User != nil || parsed.Scheme != "http" && parsed.Scheme != "https" {
		return Host{}, errNotAHost
	}
	host := Host{Name: strings.TrimSuffix(parsed.Hostname(), ".")}
	domain, wild := strings.CutPrefix(host.Name, "*.")
	ip, err := netip.ParseAddr(domain)
	switch {
	case err == nil && !wild && ip.Zone() == "":
		host.Name = ip.String()
	case err == nil || len(domain) > 253 || !domainName.MatchString(domain) || wild && !strings.Contains(domain, "."):
		return Host{}, errNotAHost
	}
	if parsed.Port() != "" {
		port, err := strconv.ParseUint(parsed.Port(), 10, 16)
		if err != nil || port == 0 {
			return Host{}, wire.Invalid("a port is a number from 1 to 65535")
		}
		if port != 80 && port != 443 {
			host.Port = strconv.FormatUint(port, 10)
		}
	}
	return host, nil
}

// The text is not repeated, since a pasted URL may hold a token.
var errNotAHost = wire.Invalid("a host looks like github.com, git.example.com:8443 or *.example.com, in ASCII and with no user name")

// Wild reports whether h stands for every name under a domain.
func (h Host) Wild() bool { return strings.HasPrefix(h.Name, "*.") }

// Covers reports whether allowing h allows target.
func (h Host) Covers(target Host) bool {
	if h.Wild() {
		_, err := netip.ParseAddr(target.Name)
		return err != nil && h.Port == target.Port && strings.HasSuffix(target.Name, h.Name[1:])
	}
	return h == target
}

func (h Host) String() string { return strings.TrimSuffix(net.JoinHostPort(h.Name, h.Port), ":") }
