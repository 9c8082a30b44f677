package web_test

import (
	"strings"
	"testing"

	"clark/server"
	"clark/server/servertest"
)

func TestEnrolSignOutSignInAndRecover(t *testing.T) {
	t.Parallel()
	node, p := servertest.Start(t), newBrowser(t)
	unplug := p.addAuthenticator()

	p.open(strings.Replace(node.EnrolURL, "localhost", "127.0.0.1", 1))
	p.press("Create passkey")
	codes := strings.Fields(p.text("#new-codes pre"))
	if len(codes) != 10 {
		t.Fatalf("recovery codes = %q, want ten", codes)
	}
	p.say("How do I create an API token?")
	p.see(".card", "No model is connected")
	p.press("I have saved them")
	p.open(node.Origin)
	p.see("#welcome", "No model is connected")
	p.seeNo("#new-codes", "")

	p.press("Sign out")
	p.see("button", "Sign in with a passkey")
	p.open(node.EnrolURL)
	p.see("h1", "This link no longer works")
	p.open(node.Origin + "/app/settings/tokens")
	p.press("Sign in with a passkey")
	p.see("h1", "API tokens")

	p.press("Sign out")
	p.see("button", "Sign in with a passkey")
	unplug()
	p.addAuthenticator()
	p.press("Sign in with a passkey")
	p.see(".problem", "closed or timed out")
	p.press("Use a recovery code")
	p.fill("[name=code]", "not-a-code")
	p.enter()
	p.see(".problem", "wrong or has been used")
	p.fill("[name=code]", codes[0])
	p.enter()
	p.press("Create passkey")
	p.see("#conversations a", "How do I create an API token?")
}

func TestWrongPublicURLIsNamedBeforeAKeyIsMade(t *testing.T) {
	t.Parallel()
	const configured = "http://clark.test"
	node := servertest.Start(t, func(config *server.Config) { config.PublicURL = configured })
	opened := "http://" + strings.Replace(node.Address, "127.0.0.1", "localhost", 1)
	p := newBrowser(t)
	p.addAuthenticator()

	p.open(strings.Replace(node.EnrolURL, configured, opened, 1))
	want := "This page is at " + opened + ", but Clark is set up for " + configured
	p.see(".problem", want)
	evaluate[bool](p, `(navigator.credentials.create = () => { window.prompted = true }, document.querySelector(".problem").textContent = "", true)`)
	p.press("Create passkey")
	p.see(".problem", want)
	if evaluate[bool](p, `"prompted" in window`) {
		t.Error("the browser was asked for a passkey")
	}
}
