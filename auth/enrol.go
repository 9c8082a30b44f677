package auth

import (
	"cmp"
	"context"
	"encoding/json"

	"github.com/go-webauthn/webauthn/protocol"
	"github.com/go-webauthn/webauthn/webauthn"

	"clark/auth/internal/store"
	"clark/db"
	"clark/server/wire"
)

const maxPasskeys = 32

// BeginEnrolment starts creating a passkey for the owner of a link, or for a new person.
func (s *Service) BeginEnrolment(ctx context.Context, _ Caller, in wire.BeginEnrolment) (wire.Ceremony, error) {
	if in.Body.Link != "" {
		owner, err := s.LinkOwner(ctx, in.Body.Link)
		if err != nil {
			return wire.Ceremony{}, err
		}
		return s.beginRegistration(ctx, enrolling, owner.UserID, owner.Name, ceremony{Link: hash(in.Body.Link)})
	}
	if err := s.CheckInvitation(ctx, in.Body.Invitation); err != nil {
		return wire.Ceremony{}, err
	}
	name, err := cleanName(in.Body.Name)
	if err != nil {
		return wire.Ceremony{}, err
	}
	state := ceremony{NewName: name}
	if in.Body.Invitation != "" {
		state.Invitation = hash(in.Body.Invitation)
	}
	return s.beginRegistration(ctx, enrolling, db.NewID(userPrefix), name, state)
}

// FinishEnrolment stores the passkey, spends the link or invitation, and signs in.
// A person without recovery codes gets them.
func (s *Service) FinishEnrolment(ctx context.Context, caller Caller, in wire.FinishCeremony) (wire.SignedIn, error) {
	state, credential, err := s.finishRegistration(enrolling, in)
	if err != nil {
		return wire.SignedIn{}, err
	}
	reply := wire.SignedIn{UserID: string(state.Session.UserID)}
	err = s.changeAccount(ctx, reply.UserID, func(tx *db.Tx, q *store.Queries) error {
		if err := admit(ctx, q, state); err != nil {
			return err
		}
		passkeyID, err := storePasskey(ctx, q, state, credential, passkeyName(caller, in))
		if err != nil {
			return err
		}
		if reply.Session, err = openSession(ctx, tx, caller, passkeyID); err != nil {
			return err
		}
		user, err := q.User(ctx)
		if err == nil && user.RecoveryCodes == 0 {
			reply.RecoveryCodes, err = replaceRecoveryCodes(ctx, q)
		}
		return err
	})
	return reply, err
}

// admit checks again, now under the lock, what let the enrolment begin, and spends it.
func admit(ctx context.Context, q *store.Queries, state ceremony) error {
	if state.Link != nil {
		if err := checkLink(ctx, q, state.Link); err != nil {
			return err
		}
		// Links from earlier starts of the server may be lying in its log.
		return q.DeleteEnrolmentLinks(ctx)
	}
	if err := checkSignUp(ctx, q, state.Invitation != nil); err != nil {
		return err
	}
	if state.Invitation != nil {
		spent, err := q.SpendInvitation(ctx, state.Invitation)
		if err := once(spent, err, linkInvalid()); err != nil {
			return err
		}
	}
	created, err := q.CreateUser(ctx, store.CreateUserParams{Name: state.NewName})
	return once(created, err, ceremonyInvalid())
}

// BeginPasskey starts creating another passkey for a signed-in person.
func (s *Service) BeginPasskey(ctx context.Context, caller Caller, _ wire.None) (wire.Ceremony, error) {
	user, err := s.queries(caller.UserID).User(ctx)
	if err != nil {
		return wire.Ceremony{}, err
	}
	return s.beginRegistration(ctx, addingPasskey+caller.UserID, user.UserID, user.Name, ceremony{})
}

// FinishPasskey stores the passkey that BeginPasskey asked for, and returns them all.
func (s *Service) FinishPasskey(ctx context.Context, caller Caller, in wire.FinishCeremony) (wire.Passkeys, error) {
	state, credential, err := s.finishRegistration(addingPasskey+caller.UserID, in)
	if err != nil {
		return wire.Passkeys{}, err
	}
	err = s.changeAccount(ctx, caller.UserID, func(_ *db.Tx, q *store.Queries) error {
		_, err := storePasskey(ctx, q, state, credential, passkeyName(caller, in))
		return err
	})
	if err != nil {
		return wire.Passkeys{}, err
	}
	return s.Passkeys(ctx, caller, wire.None{})
}

func (s *Service) beginRegistration(ctx context.Context, purpose, userID, name string, state ceremony) (wire.Ceremony, error) {
	user, err := loadHolder(ctx, s.queries(userID), userID, name)
	if err != nil {
		return wire.Ceremony{}, err
	}
	if len(user.credentials) >= maxPasskeys {
		return wire.Ceremony{}, tooManyPasskeys()
	}
	creation, session, err := s.webauthn.BeginRegistration(user,
		webauthn.WithExclusions(webauthn.Credentials(user.credentials).CredentialDescriptors()))
	if err != nil {
		return wire.Ceremony{}, err
	}
	state.Session = *session
	return s.beginCeremony(purpose, state, creation.Response)
}

func (s *Service) finishRegistration(purpose string, in wire.FinishCeremony) (ceremony, *webauthn.Credential, error) {
	state, err := s.resumeCeremony(purpose, in.Body.Ceremony)
	if err != nil {
		return ceremony{}, nil, err
	}
	response, err := protocol.ParseCredentialCreationResponseBytes(in.Body.Credential)
	if err != nil {
		return ceremony{}, nil, malformedCredential(err)
	}
	credential, err := s.webauthn.CreateCredential(holder{userID: string(state.Session.UserID)}, state.Session, response)
	if err != nil {
		return ceremony{}, nil, passkeyRefused("the new passkey was refused: %s", explain(err))
	}
	return state, credential, nil
}

func storePasskey(ctx context.Context, q *store.Queries, state ceremony, credential *webauthn.Credential, name string) (passkeyID string, err error) {
	if err := state.spend(ctx, q); err != nil {
		return "", err
	}
	user, err := q.User(ctx)
	if err != nil {
		return "", err
	}
	if user.Passkeys >= maxPasskeys {
		return "", tooManyPasskeys()
	}
	encoded, err := json.Marshal(credential)
	if err != nil {
		return "", err
	}
	passkeyID = db.NewID("key")
	created, err := q.CreatePasskey(ctx, store.CreatePasskeyParams{PasskeyID: passkeyID, CredentialID: credential.ID, Credential: encoded, Name: name})
	return passkeyID, once(created, err, passkeyRefused("this passkey is already on the account"))
}

func passkeyName(caller Caller, in wire.FinishCeremony) string {
	name, _ := cleanName(in.Body.PasskeyName)
	return cmp.Or(name, describeDevice(caller.UserAgent))
}

func tooManyPasskeys() error {
	return wire.Conflict(wire.CodeLimitReached, "an account holds at most %d passkeys: remove one first", maxPasskeys)
}
