package auth

import (
	"context"
	"slices"
	"time"

	"clark/auth/internal/store"
	"clark/db"
	"clark/server/wire"
)

const maxTokens = 200

// CreateToken issues a token. Its secret is in this reply and nowhere else.
func (s *Service) CreateToken(ctx context.Context, caller Caller, in wire.CreateToken) (token wire.IssuedToken, err error) {
	name, err := cleanName(in.Body.Name)
	if err != nil {
		return wire.IssuedToken{}, err
	}
	scopes := slices.Compact(slices.Sorted(slices.Values(in.Body.Scopes)))
	err = s.changeAccount(ctx, caller.UserID, func(tx *db.Tx, q *store.Queries) error {
		count, err := q.CountTokens(ctx)
		if err != nil {
			return err
		}
		if count >= maxTokens {
			return wire.Conflict(wire.CodeLimitReached, "an account holds at most %d tokens: revoke one first", maxTokens)
		}
		token, err = issueToken(ctx, tx, name, scopes, new(time.Now().AddDate(0, 0, in.Body.ExpiresInDays)))
		return err
	})
	return token, err
}

func issueToken(ctx context.Context, tx *db.Tx, name string, scopes []wire.Scope, expires *time.Time) (wire.IssuedToken, error) {
	secret := newSecret(tokenPrefix, tx.UserID)
	row, err := store.New(tx).CreateToken(ctx, store.CreateTokenParams{
		TokenID: db.NewID("tok"), SecretHash: hash(secret), Name: name, Scopes: ScopeNames(scopes), ExpiresAt: expires,
	})
	return wire.IssuedToken{Token: tokenOf(row), Secret: secret}, err
}

// Tokens lists the caller's tokens, expired ones included.
func (s *Service) Tokens(ctx context.Context, caller Caller, page wire.Page) (wire.Tokens, error) {
	rows, next, err := db.List(page, func(after db.Cursor, size int32) ([]store.Token, error) {
		return s.queries(caller.UserID).Tokens(ctx, store.TokensParams{At: after.At, ID: after.ID, Size: size})
	}, func(row store.Token) db.Cursor { return db.Cursor{At: row.CreatedAt, ID: row.TokenID} })
	return wire.Tokens{Tokens: db.Map(rows, tokenOf), NextCursor: next}, err
}

// DeleteToken ends a token and its open connections. The caller stops its runs in
// the same transaction.
func (s *Service) DeleteToken(ctx context.Context, tx *db.Tx, tokenID string) error {
	s.announceRevocation(tx)
	deleted, err := store.New(tx).DeleteToken(ctx, tokenID)
	return once(deleted, err, wire.NotFound("token"))
}

func tokenOf(row store.Token) wire.Token {
	return wire.Token{
		TokenID: row.TokenID, Name: row.Name, Scopes: ParseScopes(row.Scopes),
		CreatedAt: row.CreatedAt, ExpiresAt: row.ExpiresAt, LastUsedAt: row.LastUsedAt,
	}
}
