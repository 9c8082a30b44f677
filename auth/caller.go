package auth

import (
	"context"
	"net/netip"
	"slices"
	"time"

	"clark/server/wire"
)

// Kind says what is behind a request.
type Kind int

// The kinds of caller. The zero value is nobody.
const (
	Anonymous Kind = iota
	Person         // A passkey sign-in.
	Machine        // Any token.
	Model          // A run's model, calling a tool.
)

// Caller is who an operation acts for.
type Caller struct {
	Kind   Kind
	UserID string
	Admin  bool // Only ever a person.
	Scopes []wire.Scope
	Origin wire.Origin

	SessionID string // A person's.
	TokenID   string // A machine's token or connected app, or that of the machine whose run a model serves.

	// Where a request came from, for rate limits and the list of sign-ins.
	Address   netip.Addr
	UserAgent string
}

// scopeLadder is in order: each scope includes those before it.
var scopeLadder = []wire.Scope{wire.ScopeRead, wire.ScopeChat, wire.ScopeAct, wire.ScopeAll}

// Can reports whether the caller holds the scope.
func (c Caller) Can(scope wire.Scope) bool {
	needed := slices.Index(scopeLadder, scope)
	return needed >= 0 && slices.ContainsFunc(c.Scopes, func(held wire.Scope) bool { return slices.Index(scopeLadder, held) >= needed })
}

// Weaker returns what work may act as when both callers had a hand in it: it is a
// machine's if either is one, and holds only the scopes of both.
func Weaker(a, b Caller) Caller {
	both := a
	if b.Origin != wire.OriginPerson {
		both.Origin, both.TokenID = b.Origin, b.TokenID
	}
	both.Scopes = slices.DeleteFunc(slices.Clone(scopeLadder), func(scope wire.Scope) bool { return !a.Can(scope) || !b.Can(scope) })
	return both
}

// ScopeNames is the form in which scopes are stored.
func ScopeNames(scopes []wire.Scope) []string {
	names := make([]string, len(scopes))
	for i, scope := range scopes {
		names[i] = string(scope)
	}
	return names
}

// ParseScopes reverses ScopeNames.
func ParseScopes(names []string) []wire.Scope {
	scopes := make([]wire.Scope, len(names))
	for i, name := range names {
		scopes[i] = wire.Scope(name)
	}
	return scopes
}

// relay is the surface that a request came in by, and when.
type relay struct {
	origin wire.Origin
	since  time.Time
}

type relayKey struct{}

// ViaSurface marks requests that another surface relays to the API, so that runs record
// where they came from and a token's audience can be checked. No client can set it.
func ViaSurface(ctx context.Context, origin wire.Origin) context.Context {
	return context.WithValue(ctx, relayKey{}, relay{origin, time.Now()})
}

func relayOf(ctx context.Context) relay {
	if via, ok := ctx.Value(relayKey{}).(relay); ok {
		return via
	}
	return relay{origin: wire.OriginAPI}
}

// admitted is when a token must not have expired. An MCP call is several requests, and
// does not fail halfway because its token's hour ran out meanwhile.
func (r relay) admitted() time.Time {
	if r.origin == wire.OriginMCP {
		return r.since
	}
	return time.Now()
}
