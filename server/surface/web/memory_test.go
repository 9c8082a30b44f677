package web_test

import (
	"slices"
	"testing"
	"time"

	"clark/loadtest/scripted"
	"clark/server/servertest"
)

func TestMemorySearchAndHeldMessages(t *testing.T) {
	t.Parallel()
	node := servertest.Start(t, servertest.WithModel(t, scripted.Echo))
	user := node.AddUser("Reader")
	person := node.Enrol(user.EnrollURL)
	p := browserOf(t, node, person)
	old := servertest.Must[struct{ ConversationID string }](t, person.Client, "POST", "/conversations", map[string]string{"title": "Travels"}).ConversationID
	node.Store(t, user.UserID, old, time.Now(), append([]string{"We saw <b>Hà Nội</b>", "It is **lovely** in [autumn](https://example.com)."}, slices.Repeat([]string{"More.", "Yes."}, 20)...)...)

	p.open(node.Origin + "/app/memory")
	p.click("summary", "Add a note")
	p.fill("#new-note textarea", "Prefers <i>tea</i>")
	p.click("#new-note button", "Add")
	p.see("#notes", "Written by you")
	p.click("#notes summary", "Edit")
	p.fill("#notes textarea", "Prefers oolong")
	p.click("#notes button", "Save")
	p.see("#notes .plain", "Prefers oolong")

	evaluate[bool](p, `document.dispatchEvent(new KeyboardEvent("keydown", {key: "k", ctrlKey: true}))`)
	p.fill("#palette input", "lovely")
	p.see("#palette-results", "It is lovely in autumn.")
	p.fill("#palette input", "ha noi")
	p.see("#palette-results", "We saw <b>Hà Nội</b>")
	p.auditWithin("#palette", "palette")
	p.keys("ArrowDown", "Enter")
	p.see("#excerpt .message:target", "Hà Nội")

	p.open(node.Origin + "/app")
	p.until(`document.body.dataset.live`)
	p.fill("#prompt", "password=hunter22 as in @trav")
	p.see("#completions", "Travels")
	p.keys("Enter", "Enter")
	p.see("[data-subject=held]", "It seems to hold a credential")
	p.auditWithin("main", "held")
	p.click("[data-subject=held] button", "Send redacted")
	p.see("[data-role=assistant] .prose", "password=[redacted] as in @Travels")
	p.see("[data-role=user] .reference", "Travels")
	p.until(`shown("a[href$='/sent']").length`)
	p.open(evaluate[string](p, `shown("a[href$='/sent']")[0].href`))
	p.see("#sent", "Masked, Secret: 1")
	p.see("#sent", "Note")

	p.open(node.Origin + "/app/settings/context")
	p.fill("textarea[name=value]", "Be brief.")
	p.click("button", "Save")
	p.see("#toast", "Saved")
}
