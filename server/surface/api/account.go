package api

import (
	"context"
	"net/http"

	"clark/auth"
	"clark/server/wire"
)

func (a *API) signInRoutes() {
	g, s := a.group("Signing in", "WebAuthn exchanges, for Clark's own pages."), a.config.Auth
	session := func(signedIn wire.SignedIn) string { return signedIn.Session }
	route(g, operation{method: http.MethodPost, path: "/auth/sign-in/begin", id: "beginSignIn", summary: "Get a challenge for any passkey", access: public, throttle: ceremonyThrottle}, s.BeginSignIn)
	cookieRoute(g, operation{method: http.MethodPost, path: "/auth/sign-in/finish", id: "finishSignIn", summary: "Answer the challenge and sign in", access: public, throttle: ceremonyThrottle}, s.FinishSignIn, session)
	route(g, operation{method: http.MethodPost, path: "/auth/enroll/begin", id: "beginEnrolment", summary: "Start creating a passkey by link, invitation or open sign-up", access: public, throttle: ceremonyThrottle}, s.BeginEnrolment)
	cookieRoute(g, operation{method: http.MethodPost, path: "/auth/enroll/finish", id: "finishEnrolment", summary: "Store the passkey and sign in", access: public, throttle: ceremonyThrottle}, s.FinishEnrolment, session)
	route(g, operation{method: http.MethodPost, path: "/auth/recover", id: "recover", summary: "Trade a recovery code for an enrolment link", access: public, throttle: recoveryThrottle}, s.Recover)
	cookieRoute(g, operation{method: http.MethodPost, path: "/auth/sign-out", id: "signOut", summary: "End this sign-in", access: person},
		func(ctx context.Context, caller auth.Caller, _ wire.None) (wire.Removed, error) {
			return s.RevokeSignIn(ctx, caller, wire.SignInRef{SignInID: caller.SessionID})
		}, func(wire.Removed) string { return "" })
}

func (a *API) accountRoutes() {
	g, s := a.group("Account", "Your name, passkeys, sign-ins and tokens."), a.config.Auth
	route(g, operation{method: http.MethodGet, path: "/account", id: "getAccount", summary: "Describe who is asking", access: signedIn}, s.Account)
	route(g, operation{method: http.MethodPatch, path: "/account", id: "renameAccount", summary: "Change your name", access: person}, s.RenameAccount)
	route(g, operation{method: http.MethodPost, path: "/account/recovery-codes", id: "replaceRecoveryCodes", summary: "Replace your recovery codes", access: person}, s.NewRecoveryCodes)
	route(g, operation{method: http.MethodPost, path: "/account/device-links", id: "createDeviceLink", summary: "Get a link and QR code that add a passkey on another device", access: person, status: http.StatusCreated, throttle: linkThrottle}, s.DeviceLink)

	route(g, operation{method: http.MethodGet, path: "/passkeys", id: "listPasskeys", summary: "List your passkeys", access: person}, s.Passkeys)
	route(g, operation{method: http.MethodPost, path: "/passkeys/begin", id: "beginPasskey", summary: "Start creating another passkey", access: person, throttle: ceremonyThrottle}, s.BeginPasskey)
	route(g, operation{method: http.MethodPost, path: "/passkeys", id: "finishPasskey", summary: "Store another passkey", access: person, status: http.StatusCreated, throttle: ceremonyThrottle}, s.FinishPasskey)
	route(g, operation{method: http.MethodPatch, path: "/passkeys/{passkeyId}", id: "renamePasskey", summary: "Rename a passkey", access: person}, s.RenamePasskey)
	route(g, operation{method: http.MethodDelete, path: "/passkeys/{passkeyId}", id: "removePasskey", summary: "Remove a passkey and end its sign-ins", access: person}, s.RemovePasskey)

	route(g, operation{method: http.MethodGet, path: "/sign-ins", id: "listSignIns", summary: "List the browsers you are signed in on", access: person}, s.SignIns)
	route(g, operation{method: http.MethodDelete, path: "/sign-ins/{signInId}", id: "revokeSignIn", summary: "End a sign-in", access: person}, s.RevokeSignIn)

	route(g, operation{method: http.MethodGet, path: "/tokens", id: "listTokens", summary: "List your API tokens", access: person}, s.Tokens)
	route(g, operation{method: http.MethodPost, path: "/tokens", id: "createToken", summary: "Create an API token, shown once", access: person, status: http.StatusCreated}, s.CreateToken)
	route(g, operation{method: http.MethodDelete, path: "/tokens/{tokenId}", id: "revokeToken", summary: "Revoke a token and stop its runs", access: person}, a.config.Account.RevokeToken)
}

func (a *API) adminRoutes() {
	g, s := a.group("Administration", "Settings of the whole server."), a.config.Auth
	route(g, operation{method: http.MethodGet, path: "/admin/sign-up", id: "getSignUp", summary: "Read who may create an account", access: admin}, s.SignUp)
	route(g, operation{method: http.MethodPut, path: "/admin/sign-up", id: "setSignUp", summary: "Set who may create an account", access: admin}, s.SetSignUp)
	route(g, operation{method: http.MethodGet, path: "/admin/local-model-origins", id: "listLocalModelOrigins", summary: "List the private origins that model profiles may reach", access: admin}, a.config.Pool.LocalOrigins)
	route(g, operation{method: http.MethodPut, path: "/admin/local-model-origins", id: "setLocalModelOrigins", summary: "Replace that list", access: admin}, a.config.Pool.SetLocalOrigins)
}
