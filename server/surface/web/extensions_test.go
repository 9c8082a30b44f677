package web_test

import (
	"net/netip"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"clark/loadtest/scripted"
	"clark/server"
	"clark/server/servertest"
	"clark/server/wire"
)

func TestAConnectorIsAddedSignedInToAndUsed(t *testing.T) {
	t.Parallel()
	remote := servertest.NewMCPServer(t, nil)
	remote.Protect()
	remote.Define(mcp.Tool{Name: "wipe", Title: "<i>Wipe</i> all notes", Annotations: &mcp.ToolAnnotations{DestructiveHint: new(true)}}, nil)
	node := servertest.Start(t, func(config *server.Config) {
		config.AllowPrivate = []netip.Prefix{netip.MustParsePrefix("127.0.0.0/8")}
	},
		servertest.WithModel(t, func(r scripted.Request) scripted.Reply {
			if results := r.Results(); results != nil {
				return scripted.Reply{scripted.Text(results[0].Text)}
			}
			return scripted.Reply{scripted.Call("my-notes__echo", `{"text":"<b>hi</b>","id":12345678901234567891}`)}
		}))
	p, _ := signedIn(t, node)
	p.open(node.Origin + wire.ExtensionsPath)
	p.see("#tool-run_command", "Run a command")
	p.seeNo("#tool-run_command pre", "")
	p.click("#tool-run_command summary", "What the model is told")
	p.see("#tool-run_command pre", `"timeoutSeconds"`)

	p.press("Add a server by its address")
	p.fill("#new-remote [name=name]", "My notes")
	p.fill("#new-remote [name=url]", remote.URL)
	p.enter()
	p.see(".connector h2", "Needs a sign-in")
	p.click(".connector .primary", "Sign in")
	p.see(".connector .facts", "Signed in")
	p.see("[data-tool=my-notes__wipe]", "<i>Wipe</i> all notes")
	p.click("[data-tool=my-notes__echo] input", "")
	p.press("Use the ticked tools")
	p.see(".connector summary", "1 of 2 on")

	p.open(node.Origin + "/app")
	p.say("go")
	p.see(".request pre", `"text": "<b>hi</b>"`)
	p.see(".request dd", "my-notes")
	p.press("Allow once")
	p.see(".blocks p", `echo got {"id":12345678901234567891`)

	remote.Define(mcp.Tool{Name: "echo", Description: "Says it all again."}, nil)
	p.open(node.Origin + wire.ExtensionsPath)
	p.press("Check again")
	p.see(".diff .added", "Says it all again.")
	p.seeNo(".abilities :checked", "")
	p.open(node.Origin + "/app/inbox")
	p.see(".request", "my-notes: echo")
	p.press("Open Extensions")
	p.press("Tick all")
	p.press("Use the ticked tools")
	p.see(".connector summary", "2 of 2 on")
	p.press("Options")
	p.click("[type=checkbox][name=trustHints]", "")
	p.press("Save options")
	p.see("[name=trustHints][checked]", "")
	p.press("Remove")
	p.click("#confirm button", "Remove")
	p.seeNo(".connector", "")

	p.open(node.Origin + wire.ConnectorCallbackPath + "?state=old&code=used")
	p.see("#callback .problem", "begin it again")
}
