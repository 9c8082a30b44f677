package upkeep

import (
	"context"
	"fmt"

	"github.com/jackc/pgx/v5"

	"clark/server/platform/vault"
)

// RequireKey refuses while a running node seals with another key than this one.
func (s *Service) RequireKey(ctx context.Context, fingerprint string) error {
	others, err := s.shared.NodesWithAnotherKey(ctx, fingerprint)
	if err == nil && others > 0 {
		err = fmt.Errorf("%d of the running nodes would go on sealing with another key: stop them, or restart them with "+
			"the new key as CLARK_SECRET_KEY and the present one as CLARK_SECRET_KEY_OLD (one that was killed counts for a minute)", others)
	}
	return err
}

// Rotate seals every value of columns under the vault's first key, and then makes that
// the database's only key. It returns how many it changed. Nodes that hold both keys
// can run meanwhile, and after an interruption it goes on with what is left.
func (s *Service) Rotate(ctx context.Context, columns []vault.Column) (changed int, err error) {
	if err := s.RequireKey(ctx, s.vault.Fingerprint()); err != nil {
		return 0, err
	}
	resealAll := func(userID string) error {
		for _, column := range columns {
			if column.Shared != (userID == "") {
				continue
			}
			n, err := s.reseal(ctx, userID, column)
			if changed += n; err != nil {
				return err
			}
		}
		return nil
	}
	if err := resealAll(""); err != nil {
		return changed, err
	}
	if err := eachPerson(ctx, s.db, resealAll); err != nil {
		return changed, err
	}
	if err := s.RequireKey(ctx, s.vault.Fingerprint()); err != nil {
		return changed, err
	}
	return changed, s.shared.SettleKey(ctx, s.vault.Fingerprint())
}

// reseal changes one person's values in a column. Their limits bound how many there are.
func (s *Service) reseal(ctx context.Context, userID string, column vault.Column) (changed int, err error) {
	type stored struct {
		Sealed []byte
		Row    map[string]string
	}
	q, table, name := s.db.As(userID), pgx.Identifier{column.Table}.Sanitize(), pgx.Identifier{column.Name}.Sanitize()
	rows, err := q.Query(ctx, fmt.Sprintf(
		"SELECT %[2]s, (SELECT json_object_agg(key, value) FROM json_each_text(to_json(whole))) FROM %[1]s AS whole WHERE %[2]s IS NOT NULL", table, name))
	if err != nil {
		return 0, err
	}
	values, err := pgx.CollectRows(rows, pgx.RowToStructByPos[stored])
	if err != nil {
		return 0, err
	}
	for _, value := range values {
		resealed, err := s.vault.Reseal(column.Purpose(value.Row), value.Sealed)
		if err != nil {
			return changed, fmt.Errorf("a value in %s.%s (user_id %q) opens under neither key: replace or delete it, and rotate again", column.Table, column.Name, userID)
		}
		if resealed == nil {
			continue
		}
		// A value that its owner replaced meanwhile is not found, and is under the new key already.
		tag, err := q.Exec(ctx, fmt.Sprintf("UPDATE %[1]s SET %[2]s = $2 WHERE %[2]s = $1", table, name), value.Sealed, resealed)
		if err != nil {
			return changed, err
		}
		changed += int(tag.RowsAffected())
	}
	return changed, nil
}
