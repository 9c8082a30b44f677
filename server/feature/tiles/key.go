package tiles

import (
	"context"
	"strings"

	"clark/auth"
	"clark/db"
	"clark/server/feature/tiles/internal/store"
	"clark/server/platform/vault"
	"clark/server/wire"
)

func keyPurpose(userID, origin string) string { return "tile key " + userID + " " + origin }

// Sealed lists the package's sealed columns, for a rotation of the server's key.
func Sealed() []vault.Column {
	return []vault.Column{{Table: "tile_keys", Name: "sealed_key", Purpose: func(row map[string]string) string {
		return keyPurpose(row["user_id"], row["origin"])
	}}}
}

// Key says which origin the caller's key is for, if they have saved one.
func (s *Service) Key(ctx context.Context, caller auth.Caller, _ wire.None) (wire.TileKeyStatus, error) {
	row, err := store.New(s.config.DB.As(caller.UserID)).Key(ctx)
	if db.NoRows(err) {
		return wire.TileKeyStatus{}, nil
	}
	return wire.TileKeyStatus{Key: &wire.TileKey{Origin: row.Origin}}, err
}

// PutKey saves the caller's key for one origin, in the place of any other.
func (s *Service) PutKey(ctx context.Context, caller auth.Caller, in wire.PutTileKey) (wire.TileKeyStatus, error) {
	origin, err := parseOrigin(in.Body.Origin)
	if err != nil {
		return wire.TileKeyStatus{}, wire.Invalid("%v", err)
	}
	key := strings.TrimSpace(in.Body.Value)
	if key == "" || strings.ContainsFunc(key, func(r rune) bool { return r < ' ' || r > '~' }) {
		return wire.TileKeyStatus{}, wire.Invalid("the key must be one line of ASCII characters: copy it again")
	}
	return wire.TileKeyStatus{Key: &wire.TileKey{Origin: origin}}, store.New(s.config.DB.As(caller.UserID)).PutKey(ctx, store.PutKeyParams{
		Origin: origin, SealedKey: s.config.Vault.Seal(keyPurpose(caller.UserID, origin), key),
	})
}

// DeleteKey forgets the caller's key.
func (s *Service) DeleteKey(ctx context.Context, caller auth.Caller, _ wire.None) (wire.TileKeyRemoved, error) {
	rows, err := store.New(s.config.DB.As(caller.UserID)).DeleteKey(ctx, caller.UserID)
	return wire.TileKeyRemoved{Removed: rows > 0}, err
}

// keyFor returns a person's key for an origin, or why maps are offline without it.
func (s *Service) keyFor(ctx context.Context, userID, origin string) (key, offline string, _ error) {
	row, err := store.New(s.config.DB.As(userID)).Key(ctx)
	switch {
	case db.NoRows(err):
		return "", wire.OfflineKeyUnavailable, nil
	case err != nil:
		return "", "", err
	case row.Origin != origin:
		return "", wire.OfflineKeyOriginMismatch, nil
	}
	if key, err = s.config.Vault.Open(keyPurpose(userID, origin), row.SealedKey); err != nil {
		offline = wire.OfflineKeyUnavailable
	}
	return key, offline, nil
}
