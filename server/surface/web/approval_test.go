package web_test

import (
	"encoding/json"
	"net/http"
	"strings"
	"testing"

	"github.com/coder/websocket"
	"github.com/coder/websocket/wsjson"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"clark/server"
	"clark/server/client"
	"clark/server/platform/bus/bustest"
	"clark/server/servertest"
	"clark/server/wire"
)

// risky leaves a line in a file each time that it runs, and says how many there are.
const risky = `run_command {"command":"rm -rf build; echo ran >> log; echo lines=$(wc -l < log)"}`

type bearer struct {
	token string
	next  http.RoundTripper
}

func (b bearer) RoundTrip(r *http.Request) (*http.Response, error) {
	r = r.Clone(r.Context())
	r.Header.Set("Authorization", "Bearer "+b.token)
	return b.next.RoundTrip(r)
}

// aiTool connects an MCP client, and returns a way to call a tool for its text.
func aiTool(t *testing.T, user servertest.User) func(name string, arguments map[string]any) string {
	t.Helper()
	session, err := sdk.NewClient(&sdk.Implementation{Name: "test"}, nil).Connect(t.Context(), &sdk.StreamableClientTransport{
		Endpoint: user.URL + "/mcp", HTTPClient: &http.Client{Transport: bearer{user.Token, user.HTTP.Transport}},
	}, nil)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = session.Close() })
	return func(name string, arguments map[string]any) string {
		result, err := session.CallTool(t.Context(), &sdk.CallToolParams{Name: name, Arguments: arguments})
		if err != nil || result.IsError {
			t.Fatalf("%s: %+v, %v", name, result, err)
		}
		return result.Content[0].(*sdk.TextContent).Text
	}
}

// relayed makes a request over /ws.
func relayed(t *testing.T, user servertest.User, path string, body json.RawMessage) (response wire.Frame) {
	t.Helper()
	conn, _, err := websocket.Dial(t.Context(), user.URL+"/ws", nil) //nolint:bodyclose // Dial closes it.
	if err != nil {
		t.Fatal(err)
	}
	defer conn.CloseNow() //nolint:errcheck // The test has its answer.
	for _, frame := range []wire.Frame{
		{Type: wire.FrameAuth, Token: user.Token},
		{Type: wire.FrameRequest, ID: json.RawMessage("1"), Method: "POST", Path: path, Body: body},
	} {
		if err = wsjson.Write(t.Context(), conn, frame); err == nil {
			err = wsjson.Read(t.Context(), conn, &response)
		}
		if err != nil {
			t.Fatal(err)
		}
	}
	return response
}

func TestAnAIToolAsksOnOneNodeAndThePersonApprovesOnAnother(t *testing.T) {
	t.Parallel()
	redis := bustest.Start(t)
	a := servertest.Start(t, servertest.WithModel(t, obedient), func(config *server.Config) { config.RedisURL = redis.URL })
	b := a.Peer()
	p, user := signedIn(t, b)
	user.Client = a.Client(user.Token)
	tool := aiTool(t, user)
	p.open(b.Origin)
	p.until(`document.body.dataset.live`)
	p.seeNo("#inbox-badge .count", "")

	asked := tool("ask_clark", map[string]any{"text": risky})
	p.see("#inbox-badge[data-waiting] .count", "1")
	waiting := servertest.Must[wire.Inbox](t, user.Client, "GET", "/inbox", nil).Waiting[0]
	for _, text := range []string{asked, tool("read_inbox", nil)} {
		if !strings.Contains(text, waiting.URL) || !strings.Contains(text, "rm -rf build") {
			t.Errorf("the client is not told what waits, and where: %s", text)
		}
	}

	verdict, _ := json.Marshal(wire.Verdict{Decision: wire.ApprovalGranted, Digest: waiting.OperationDigest})
	for _, owner := range []string{"/conversations/" + waiting.ConversationID, "/tasks/" + waiting.TaskID} {
		path := owner + "/approvals/" + waiting.ApprovalID + "/decide"
		_, err := client.Call[any](t.Context(), user.Client, client.Request{Method: "POST", Path: path, Body: json.RawMessage(verdict)})
		if wire.CodeOf(err) != wire.CodePersonOnly {
			t.Errorf("%s with a token = %v", path, err)
		}
		if got := relayed(t, user, path, verdict); got.Status != http.StatusForbidden || !strings.Contains(string(got.Body), "PERSON_ONLY") {
			t.Errorf("%s over /ws = %d %s", path, got.Status, got.Body)
		}
	}

	p.click("#inbox-badge", "")
	p.see(".request pre", "rm -rf build; echo ran")
	p.see(".request dd", "Your sandbox")
	p.see(".request dd", "A token or an AI tool asked")
	p.press("Allow once")
	p.see("#inbox", "Nothing needs you")
	p.seeNo("#inbox-badge .count", "")
	if _, err := client.Await(user.Follow(t.Context(), waiting.TaskID)); err != nil {
		t.Fatal(err)
	}
	if got := tool("read_conversation", map[string]any{"conversationId": waiting.ConversationID}); !strings.Contains(got, "lines=1") || !strings.Contains(got, "It was granted") {
		t.Errorf("the client reads %s", got)
	}
	wantOneRun(t, user)
}

