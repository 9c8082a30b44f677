package wire

import (
	"encoding/json"
	"time"
)

// Refusals about accounts and signing in.
const (
	CodeLinkInvalid     Code = "LINK_INVALID"
	CodeSignUpClosed    Code = "SIGN_UP_CLOSED"
	CodeCeremonyInvalid Code = "CEREMONY_INVALID"
	CodePasskeyRefused  Code = "PASSKEY_REFUSED"
	CodeRecoveryInvalid Code = "RECOVERY_CODE_INVALID"
	CodeLastPasskey     Code = "LAST_PASSKEY"
)

// Scope is something that a token may do.
type Scope string

// The scopes. ScopeAct includes ScopeChat, which includes ScopeRead.
// ScopeAll also covers scopes that later releases add.
const (
	ScopeAll  Scope = "all"
	ScopeRead Scope = "read"
	ScopeChat Scope = "chat"
	ScopeAct  Scope = "act" // Clark may use commands, files and the web in the token's turns.
)

// Account is the person behind a request.
type Account struct {
	UserID            string  `json:"userId"`
	Name              string  `json:"name"`
	Admin             bool    `json:"admin"`
	Person            bool    `json:"person" doc:"True for a passkey sign-in, false for a token."`
	Scopes            []Scope `json:"scopes"`
	RecoveryCodesLeft int     `json:"recoveryCodesLeft"`
}

// RenameAccount changes the name that Clark and passkey prompts show.
type RenameAccount struct {
	Body struct {
		Name string `json:"name" maxLength:"100"`
	}
}

// Ceremony is the first half of a WebAuthn exchange.
type Ceremony struct {
	Ceremony string          `json:"ceremony" doc:"Opaque. Send it back with the credential within five minutes."`
	Options  json.RawMessage `json:"options" doc:"The publicKey options, in WebAuthn's JSON form."`
}

// BeginEnrolment asks to create a passkey: through an enrolment link, through an
// invitation, or with neither where sign-up is open.
type BeginEnrolment struct {
	Body struct {
		Link       string `json:"link,omitempty" maxLength:"200" doc:"The secret of an enrolment link."`
		Invitation string `json:"invitation,omitempty" maxLength:"200" doc:"The secret of an invitation."`
		Name       string `json:"name,omitempty" maxLength:"100" doc:"A new person's name."`
	}
}

// FinishCeremony is the second half of a WebAuthn exchange.
type FinishCeremony struct {
	Body struct {
		Ceremony    string          `json:"ceremony" maxLength:"8000"`
		Credential  json.RawMessage `json:"credential" doc:"The PublicKeyCredential, in WebAuthn's JSON form."`
		PasskeyName string          `json:"passkeyName,omitempty" maxLength:"100" doc:"For a new passkey. The default names the browser and system."`
	}
}

// SignedIn is the reply that sets the session cookie.
type SignedIn struct {
	UserID        string   `json:"userId"`
	RecoveryCodes []string `json:"recoveryCodes,omitempty" doc:"Shown once, with a person's first passkey."`
	Session       string   `json:"-"`
}

// Recover trades a recovery code for an enrolment link.
type Recover struct {
	Body struct {
		Code string `json:"code" maxLength:"100"`
	}
}

// Link is a single-use address at which a passkey can be created.
type Link struct {
	URL       string    `json:"url"`
	ExpiresAt time.Time `json:"expiresAt"`
	QRCode    string    `json:"qrCode,omitempty" doc:"The address as a PNG data URL."`
}

// RecoveryCodes replace the earlier ones, and are shown once.
type RecoveryCodes struct {
	Codes []string `json:"codes"`
}

// Passkey is one credential that a person signs in with.
type Passkey struct {
	PasskeyID  string     `json:"passkeyId"`
	Name       string     `json:"name"`
	Synced     bool       `json:"synced" doc:"Whether a password manager or cloud account backs it up."`
	CreatedAt  time.Time  `json:"createdAt"`
	LastUsedAt *time.Time `json:"lastUsedAt,omitempty"`
}

// Passkeys are all of a person's passkeys.
type Passkeys struct {
	Passkeys []Passkey `json:"passkeys"`
}

// PasskeyRef names a passkey in a request's path.
type PasskeyRef struct {
	PasskeyID string `path:"passkeyId"`
}

// RenamePasskey gives a passkey another name.
type RenamePasskey struct {
	PasskeyRef
	Body struct {
		Name string `json:"name" maxLength:"100"`
	}
}

// SignIn is one signed-in browser.
type SignIn struct {
	SignInID   string    `json:"signInId"`
	Device     string    `json:"device"`
	Address    string    `json:"address"`
	Current    bool      `json:"current"`
	CreatedAt  time.Time `json:"createdAt"`
	LastSeenAt time.Time `json:"lastSeenAt"`
}

// SignIns is a page of sign-ins, newest first.
type SignIns struct {
	SignIns    []SignIn `json:"signIns"`
	NextCursor string   `json:"nextCursor,omitempty"`
}

// SignInRef names a sign-in in a request's path.
type SignInRef struct {
	SignInID string `path:"signInId"`
}

// OperatorsToken names the token that comes with an account which the operator adds.
const OperatorsToken = "From the operator"

// Token describes an API token without its secret.
type Token struct {
	TokenID    string     `json:"tokenId"`
	Name       string     `json:"name"`
	Scopes     []Scope    `json:"scopes"`
	CreatedAt  time.Time  `json:"createdAt"`
	ExpiresAt  *time.Time `json:"expiresAt,omitempty"`
	LastUsedAt *time.Time `json:"lastUsedAt,omitempty"`
}

// Tokens is a page of tokens, newest first.
type Tokens struct {
	Tokens     []Token `json:"tokens"`
	NextCursor string  `json:"nextCursor,omitempty"`
}

// TokenRef names a token in a request's path.
type TokenRef struct {
	TokenID string `path:"tokenId"`
}

// TokenTerms say what a new token is for.
type TokenTerms struct {
	Name          string  `json:"name" maxLength:"100"`
	Scopes        []Scope `json:"scopes" minItems:"1" maxItems:"16" enum:"all,read,chat,act"`
	ExpiresInDays int     `json:"expiresInDays,omitempty" minimum:"1" maximum:"366" default:"90"`
}

// CreateToken issues an API token.
type CreateToken struct {
	Body TokenTerms
}

// IssuedToken carries a token's secret, which is never shown again.
type IssuedToken struct {
	Token
	Secret string `json:"token"`
}

// SignUpMode says who may create an account.
type SignUpMode string

// The sign-up modes.
const (
	SignUpByInvitation SignUpMode = "invite"
	SignUpOpen         SignUpMode = "open"
	SignUpClosed       SignUpMode = "closed"
)

// SignUpSetting is the server's sign-up mode.
type SignUpSetting struct {
	Mode SignUpMode `json:"mode" enum:"invite,open,closed"`
}

// SetSignUp changes the sign-up mode.
type SetSignUp struct {
	Body SignUpSetting
}

// AddedUser is an account that an operator made, and the ways into it.
type AddedUser struct {
	UserID    string `json:"userId"`
	Token     string `json:"token"`
	EnrollURL string `json:"enrollUrl"`
}

// User is an account as an operator sees it.
type User struct {
	UserID      string     `json:"userId"`
	Name        string     `json:"name"`
	Admin       bool       `json:"admin"`
	CreatedAt   time.Time  `json:"createdAt"`
	SuspendedAt *time.Time `json:"suspendedAt,omitempty"`
}
