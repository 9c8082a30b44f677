package egress

import (
	"errors"
	"net"
	"net/netip"
	"net/url"
	"slices"
	"strings"
)

// reserved are ranges that are not on the public internet, beyond those that
// netip knows as private, loopback, link-local or multicast.
var reserved = prefixes(
	"0.0.0.0/8", "100.64.0.0/10", "192.0.0.0/24", "192.0.2.0/24", "192.88.99.0/24", "198.18.0.0/15",
	"198.51.100.0/24", "203.0.113.0/24", "240.0.0.0/4", "2001::/23", "2001:db8::/32", "2002::/16", "3fff::/20",
)

// metadata are where clouds hand out a machine's credentials. No allowance opens them.
var metadata = prefixes("169.254.0.0/16", "fe80::/10", "fd00:ec2::/32", "100.100.100.200/32", "168.63.129.16/32")

var (
	globalIPv6 = netip.MustParsePrefix("2000::/3")
	nat64      = netip.MustParsePrefix("64:ff9b::/96")
)

func prefixes(texts ...string) []netip.Prefix {
	parsed := make([]netip.Prefix, len(texts))
	for i, text := range texts {
		parsed[i] = netip.MustParsePrefix(text)
	}
	return parsed
}

func within(ranges []netip.Prefix, address netip.Addr) bool {
	return slices.ContainsFunc(ranges, func(prefix netip.Prefix) bool { return prefix.Contains(address) })
}

// canonical unwraps the IPv6 spellings of an IPv4 address.
func canonical(address netip.Addr) netip.Addr {
	address = address.WithZone("").Unmap()
	if nat64.Contains(address) {
		bytes := address.As16()
		return netip.AddrFrom4([4]byte(bytes[12:]))
	}
	return address
}

func public(address netip.Addr) bool {
	return address.IsGlobalUnicast() && !address.IsPrivate() && !within(reserved, address) &&
		(address.Is4() || globalIPv6.Contains(address))
}

// Origin returns the scheme, host and port of an http or https URL in one
// spelling, so that origins can be compared as text.
func Origin(rawURL string) (string, error) {
	parsed, err := url.Parse(rawURL)
	switch {
	case err != nil || parsed.Hostname() == "" || parsed.Scheme != "http" && parsed.Scheme != "https":
		return "", errors.New("it must be an address that starts with http:// or https://")
	case parsed.User != nil:
		return "", errors.New("it must not hold a user name or password")
	}
	host, port := strings.ToLower(parsed.Hostname()), parsed.Port()
	if port == "" || port == map[string]string{"http": "80", "https": "443"}[parsed.Scheme] {
		return parsed.Scheme + "://" + strings.TrimSuffix(net.JoinHostPort(host, ""), ":"), nil
	}
	return parsed.Scheme + "://" + net.JoinHostPort(host, port), nil
}
