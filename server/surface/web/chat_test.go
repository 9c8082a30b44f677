package web_test

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"clark/db/dbtest"
	"clark/loadtest/scripted"
	"clark/server"
	"clark/server/platform/bus/bustest"
	"clark/server/servertest"
	"clark/server/wire"
)

func TestChatIsLiveInEveryTab(t *testing.T) {
	t.Parallel()
	var answers atomic.Int32
	node := servertest.Start(t, servertest.WithModel(t, func(r scripted.Request) scripted.Reply {
		if r.LastText() == "ramble" {
			return scripted.Reply{scripted.Text("Well"), scripted.Wait(nil)}
		}
		return scripted.Reply{scripted.Text(fmt.Sprintf("%s #%d", r.LastText(), answers.Add(1)))}
	}))
	p, _ := signedIn(t, node)
	other := p.another()
	other.open(node.Origin)
	p.open(node.Origin)

	p.say("ramble")
	other.click("#conversations a", "ramble")
	other.see("[data-delivery=streaming]", "Well")
	p.say("next")
	other.see("[data-delivery=queued]", "Queued")
	p.click("#stop", "")
	p.seeMessages("ramble", "Well", "next", "next #1")
	p.see(".card", "Stopped")

	p.press("Retry")
	other.seeMessages("ramble", "Well", "next", "next #2")
	p.seeMessages("ramble", "Well", "next", "next #2")
	p.click("[data-sequence='1'] button", "Edit message")
	p.fill(".editor textarea", "<i>brief</i>")
	p.enter()
	other.seeMessages("<i>brief</i>", "<i>brief</i> #3")

	p.click("#conversations button", "Rename")
	p.fill("#rename input", "Notes")
	p.enter()
	other.see("#page-title", "Notes")
	other.until(`shown("h1").map((heading) => heading.textContent).join() === "Notes"`)
	p.click("#conversations button", "Delete “Notes”")
	p.click("dialog button", "Delete")
	other.see("#welcome", "")
	other.seeNo("#conversations a", "")

	p.see("#welcome", "")
	p.press("Sign out")
	other.see("button", "Sign in with a passkey")
}

func TestDraftIsNeverLostOrSentByHalves(t *testing.T) {
	t.Parallel()
	node := servertest.Start(t, servertest.WithModel(t, scripted.Echo))
	p, user := signedIn(t, node)
	address := node.Origin + "/app/c/" + servertest.NewConversation(t, user.Client)
	p.open(address)

	p.fill("#prompt", "にほんご")
	for _, composing := range []map[string]any{{"isComposing": true}, {"keyCode": 229}} {
		untouched := evaluate[bool](p, `((box) => box.dispatchEvent(new KeyboardEvent("keydown", {key: "Enter", bubbles: true, cancelable: true, ...%s})) && box.value !== "")(shown("#prompt")[0])`, composing)
		if !untouched {
			t.Errorf("Enter with %v sent the message", composing)
		}
	}
	p.open(node.Origin)
	p.until(`shown("#prompt")[0].value === ""`)
	p.open(address)
	p.see("#prompt", "にほんご")

	// The server stores the message, but its answer is lost on the way.
	evaluate[bool](p, `((real) => (window.fetch = (...request) => real(...request).then(() => Promise.reject(new TypeError())), true))(fetch)`)
	p.press("Send")
	p.see("#composer .problem", "cannot be reached")
	p.open(address)
	p.see("#prompt", "にほんご")
	p.press("Send")
	p.say("again")
	p.seeMessages("にほんご", "You said: にほんご", "again", "You said: again")

	node.Stop()
	p.see("#connection", "Reconnecting")
	p.say("later")
	p.see("#composer .problem", "cannot be reached")
	p.say("/export")
	p.see("#toast", "cannot be reached")
	p.fill("#prompt", "later")
	p.see("#composer .problem", "cannot be reached")
	node.Restart()
	p.seeNo("#connection", "Reconnecting")
	p.seeNo("#composer .problem", "cannot be reached")
	p.press("Send")
	p.see("[data-delivery=accepted]", "You said: later")

	// What is refused in a new chat leaves no conversation behind.
	wantNewChat := func(refusal string) {
		p.see("#composer .problem", refusal)
		p.until(`location.pathname === "/app" && performance.getEntriesByType("resource").some((entry) => entry.name.endsWith("/discard"))`)
		if listed := servertest.Must[wire.Conversations](t, user.Client, http.MethodGet, "/conversations", nil).Conversations; len(listed) != 1 {
			t.Errorf("after %q, the conversations are %v", refusal, listed)
		}
	}
	p.open(node.Origin)
	evaluate[bool](p, `((files, chooser) => {
		files.items.add(new File([new Uint8Array([0, 1, 2])], "a.bin"));
		chooser.files = files.files;
		return chooser.dispatchEvent(new Event("change"));
	})(new DataTransfer(), document.querySelector("#attach-chooser"))`)
	wantNewChat("a.bin")
	p.open(node.Origin)
	evaluate[bool](p, `(shown("#prompt")[0].value = "long ".repeat(250000), shown("#composer")[0].requestSubmit(), true)`)
	wantNewChat("limit")
	p.until(`shown("#prompt")[0].value.startsWith("long long")`)
	p.say("Please tell me all that is known of the history of the lighthouse")
	p.see("[data-delivery=accepted]", "You said: Please")
	p.until(`shown("#conversations a")[0].text === "Please tell me all that is known of the history of the…"`)
}

