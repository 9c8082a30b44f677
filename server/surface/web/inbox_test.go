package web_test

import (
	"encoding/json"
	"net/http"
	"strings"
	"testing"

	"github.com/chromedp/cdproto/input"

	"clark/server/client"
	"clark/server/servertest"
	"clark/server/surface/tools"
	"clark/server/wire"
)

// send has a token start a conversation with a message, and waits until the turn is at rest.
func send(t *testing.T, user servertest.User, text string) wire.Reply {
	t.Helper()
	reply, err := user.Ask(t.Context(), client.Message(servertest.NewConversation(t, user.Client), text))
	if err != nil {
		t.Fatal(err)
	}
	return reply
}

func TestTheInboxIsLiveAndActsOnItsItems(t *testing.T) {
	t.Parallel()
	node := servertest.Start(t, servertest.WithModel(t, obedient))
	p, user := signedIn(t, node)
	p.open(node.Origin)
	const control = 2
	call(p, input.DispatchKeyEvent, input.DispatchKeyEventParams{Type: "keyDown", Key: "i", Code: "KeyI", Modifiers: control})
	p.see("#inbox", "Nothing needs you")
	other := p.another()
	other.open(node.Origin)

	question, _ := send(t, user, `ask_user_question {"prompt":"Which city?"}`).Waiting()
	other.see("#inbox-badge[data-waiting]", "1 waiting, 0 unread")
	p.fill(".request textarea", "Lis")
	send(t, user, `start_task {"title":"<i>Tidy</i>","goal":"tidy"}`)
	p.see("[data-unread]", "<i>Tidy</i>")
	other.see("#inbox-badge .count", "2")
	p.see(".request textarea", "Lis")
	p.press("Answer")
	p.seeNo("#inbox-waiting", "")
	other.see("#inbox-badge", "0 waiting, 1 unread")

	p.press("Snooze 1 hour")
	other.seeNo("#inbox-badge .count", "")
	p.press("Snoozed (1)")
	p.press("Bring back now")
	p.click("#inbox-notices button", "Dismiss")
	p.press("Restore")
	p.press("Mark all read")
	p.press("Mark unread")
	p.see("[data-unread]", "")
	p.open(node.Origin + wire.InboxItemPath + evaluate[string](p, `shown("[data-unread]")[0].id`))
	p.see("button", "Mark unread")
	other.seeNo("#inbox-badge .count", "")

	p.open(question.URL)
	p.see("#inbox-dealt-with", "dealt with")
	p.see(".answer", "Lis")
	stranger, _ := member(t, node)
	for _, path := range []string{strings.TrimPrefix(question.URL, node.Origin), wire.InboxItemPath + "%ff%00"} {
		if status, _, _ := stranger.get(path); status != http.StatusNotFound {
			t.Errorf("another person got %d for %s", status, path)
		}
	}

	send(t, user, `ask_user_question {"prompt":"Still there?"}`)
	other.see("#inbox-badge .count", "1")
	other.click("#conversations a", "Still there?")
	other.see("#chat .request", "Still there?")
	other.click("#conversations [data-delete]", "Still there?")
	other.click("#confirm button", "Delete")
	p.seeNo("#inbox-badge .count", "")
}

func TestClarkOpensTheInboxWhenAsked(t *testing.T) {
	t.Parallel()
	node := servertest.Start(t, servertest.WithModel(t, obedient))
	p, _ := signedIn(t, node)
	p.open(node.Origin)
	p.say(`control_app {"screen":"inbox"}`)
	p.see("h1", "Inbox")
	p.click("#conversations a", "control_app")
	p.see(".prose", "Heard: It is open.")
	p.say(`control_app {"screen":"settings/notifications"}`)
	p.see("h1", "Notifications")
}

func TestEveryScreenThatClarkCanOpenExists(t *testing.T) {
	t.Parallel()
	var schema struct {
		Properties struct{ Screen struct{ Enum []string } }
	}
	err := json.Unmarshal(tools.ControlApp(nil, "").Schema, &schema)
	if err != nil || len(schema.Properties.Screen.Enum) == 0 {
		t.Fatalf("no screens: %v", err)
	}
	node := servertest.Start(t, servertest.WithModel(t, obedient))
	person, user := member(t, node)
	for _, screen := range schema.Properties.Screen.Enum {
		_, path, _ := strings.Cut(send(t, user, `control_app {"screen":"`+screen+`"}`).Text(), node.Origin)
		if status, _, _ := person.get(path); !strings.HasPrefix(path, "/app") || status >= http.StatusBadRequest {
			t.Errorf("%s is at %q, which gives %d", screen, path, status)
		}
	}
}
