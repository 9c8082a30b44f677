package web_test

import (
	"testing"

	"clark/loadtest/scripted"
	"clark/server/client"
	"clark/server/servertest"
	"clark/server/wire"
)

func TestAnAdministratorSharesAModelBoundsItAndSuspends(t *testing.T) {
	t.Parallel()
	node := servertest.Start(t)
	p, user := browserOf(t, node, node.Enrol(node.EnrolURL)), node.AddUser("<b>Tester</b>")
	conversation := servertest.NewConversation(t, user.Client)
	wantAnswer := func(want wire.Code) {
		t.Helper()
		if _, err := user.Ask(t.Context(), client.Message(conversation, "hi")); wire.CodeOf(err) != want || want == "" && err != nil {
			t.Fatalf("asking gave %v, want %q", err, want)
		}
	}
	p.open(node.Origin + "/app/admin/models")
	p.press("Share a model")
	p.fill("[name=baseUrl]", servertest.ModelServer(t, func(scripted.Request) scripted.Reply {
		return scripted.Reply{scripted.Text("hello"), scripted.Usage(60, 40)}
	}))
	p.fill("[name=model]", "big")
	p.click("#new-model button", "Add")
	p.press("Make default")
	p.see(".tag", "Default")
	wantAnswer("")
	p.fill(".prices [name=inputPrice]", "10000")
	p.fill(".prices [name=outputPrice]", "10000")
	p.press("Save prices")
	p.see(".prices [name=outputPrice][value='10000']", "")
	wantAnswer("")

	p.click(".tabs a", "Usage")
	p.see(".figures dd", "At least $1.00")
	p.see("#cost-chart rect.unknown", "")
	p.choose("[name=payer]", "Personal models")
	p.seeNo("#cost-chart", "")

	p.click(".tabs a", "Server")
	p.fill("#retention [name=journals]", "30")
	p.click("#retention button", "Save")
	p.click("#confirm button", "Save")
	p.see("#retention [name=journals][value='30']", "")

	p.click(".tabs a", "People")
	p.fill("[name=q]", "tester")
	p.seeNo("#people a", "Operator")
	p.click("#people a", "<b>Tester</b>")
	p.press("Change this person’s quotas")
	p.fill("[name=tokens]", "200")
	p.click("#personal-quotas button", "Save")
	p.see(".gauges .full", "of 200")
	wantAnswer(wire.CodeQuotaExceeded)

	p.click("#admin button", "Suspend")
	p.click("#confirm button", "Suspend")
	p.see(".tag", "Suspended")
	wantAnswer(wire.CodeSuspended)
}
