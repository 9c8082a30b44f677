package auth

import (
	"context"
	"crypto/rand"
	"encoding/base64"
	"net/http"
	"strings"
	"time"

	"github.com/skip2/go-qrcode"

	"clark/auth/internal/store"
	"clark/server/wire"
)

// The pages at which links are redeemed. The secret follows.
const (
	EnrolPath      = "/app/enroll/"
	InvitationPath = "/app/join/"
)

const (
	operatorLinkLife = 7 * 24 * time.Hour
	deviceLinkLife   = 15 * time.Minute
	qrCodePixels     = 512
)

func linkInvalid() error {
	return wire.Refuse(http.StatusGone, wire.CodeLinkInvalid, "this link is wrong, used or expired: ask for a new one")
}

// EnrolmentLink lets the operator give a person a way to create a passkey, such as
// after they lost theirs.
func (s *Service) EnrolmentLink(ctx context.Context, userID string) (wire.Link, error) {
	return s.issueLink(ctx, userID, s.queries(userID), operatorLinkLife)
}

// DeviceLink lets a person create a passkey on another device, by scanning a code.
func (s *Service) DeviceLink(ctx context.Context, caller Caller, _ wire.None) (wire.Link, error) {
	link, err := s.issueLink(ctx, caller.UserID, s.queries(caller.UserID), deviceLinkLife)
	if err != nil {
		return wire.Link{}, err
	}
	png, err := qrcode.Encode(link.URL, qrcode.Medium, qrCodePixels)
	link.QRCode = "data:image/png;base64," + base64.StdEncoding.EncodeToString(png)
	return link, err
}

func (s *Service) issueLink(ctx context.Context, userID string, q *store.Queries, life time.Duration) (wire.Link, error) {
	secret := newSecret(linkPrefix, userID)
	link := wire.Link{URL: s.origin + EnrolPath + secret, ExpiresAt: time.Now().Add(life).UTC()}
	return link, q.CreateEnrolmentLink(ctx, store.CreateEnrolmentLinkParams{SecretHash: hash(secret), ExpiresAt: link.ExpiresAt})
}

// LinkOwner returns whose enrolment link this is, or LINK_INVALID. It spends nothing.
func (s *Service) LinkOwner(ctx context.Context, secret string) (wire.User, error) {
	userID, ok := ownerOf(linkPrefix, secret)
	if !ok {
		return wire.User{}, linkInvalid()
	}
	if err := checkLink(ctx, s.queries(userID), hash(secret)); err != nil {
		return wire.User{}, err
	}
	user, err := s.queries(userID).User(ctx)
	return wire.User{UserID: user.UserID, Name: user.Name, Admin: user.Admin, CreatedAt: user.CreatedAt}, err
}

func checkLink(ctx context.Context, q *store.Queries, secretHash []byte) error {
	valid, err := q.EnrolmentLinkValid(ctx, secretHash)
	if err == nil && !valid {
		return linkInvalid()
	}
	return err
}

// Invite returns a link at which one new person can create an account.
func (s *Service) Invite(ctx context.Context, _ Caller, _ wire.None) (wire.Link, error) {
	queries := store.New(s.db.Shared())
	if err := checkSignUp(ctx, queries, true); err != nil {
		return wire.Link{}, err
	}
	secret := strings.ToLower(rand.Text())
	link := wire.Link{URL: s.origin + InvitationPath + secret, ExpiresAt: time.Now().Add(operatorLinkLife).UTC()}
	return link, queries.CreateInvitation(ctx, store.CreateInvitationParams{SecretHash: hash(secret), ExpiresAt: link.ExpiresAt})
}

// CheckInvitation reports why a new person cannot sign up with this invitation,
// or with none if it is empty. It spends nothing.
func (s *Service) CheckInvitation(ctx context.Context, secret string) error {
	queries := store.New(s.db.Shared())
	if err := checkSignUp(ctx, queries, secret != ""); err != nil || secret == "" {
		return err
	}
	valid, err := queries.InvitationValid(ctx, hash(secret))
	if err == nil && !valid {
		return linkInvalid()
	}
	return err
}

func checkSignUp(ctx context.Context, q *store.Queries, invited bool) error {
	installation, err := q.Installation(ctx)
	switch mode := wire.SignUpMode(installation.SignUp); {
	case err != nil:
		return err
	case mode == wire.SignUpClosed:
		return wire.Forbidden(wire.CodeSignUpClosed, "sign-up is closed on this server")
	case mode == wire.SignUpByInvitation && !invited:
		return wire.Forbidden(wire.CodeSignUpClosed, "sign-up on this server needs an invitation: ask its operator for one")
	}
	return nil
}
