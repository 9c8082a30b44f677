package auth

import (
	"context"
	"fmt"
	"time"

	"clark/auth/internal/store"
	"clark/db"
	"clark/server/wire"
)

// LocalTokenName names the token that the first start gives the operator.
const LocalTokenName = "localToken"

const operatorTokenDays = 366

// Account describes the caller.
func (s *Service) Account(ctx context.Context, caller Caller, _ wire.None) (wire.Account, error) {
	user, err := s.queries(caller.UserID).User(ctx)
	return wire.Account{
		UserID: user.UserID, Name: user.Name, Admin: caller.Admin, Person: caller.Kind == Person,
		Scopes: caller.Scopes, RecoveryCodesLeft: int(user.RecoveryCodes),
	}, err
}

// RenameAccount changes the caller's name.
func (s *Service) RenameAccount(ctx context.Context, caller Caller, in wire.RenameAccount) (wire.Account, error) {
	name, err := cleanName(in.Body.Name)
	if err != nil {
		return wire.Account{}, err
	}
	if err := s.queries(caller.UserID).RenameUser(ctx, name); err != nil {
		return wire.Account{}, err
	}
	return s.Account(ctx, caller, wire.None{})
}

// DeleteUser removes an account, and with it every row of the person's. The caller has suspended them.
func (s *Service) DeleteUser(ctx context.Context, userID string) error {
	defer s.Recheck(userID)
	return s.queries(userID).DeleteUser(ctx)
}

// EnsureOperator creates the first account if there is none. save receives its
// token before the commit, so that a token is never made and lost. The result is
// an enrolment link while the operator has no passkey, and empty afterwards.
func (s *Service) EnsureOperator(ctx context.Context, save func(userID, token string) error) (enrolURL string, err error) {
	err = s.changeAccount(ctx, db.NewID(userPrefix), func(tx *db.Tx, q *store.Queries) error {
		if claimed, err := q.ClaimOperator(ctx); err != nil || claimed == 0 {
			return err
		}
		if _, err := q.CreateUser(ctx, store.CreateUserParams{Name: "Operator", Admin: true}); err != nil {
			return err
		}
		token, err := issueToken(ctx, tx, LocalTokenName, []wire.Scope{wire.ScopeAll}, nil)
		if err != nil {
			return err
		}
		return save(tx.UserID, token.Secret)
	})
	if err != nil {
		return "", fmt.Errorf("create the operator's account: %w", err)
	}
	installation, err := store.New(s.db.Shared()).Installation(ctx)
	if err != nil {
		return "", err
	}
	operator, err := s.queries(*installation.OperatorID).User(ctx)
	if db.NoRows(err) || err == nil && operator.Passkeys > 0 {
		return "", nil
	}
	if err != nil {
		return "", err
	}
	link, err := s.EnrolmentLink(ctx, operator.UserID)
	return link.URL, err
}

// AddUser creates an account with an enrolment link and a token of every scope.
// Like the other operator's functions it takes no caller: its guard is access to
// the server's database and key.
func (s *Service) AddUser(ctx context.Context, name string, admin bool) (wire.AddedUser, error) {
	name, err := cleanName(name)
	if err != nil {
		return wire.AddedUser{}, err
	}
	added := wire.AddedUser{UserID: db.NewID(userPrefix)}
	err = s.changeAccount(ctx, added.UserID, func(tx *db.Tx, q *store.Queries) error {
		if _, err := q.CreateUser(ctx, store.CreateUserParams{Name: name, Admin: admin}); err != nil {
			return err
		}
		token, err := issueToken(ctx, tx, wire.OperatorsToken, []wire.Scope{wire.ScopeAll}, new(time.Now().AddDate(0, 0, operatorTokenDays)))
		if err != nil {
			return err
		}
		link, err := s.issueLink(ctx, tx.UserID, q, operatorLinkLife)
		added.Token, added.EnrollURL = token.Secret, link.URL
		return err
	})
	return added, err
}

// SignUp returns who may create an account.
func (s *Service) SignUp(ctx context.Context, _ Caller, _ wire.None) (wire.SignUpSetting, error) {
	installation, err := store.New(s.db.Shared()).Installation(ctx)
	return wire.SignUpSetting{Mode: wire.SignUpMode(installation.SignUp)}, err
}

// SetSignUp changes who may create an account.
func (s *Service) SetSignUp(ctx context.Context, _ Caller, in wire.SetSignUp) (wire.SignUpSetting, error) {
	switch in.Body.Mode {
	case wire.SignUpByInvitation, wire.SignUpOpen, wire.SignUpClosed:
		return in.Body, store.New(s.db.Shared()).SetSignUp(ctx, string(in.Body.Mode))
	default:
		return wire.SignUpSetting{}, wire.Invalid("the sign-up mode must be invite, open or closed")
	}
}
