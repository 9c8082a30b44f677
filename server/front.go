package server

import (
	"net/http"
	"net/netip"
	"slices"
	"strings"

	"clark/server/surface/web"
)

// front gives every response the headers that make it inert in a browser, which the
// dashboard loosens for its pages, and gives every request its client's address.
func front(next http.Handler, proxies []netip.Prefix, origin string) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		header := w.Header()
		header.Set("Content-Security-Policy", "default-src 'none'; frame-ancestors 'none'")
		header.Set("X-Content-Type-Options", "nosniff")
		header.Set("Referrer-Policy", "same-origin")
		if strings.HasPrefix(origin, "https:") {
			header.Set("Strict-Transport-Security", "max-age=31536000")
		}
		r.RemoteAddr = clientAddress(r, proxies)
		if language := web.ChosenLanguage(r); language != "" { // So that every surface follows the choice.
			r.Header.Set("Accept-Language", language)
		}
		next.ServeHTTP(w, r)
	})
}

// clientAddress reads X-Forwarded-For from its end, for as long as each hop is a
// trusted proxy. What comes before that is the client's own claim.
func clientAddress(r *http.Request, proxies []netip.Prefix) string {
	peer, err := netip.ParseAddrPort(r.RemoteAddr)
	if err != nil || len(proxies) == 0 {
		return r.RemoteAddr
	}
	address := peer.Addr().Unmap()
	for _, hop := range slices.Backward(strings.Split(strings.Join(r.Header.Values("X-Forwarded-For"), ","), ",")) {
		reported, err := netip.ParseAddr(strings.TrimSpace(hop))
		if err != nil || !slices.ContainsFunc(proxies, func(proxy netip.Prefix) bool { return proxy.Contains(address) }) {
			break
		}
		address = reported.Unmap()
	}
	return netip.AddrPortFrom(address, peer.Port()).String()
}
