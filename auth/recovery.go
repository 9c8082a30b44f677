package auth

import (
	"context"
	"crypto/rand"
	"net/http"
	"strings"
	"unicode"

	"clark/auth/internal/store"
	"clark/db"
	"clark/server/wire"
)

const (
	recoveryCodeCount = 10
	// Each code has 100 random bits, since one guess is tried against everyone's.
	recoveryCodeLength = 20
	recoveryGroup      = 5
)

// NewRecoveryCodes replaces the caller's recovery codes.
func (s *Service) NewRecoveryCodes(ctx context.Context, caller Caller, _ wire.None) (reply wire.RecoveryCodes, err error) {
	err = s.changeAccount(ctx, caller.UserID, func(_ *db.Tx, q *store.Queries) error {
		reply.Codes, err = replaceRecoveryCodes(ctx, q)
		return err
	})
	return reply, err
}

func replaceRecoveryCodes(ctx context.Context, q *store.Queries) ([]string, error) {
	codes := make([]string, recoveryCodeCount)
	for i := range codes {
		var groups []string
		for random := rand.Text()[:recoveryCodeLength]; random != ""; random = random[recoveryGroup:] {
			groups = append(groups, random[:recoveryGroup])
		}
		codes[i] = strings.Join(groups, "-")
	}
	return codes, q.ReplaceRecoveryCodes(ctx, db.Map(codes, hashRecoveryCode))
}

// hashRecoveryCode forgives case, spacing, and digits typed for the letters that
// they resemble, which no code holds.
func hashRecoveryCode(code string) []byte {
	code = strings.NewReplacer("0", "O", "1", "I", "8", "B").Replace(strings.ToUpper(code))
	return hash(strings.Join(strings.FieldsFunc(code, func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) }), ""))
}

// Recover spends a recovery code for an enrolment link. It does not sign in: only
// a passkey makes a person.
func (s *Service) Recover(ctx context.Context, _ Caller, in wire.Recover) (link wire.Link, err error) {
	refusal := wire.Refuse(http.StatusUnauthorized, wire.CodeRecoveryInvalid, "that recovery code is wrong or was already used")
	codeHash := hashRecoveryCode(in.Body.Code)
	userID, err := store.New(s.db.AcrossTenants()).RecoveryCodeOwnerAcrossTenants(ctx, codeHash)
	if db.NoRows(err) {
		return wire.Link{}, refusal
	}
	if err != nil {
		return wire.Link{}, err
	}
	err = s.changeAccount(ctx, userID, func(_ *db.Tx, q *store.Queries) error {
		if user, err := q.UserRow(ctx); err == nil && user.SuspendedAt != nil {
			return Suspended() // The code is kept for when it can be of use.
		}
		spent, err := q.SpendRecoveryCode(ctx, codeHash)
		if err := once(spent, err, refusal); err != nil {
			return err
		}
		link, err = s.issueLink(ctx, userID, q, deviceLinkLife)
		return err
	})
	return link, err
}
