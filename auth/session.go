package auth

import (
	"cmp"
	"context"
	"strings"
	"time"

	"clark/auth/internal/store"
	"clark/db"
	"clark/server/wire"
)

const (
	sessionIdleLife = 30 * 24 * time.Hour
	// Past this many, a new sign-in ends the one unused for longest.
	maxSessions = 100
)

func openSession(ctx context.Context, tx *db.Tx, visitor Caller, passkeyID string) (secret string, err error) {
	user, err := store.New(tx).UserRow(ctx)
	if err != nil {
		return "", err
	}
	if user.SuspendedAt != nil {
		return "", Suspended()
	}
	secret = newSecret(sessionPrefix, tx.UserID)
	address, _ := visitor.Address.MarshalText()
	return secret, store.New(tx).CreateSession(ctx, store.CreateSessionParams{
		SessionID: db.NewID("ses"), SecretHash: hash(secret), PasskeyID: passkeyID, Keep: maxSessions - 1,
		Device: describeDevice(visitor.UserAgent), Address: string(address), ExpiresAt: time.Now().Add(sessionIdleLife),
	})
}

// SignIns lists the browsers that the caller is signed in on.
func (s *Service) SignIns(ctx context.Context, caller Caller, page wire.Page) (wire.SignIns, error) {
	rows, next, err := db.List(page, func(after db.Cursor, size int32) ([]store.Session, error) {
		return s.queries(caller.UserID).Sessions(ctx, store.SessionsParams{At: after.At, ID: after.ID, Size: size})
	}, func(row store.Session) db.Cursor { return db.Cursor{At: row.CreatedAt, ID: row.SessionID} })
	return wire.SignIns{NextCursor: next, SignIns: db.Map(rows, func(row store.Session) wire.SignIn {
		return wire.SignIn{
			SignInID: row.SessionID, Device: row.Device, Address: row.Address,
			Current: row.SessionID == caller.SessionID, CreatedAt: row.CreatedAt, LastSeenAt: row.LastSeenAt,
		}
	})}, err
}

// RevokeSignIn ends a sign-in, and its open sockets.
func (s *Service) RevokeSignIn(ctx context.Context, caller Caller, in wire.SignInRef) (wire.Removed, error) {
	err := s.changeAccount(ctx, caller.UserID, func(tx *db.Tx, q *store.Queries) error {
		s.announceRevocation(tx)
		deleted, err := q.DeleteSession(ctx, in.SignInID)
		return once(deleted, err, wire.NotFound("sign-in"))
	})
	return wire.Removed{Removed: err == nil}, err
}

// Each list is ordered so that a name comes before those that its user agent also claims.
var (
	browsers = [][2]string{{"Edg", "Edge"}, {"OPR/", "Opera"}, {"Firefox/", "Firefox"}, {"FxiOS/", "Firefox"}, {"Chrome/", "Chrome"}, {"CriOS/", "Chrome"}, {"Safari/", "Safari"}}
	systems  = [][2]string{{"iPhone", "iPhone"}, {"iPad", "iPad"}, {"Android", "Android"}, {"CrOS", "ChromeOS"}, {"Windows", "Windows"}, {"Mac OS", "macOS"}, {"Linux", "Linux"}}
)

// describeDevice names a browser and system in words that need no translation.
func describeDevice(userAgent string) string {
	var names []string
	for _, list := range [][][2]string{browsers, systems} {
		for _, known := range list {
			if strings.Contains(userAgent, known[0]) {
				names = append(names, known[1])
				break
			}
		}
	}
	return cmp.Or(strings.Join(names, " · "), wire.Cut(userAgent, 60), "?")
}
