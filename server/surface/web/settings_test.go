package web_test

import (
	"strings"
	"testing"

	"clark/loadtest/scripted"
	"clark/server/servertest"
	"clark/server/wire"
)

func TestConnectALocalModelAndAsk(t *testing.T) {
	t.Parallel()
	node, p := servertest.Start(t), newBrowser(t)
	p.addAuthenticator()
	p.open(node.EnrolURL)
	p.press("Create passkey")
	p.press("Connect a model")

	p.press("Ollama")
	p.see("[name=baseUrl]", "11434")
	p.fill("[name=baseUrl]", servertest.ModelServer(t, scripted.Echo))
	p.press("List models")
	p.see(".problem", "private address")
	p.press("Allow this address")
	p.see("#probe", "scripted")
	p.fill("[name=model]", "scripted")
	p.press("Test connection")
	p.see("#probe", "It works")
	p.press("Save")

	p.see("select.model", "scripted")
	p.see("[aria-current=step]", "Get a first answer")
	p.say("hello")
	p.seeMessages("hello", "You said: hello")
	p.press("New chat")
	p.see("[aria-current=step]", "Connect an AI tool")
	p.press("Hide these steps")
	p.seeNo("#first-steps", "")

	p.open(node.Origin + "/app/settings/models")
	p.click(".rows a", "Edit")
	p.press("More options")
	p.fill("[name=name]", "Mine")
	p.press("Save")
	p.see(".rows strong", "Mine")
	p.press("Remove")
	p.click("dialog button", "Remove")
	p.seeNo(".rows", "")
}

func TestSettingsChangeTheAccount(t *testing.T) {
	t.Parallel()
	node, p := servertest.Start(t), newBrowser(t)
	unplug := p.addAuthenticator()
	p.open(node.EnrolURL)
	p.press("Create passkey")
	p.see("#welcome", "")

	p.open(node.Origin + "/app/settings/security")
	p.fill("[autocomplete=name]", "<b>Owner</b>")
	p.enter()
	p.see("#account-name", "<b>Owner</b>")
	p.press("Add a passkey")
	p.see(".problem", "already holds a passkey")
	unplug()
	p.addAuthenticator()
	p.press("Add a passkey")
	p.until(`shown(".renaming").length === 2`)
	p.press("Add a device")
	p.until(`shown(".qr")[0]?.naturalWidth`)
	p.press("Done")

	p.press("API tokens")
	p.fill("form[data-show] [name=name]", "laptop")
	p.click("label", "Act")
	p.press("Create token")
	machine := node.Client(p.text("#token pre"))
	if account, err := machine.Account(t.Context()); err != nil || len(account.Scopes) != 1 || account.Scopes[0] != wire.ScopeAct {
		t.Errorf("the token's account = %+v, %v, want the scope act", account, err)
	}
	p.press("Done")
	p.until(`!document.querySelector("#token pre").textContent`)
	p.click(".rows li:first-child button", "Revoke")
	p.click("dialog button", "Revoke")
	p.seeNo(".rows li", "laptop")
	if _, err := machine.Account(t.Context()); wire.CodeOf(err) != wire.CodeUnauthenticated {
		t.Errorf("a revoked token got %v", err)
	}

	p.press("Appearance")
	p.click("label", "Dark")
	p.click(".places a", "Administration")
	p.press("Invitations")
	p.press("Create an invitation")
	p.until(`getComputedStyle(document.documentElement).colorScheme === "dark"`)

	invitation := p.text("#invitation pre")
	p.open(node.Origin + "/app/settings/appearance")
	p.choose("#language select", "Português (Brasil)")
	p.press("Use this language")
	p.see("h2", "Idioma")
	evaluate[bool](p, `(fetch("/conversations/none/timeline").then((r) => r.json()).then((r) => window.refusal = r), true)`)
	p.until(`window.refusal?.localMessage`)
	p.choose("#language select", "Como no navegador")
	p.press("Usar este idioma")
	p.see("h2", "Language")

	guest := newBrowser(t)
	guest.addAuthenticator()
	guest.open(invitation)
	guest.fill("[name=name]", "Guest")
	guest.press("Create passkey")
	guest.see("#welcome h1", "Guest")
}

func TestTheFirstStepsEndOnceAToolHasUsedAToken(t *testing.T) {
	t.Parallel()
	person, user := member(t, servertest.Start(t, servertest.WithModel(t, scripted.Echo)))
	listed := func() bool {
		_, _, page := person.get("/app")
		return strings.Contains(page, `id="first-steps"`)
	}
	before := listed()
	aiTool(t, user)("ask_clark", map[string]any{"text": "hello"})
	if after := listed(); !before || after {
		t.Errorf("the steps are listed: %v before, and %v after", before, after)
	}
}
