// Package egress is the only way out to an address that a user named.
//
// It judges the address being dialled, after DNS, so a name that changes its
// answer gains nothing. Private ranges are refused unless the operator allowed them.
package egress

import (
	"context"
	"errors"
	"net"
	"net/netip"
	"slices"
	"syscall"
	"time"
)

const (
	dialTimeout   = 10 * time.Second
	lookupTimeout = 2 * time.Second
)

// Errors that a guarded request can wrap.
var (
	ErrNotAllowed = errors.New("the address is private or reserved")
	ErrRedirect   = errors.New("the server redirected to another origin, or too often")
	ErrTooLarge   = errors.New("the reply is too large")
	ErrSilent     = errors.New("the server went silent")
)

// Guard decides which addresses may be dialled. Its zero value allows public ones.
type Guard struct {
	Allowed []netip.Prefix // Private ranges that the operator opened.
}

// AnyPrivate is the guard for one origin that an administrator chose to allow.
func AnyPrivate() Guard { return Guard{Allowed: prefixes("0.0.0.0/0", "::/0")} }

// Check returns ErrNotAllowed unless the address may be dialled.
func (g Guard) Check(address netip.Addr) error {
	address = canonical(address)
	if within(metadata, address) || !public(address) && !within(g.Allowed, address) {
		return ErrNotAllowed
	}
	return nil
}

// Dial connects to a host, trying only those of its addresses that pass Check.
func (g Guard) Dial(ctx context.Context, network, hostPort string) (net.Conn, error) {
	dialer := net.Dialer{Timeout: dialTimeout, Control: func(_, dialled string, _ syscall.RawConn) error {
		address, err := netip.ParseAddrPort(dialled)
		if err != nil {
			return err
		}
		return g.Check(address.Addr())
	}}
	return dialer.DialContext(ctx, network, hostPort)
}

// CheckHost looks a host up without dialling it, to refuse early what Dial would.
// A name that does not resolve passes.
func (g Guard) CheckHost(ctx context.Context, host string) error {
	ctx, cancel := context.WithTimeout(ctx, lookupTimeout)
	defer cancel()
	addresses, _ := net.DefaultResolver.LookupNetIP(ctx, "ip", host)
	if len(addresses) > 0 && !slices.ContainsFunc(addresses, func(address netip.Addr) bool { return g.Check(address) == nil }) {
		return ErrNotAllowed
	}
	return nil
}