func TestReloadOntoAnotherNodeShowsEveryWordOnce(t *testing.T) {
	t.Parallel()
	redis, halfway, end := bustest.Start(t), make(chan struct{}), make(chan struct{})
	var requests atomic.Int32
	node := servertest.Start(t, func(config *server.Config) { config.RedisURL = redis.URL },
		servertest.WithModel(t, func(scripted.Request) scripted.Reply {
			requests.Add(1)
			return scripted.Reply{scripted.Words(0, 50), scripted.Wait(halfway), scripted.Words(50, 100), scripted.Wait(end)}
		}))
	p, _ := signedIn(t, node)
	p.open(node.Origin)
	p.say("count")
	p.see("[data-delivery=streaming]", "w049")

	p.open(node.Peer().Origin + evaluate[string](p, "location.pathname"))
	p.see("[data-delivery=streaming]", "w049")
	close(halfway)
	p.see("[data-delivery=streaming]", "w099")
	var words []string
	for i := range 100 {
		words = append(words, fmt.Sprintf("w%03d", i))
	}
	if got := strings.Fields(p.text(".prose")); !slices.Equal(got, words) {
		t.Errorf("while streaming, the page shows %q", got)
	}
	close(end)
	p.seeMessages("count", strings.Join(words, " "))
	if n := requests.Load(); n != 1 {
		t.Errorf("the model was asked %d times", n)
	}
}

func TestLongChatLoadsOnePageAndATokenRedrawsOneBlock(t *testing.T) {
	t.Parallel()
	more, end := make(chan struct{}), make(chan struct{})
	node := servertest.Start(t, servertest.WithModel(t, func(scripted.Request) scripted.Reply {
		return scripted.Reply{scripted.Reasoning("Hmm."), scripted.Text("first"), scripted.Wait(more), scripted.Text(" second"), scripted.Wait(end)}
	}))
	p, user := signedIn(t, node)
	id := servertest.NewConversation(t, user.Client)
	_, err := dbtest.Superuser(t, node.Config.DatabaseURL).Exec(t.Context(), `
		WITH counted AS (UPDATE conversations SET last_sequence = 5000, message_count = 5000 WHERE conversation_id = $2)
		INSERT INTO messages (user_id, conversation_id, message_id, sequence, role, blocks, run_id, origin)
		SELECT $1, $2, 'msg_' || n, n, (ARRAY['assistant', 'user'])[n % 2 + 1],
			json_build_array(json_build_object('type', 'text', 'content', 'old ' || n)), 'run_' || (n + 1) / 2, 'person'
		FROM generate_series(1, 5000) AS n`, user.UserID, id)
	if err != nil {
		t.Fatal(err)
	}

	p.open(node.Origin + "/app/c/" + id)
	p.until(`shown(".message").length === 30 && shown("#msg_5000")[0].getBoundingClientRect().bottom < innerHeight`)
	p.press("Show earlier messages")
	p.until(`shown(".message").length === 60 && shown(".message")[0].id === "msg_4941"`)

	p.say("go on")
	p.see("[data-delivery=streaming] .prose", "first")
	p.click("summary", "Thought")
	evaluate[bool](p, `(window.touched = [], new MutationObserver((changes) => touched.push(...changes.map((change) => change.target)))
		.observe(shown("#messages")[0], {subtree: true, childList: true, characterData: true, attributes: true}), true)`)
	close(more)
	p.see("[data-delivery=streaming]", "first second")
	if !evaluate[bool](p, `touched.length > 0 && touched.every((node) => shown(".blocks > .prose").at(-1).contains(node))`) {
		t.Error("a token changed more than its own block")
	}
	close(end)
	p.seeNo("#stop", "")
	p.see("[data-delivery=accepted] details[open] .prose", "Hmm.")
	p.until(`shown(".message").length === 62`)
}

func TestSidebarPagesAndStaysLive(t *testing.T) {
	t.Parallel()
	node := servertest.Start(t)
	p, user := signedIn(t, node)
	for range 45 {
		servertest.NewConversation(t, user.Client)
	}
	p.open(node.Origin)
	p.until(`shown("#conversations a").length === 40`)
	p.press("Show more")
	p.until(`shown("#conversations a").length === 45`)
	newest := servertest.NewConversation(t, user.Client)
	p.until(`shown("#conversations a").length === 46 && shown("#conversations li")[0].id === %s`, newest)
}

func TestModelOutputStaysTextAndCanBeCopied(t *testing.T) {
	t.Parallel()
	const (
		markup = `<img src="/health" onerror="throw 1">`
		code   = "if a < b {\n\treturn \"</pre>\"\n}"
		reply  = markup + " ![chart](/health) [run](javascript:void(0))\n\n```go\n" + code + "\n```"
	)
	node := servertest.Start(t, servertest.WithModel(t, func(r scripted.Request) scripted.Reply {
		switch {
		case r.LastText() == "Continue":
			return scripted.Reply{scripted.Refuse(http.StatusBadRequest, markup)}
		case len(r.Results()) == 0:
			return scripted.Reply{scripted.Call("search_manual", map[string]string{"query": markup})}
		}
		return scripted.Reply{scripted.Text(strings.SplitAfter(reply, " ")...), scripted.Truncate()}
	}))
	p, _ := signedIn(t, node)
	p.open(node.Origin)
	p.say(markup)
	p.see("[data-delivery=accepted] .prose", markup)
	p.see("summary", markup)

	evaluate[bool](p, `(navigator.clipboard.writeText = async (text) => { window.copied = text }, true)`)
	p.click(".code button", "Copy")
	p.until(`window.copied === %s`, code)
	p.press("Copy message")
	p.until(`window.copied === %s`, reply)

	p.click(".card button", "Continue")
	p.see(".card", markup)
	p.see(".card button", "Retry")
	if n := evaluate[int](p, `document.querySelectorAll("img, [onerror], [href^=javascript]").length`); n > 0 {
		t.Errorf("the page holds %d elements that the model wrote", n)
	}
}