func wantOneRun(t *testing.T, user servertest.User) {
	t.Helper()
	if got := send(t, user, `run_command {"command":"cat log"}`).Text(); !strings.Contains(got, "Heard: ran") || strings.Count(got, "ran\n") != 1 {
		t.Errorf("want one line in the log: %s", got)
	}
}

func TestAnApprovalOutlastsARestartAndASignInAndIsUsedOnce(t *testing.T) {
	t.Parallel()
	node, p := servertest.Start(t, servertest.WithModel(t, obedient)), newBrowser(t)
	user := node.AddUser("Reader")
	p.addAuthenticator()
	p.open(user.EnrollURL)
	p.press("Create passkey")
	p.press("Sign out")
	p.see("button", "Sign in with a passkey")
	card, _ := send(t, user, risky).Waiting()
	node.Restart()

	p.open(card.URL)
	p.press("Sign in with a passkey")
	p.see(".request pre", "rm -rf build")
	stale, live := p.another(), p.another()
	stale.open(card.URL)
	stale.see("button", "Allow once")
	evaluate[bool](stale, `dispatchEvent(new Event("pagehide"))`) // It hears of nothing more.
	live.open(card.URL)
	live.press("Open the conversation")
	live.see("#chat button", "Allow once")

	p.press("Allow once")
	p.see("#inbox-dealt-with", "")
	live.see(".request .tag", "Allowed")
	live.see(".prose", "lines=1")
	stale.press("Allow once")
	stale.see("#toast", "already decided")
	wantOneRun(t, user)
}

func TestEachVerdictOfACard(t *testing.T) {
	t.Parallel()
	node := servertest.Start(t, servertest.WithModel(t, obedient))
	p, _ := signedIn(t, node)
	p.open(node.Origin)
	p.see("#prompt", "")
	evaluate[bool](p, `(fetch("/preferences/execution.mode", {method: "PUT", body: '{"value":"ask"}'}).then((r) => window.asks = r.ok), true)`)
	p.until(`window.asks`)

	p.say(`run_command {"command":"touch a"}`)
	p.fill(".request [name=reason]", "Not today")
	p.enter()
	p.see(".request .tag", "Denied")
	p.see(".prose", "said: Not today")

	p.say(`run_command {"command":"seq 41 42"}`)
	p.click(".request .offer", "Always allow")
	p.see(".prose", "42")
	p.say(`run_command {"command":"seq 41 42"}`)
	p.until(`shown(".prose", "42").length === 2`)
	p.say(`run_command {"command":"seq 41 42 && touch b"}`)
	p.see(".request[data-open] pre", "touch b")
	p.press("Deny")
	p.see(".prose", "Do not try another way")

	p.say(`write_file {"path":"notes/a.txt","content":"<b>one</b>\n"}`)
	p.see(".request[data-open] .diff .added", "+<b>one</b>")
	p.click(".request .offer", "allow edits in")
	p.until(`shown(".activity[data-status=done]", "notes/a.txt").length`)
	p.say(`edit_file {"path":"notes/a.txt","old":"one","new":"two"}`)
	p.until(`shown(".activity[data-status=done]", "notes/a.txt").length === 2`)
	p.seeNo(".request[data-open]", "")
}

func TestOutputStreamsAndAnUnknownOutcomeIsReconciled(t *testing.T) {
	t.Parallel()
	node := servertest.Start(t, servertest.WithModel(t, obedient))
	p, _ := signedIn(t, node)
	p.open(node.Origin)
	p.say(`run_command {"command":"seq 1000000; printf '\\342'; sleep 0.2; printf '\\224\\200 end'; sleep 600"}`)
	p.see(".output", "1000000\n─ end")
	if size := len(p.text(".output")); size > 16<<10 {
		t.Errorf("the page holds %d bytes of a flood", size)
	}
	node.Restart()
	p.see(".request[data-open]", "Did this take effect?")
	p.see("#inbox-badge .count", "1")
	linked := p.another()
	linked.open(node.Origin + wire.InboxItemPath + evaluate[string](p, `shown(".request[data-open]")[0].id`))
	linked.press("It happened")
	linked.see("#inbox-dealt-with", "")
	p.see(".prose", "says that it took effect")
	p.seeNo("#inbox-badge .count", "")
}
