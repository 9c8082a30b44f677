package auth

import (
	"cmp"
	"net/netip"
	"net/url"
	"slices"
	"strings"

	"clark/server/wire"
)

const maxURILength = 1000

// browserSchemes are those that a browser acts on itself, instead of handing them to an app.
var browserSchemes = []string{
	"about", "blob", "chrome", "content", "data", "file", "filesystem", "ftp", "intent", "jar", "javascript", "vbscript", "view-source", "ws", "wss",
}

// parsePlainURL reads an address that a person and a browser cannot take for different
// things: printable ASCII, with no user name, backslash or fragment.
func parsePlainURL(text string) (*url.URL, bool) {
	unclear := func(r rune) bool { return r <= ' ' || r > '~' || r == '\\' || r == '#' }
	if len(text) > maxURILength || strings.ContainsFunc(text, unclear) {
		return nil, false
	}
	parsed, err := url.Parse(text)
	if err != nil || parsed.Scheme == "" || parsed.Opaque != "" || parsed.User != nil || strings.ContainsFunc(parsed.Host, unclear) {
		return nil, false
	}
	return parsed, true
}

// parseRedirect reads a redirect URI: https, http on loopback, or an app's own scheme (RFC 8252).
func parseRedirect(text string) (*url.URL, bool) {
	parsed, ok := parsePlainURL(text)
	switch {
	case !ok:
		return nil, false
	case parsed.Scheme == "https":
		return parsed, parsed.Hostname() != ""
	case parsed.Scheme == "http":
		return parsed, isLoopback(parsed)
	}
	return parsed, !slices.Contains(browserSchemes, parsed.Scheme)
}

func isLoopback(address *url.URL) bool {
	ip, _ := netip.ParseAddr(address.Hostname())
	return ip.IsLoopback() || address.Hostname() == "localhost"
}

// sameRedirect compares exactly, except that a program on loopback takes whichever port is free.
func sameRedirect(registered, asked string) bool {
	a, aValid := parseRedirect(registered)
	b, bValid := parseRedirect(asked)
	if !aValid || !bValid {
		return false
	}
	return registered == asked || a.Scheme == "http" && b.Scheme == "http" && a.Hostname() == b.Hostname() && a.RequestURI() == b.RequestURI()
}

// identityOf describes a client by what was checked, beside the name that it claims.
func identityOf(clientID, name, redirectURI string) wire.AppIdentity {
	var identity wire.AppIdentity
	if document, ok := parseDocumentURL(clientID); ok {
		identity.Publisher = document.Host
	}
	if redirect, ok := parseRedirect(redirectURI); ok {
		identity.Destination, identity.Local = redirect.Hostname(), redirect.Scheme != "https" || isLoopback(redirect)
		if redirect.Scheme != "https" && redirect.Scheme != "http" {
			identity.Destination = redirect.Scheme + "://" + redirect.Hostname()
		}
	}
	identity.Name = cmp.Or(name, identity.Publisher, identity.Destination)
	return identity
}
