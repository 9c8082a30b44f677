package auth

import (
	"context"
	"encoding/base64"
	"net/http"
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
	user, err := s.queries(userID).UserRow(ctx)
	if user.SuspendedAt != nil {
		return wire.User{}, Suspended()
	}
	return userOf(user), err
}

func checkLink(ctx context.Context, q *store.Queries, secretHash []byte) error {
	valid, err := q.EnrolmentLinkValid(ctx, secretHash)
	if err == nil && !valid {
		return linkInvalid()
	}
	return err
}
