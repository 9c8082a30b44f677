package web_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"image/png"
	"net/http"
	"path"
	"slices"
	"strings"
	"testing"

	"github.com/chromedp/cdproto/cdp"
	"github.com/chromedp/cdproto/input"
	"github.com/chromedp/cdproto/page"

	"clark/loadtest/scripted"
	"clark/server/servertest"
	"clark/server/wire"
	"clark/views"
)

const chatBudget = 100_000 // Bytes of compressed script and style.

// chord presses a key with Ctrl, and with Shift too if it is a capital.
func (p *tab) chord(key string) {
	p.t.Helper()
	const control, shift = 2, 8
	event := input.DispatchKeyEventParams{Type: "keyDown", Key: key, Modifiers: control}
	if key != strings.ToLower(key) {
		event.Modifiers |= shift
	}
	call(p, input.DispatchKeyEvent, event)
}

// seePrompt waits until the composer's box holds exactly a text.
func (p *tab) seePrompt(text string) {
	p.t.Helper()
	p.until(`shown("#prompt")[0]?.value === %s`, text)
}

func TestTheAppAndItsCommands(t *testing.T) {
	t.Parallel()
	node := servertest.Start(t, servertest.WithModel(t, func(r scripted.Request) scripted.Reply {
		if r.LastText() == "Go on" {
			return scripted.Reply{scripted.Text("And on"), scripted.Wait(nil)}
		}
		return obedient(r)
	}))
	person := node.Enrol(node.EnrolURL)
	servertest.Must[any](t, person.Client, "POST", "/model-profiles", wire.ModelForm{AllowLocal: true, ModelSettings: wire.ModelSettings{
		Name: "Rápido", Provider: "openai", Model: "quick", Roles: []wire.ModelRole{wire.ModelSelector},
		BaseURL: servertest.ModelServer(t, func(scripted.Request) scripted.Reply { return scripted.Reply{scripted.Text("Quickly.")} }),
	}})
	p := whole.newBrowser(t).as(node, person)
	// A browser with no window has no icon to put a badge on.
	call(p, page.AddScriptToEvaluateOnNewDocument, page.AddScriptToEvaluateOnNewDocumentParams{Source: `navigator.setAppBadge = async (count) => { window.badge = count }`})
	p.open(node.Origin)
	p.until(`document.body.dataset.live && navigator.serviceWorker.controller && window.badge === 0`)

	wantInstallable(p, node)
	slashCommands(p)
	paletteAndSheet(p)
	compactMode(p)
	reopening(p, node)
	offlinePage(p, node)
}

func TestTheChatPageStaysWithinItsBudget(t *testing.T) {
	t.Parallel()
	node := servertest.Start(t, servertest.WithModel(t, scripted.Echo))
	p, _ := signedIn(t, node)
	p.open(node.Origin)
	p.say("Hello")
	p.seeMessages("Hello", "You said: Hello")
	p.until(`navigator.serviceWorker.controller`)
	fetched := evaluate[map[string]int](p, `Object.fromEntries(performance.getEntriesByType("resource").map((entry) => [entry.name, entry.encodedBodySize]))`)
	files, _ := views.Static()
	fetched["worker.js"] = len(files["worker/worker.js"].Plain())
	for _, kept := range p.cached() {
		if kept != views.OfflinePath {
			fetched[kept] = len(files[path.Base(kept)].Gzipped())
		}
	}
	total := 0
	for address, size := range fetched {
		if extension := path.Ext(address); slices.Contains([]string{".js", ".mjs", ".css"}, extension) {
			if total += size; size == 0 || strings.Contains(address, "/voice/") {
				t.Errorf("%s was fetched early, or its size of %d is unknown", address, size)
			}
		}
	}
	if t.Logf("the chat page and its service worker fetch %d bytes of script and style", total); total > chatBudget {
		t.Errorf("that is over %d", chatBudget)
	}
}

// cached lists the paths that this browser's caches hold.
func (p *tab) cached() []string {
	p.t.Helper()
	evaluate[bool](p, `(window.cached = undefined, caches.keys().then((names) => Promise.all(names.map(async (name) => (await caches.open(name)).keys())))
		.then((requests) => window.cached = requests.flat().map((request) => new URL(request.url).pathname).sort()), true)`)
	p.until(`window.cached`)
	return evaluate[[]string](p, `window.cached`)
}

func wantInstallable(p *tab, node *servertest.Node) {
	t := p.t
	t.Helper()
	for _, fault := range call(p, page.GetInstallabilityErrors, cdp.Empty{}).InstallabilityErrors {
		if fault.ErrorID != "in-incognito" { // As each test's browser is.
			t.Errorf("Chromium would not install the app: %s", fault.ErrorID)
		}
	}
	var manifest struct {
		Icons     []struct{ Src, Sizes, Type, Purpose string }
		Shortcuts []struct{ Name, URL string }
	}
	anyone := stranger(t, node).with("Accept-Language", "vi")
	_, _, body := anyone.get(views.ManifestPath)
	if err := json.Unmarshal([]byte(body), &manifest); err != nil || !strings.Contains(body, "Hộp thư") || !strings.Contains(body, "maskable") {
		t.Fatalf("the manifest is %s: %v", body, err)
	}
	for _, icon := range manifest.Icons {
		status, header, content := anyone.get(icon.Src)
		size, _ := png.DecodeConfig(bytes.NewReader([]byte(content)))
		if header.Get("Content-Type") != icon.Type || icon.Sizes != "any" && icon.Sizes != fmt.Sprintf("%dx%d", size.Width, size.Height) {
			t.Errorf("%+v gives %d, %s and a width of %d", icon, status, header.Get("Content-Type"), size.Width)
		}
	}
	for _, shortcut := range manifest.Shortcuts {
		if status, _, _ := anyone.get(shortcut.URL); status != http.StatusFound {
			t.Errorf("%+v gives %d, and does not ask for a sign-in", shortcut, status)
		}
	}
	_, _, english := stranger(t, node).get("/app/worker.js")
	_, _, vietnamese := anyone.get("/app/worker.js")
	if _, _, offline := anyone.get(views.OfflinePath); english == vietnamese || !strings.Contains(offline, "Không kết nối được") {
		t.Error("the offline page does not follow the browser's language")
	}
}

func slashCommands(p *tab) {
	p.t.Helper()
	p.say("/stop")
	p.see("#toast", "not replying")
	p.seeNo("#export", "")
	p.say("/etc/hosts")
	p.seeMessages("/etc/hosts", "You said: /etc/hosts")
	p.see("#export", "")
	p.say("/new is a folder")
	p.see(".prose", "You said: /new is a folder")
	p.fill("#prompt", "/se")
	p.see("#completions [aria-selected=true]", "/search")
	p.auditWithin("#composer", "-slash")
	p.keys("Escape", "Enter")
	p.see(".prose", "You said: /se")

	p.say("Go on")
	p.see(".prose", "And on")
	p.fill("#prompt", "/s")
	p.keys("ArrowDown", "Enter")
	p.see("[data-subject=stopped]", "")
	p.seePrompt("")

	p.say("/model none")
	p.see("#toast", "No model is named “none”")
	p.fill("#prompt", "/mo")
	p.keys("Tab")
	p.seePrompt("/model ")
	p.keys("r", "a", "p", "Enter")
	p.until(`shown("select.model:not([aria-busy])")[0]?.selectedOptions[0].text === "Rápido"`)
	p.say("/retry")
	p.see(".prose", "Quickly.")
	p.say("/model scripted")
	p.until(`shown("select.model:not([aria-busy])")[0]?.value === "operator"`)

	p.say("/search folder")
	p.see("#palette-results", "/new is a folder")
	p.keys("Escape")
}

func paletteAndSheet(p *tab) {
	p.t.Helper()
	p.chord("k")
	p.see("#palette-commands button", "Dictate")
	p.auditWithin("#palette", "-palette")
	p.fill("#palette input", "voice")
	p.see("#palette-commands button", "Dictate")
	p.fill("#palette input", "theme")
	p.enter()
	p.until(`document.documentElement.dataset.theme === "dark" && document.cookie.includes("clark_theme=dark")`)

	p.fill("#prompt", "Why")
	p.keys("?")
	p.seePrompt("Why?")
	evaluate[bool](p, `(document.activeElement.blur(), true)`)
	p.keys("?")
	p.see("#shortcuts dt", "/compact")
	p.auditWithin("#shortcuts", "-sheet")
	p.chord("i")
	p.see("h1", "Inbox")

	p.click("[data-command=search]", "Search")
	p.see("#palette-commands button", "Keyboard shortcuts")
	p.seeNo("#palette-commands button", "Dictate")
	p.fill("#palette input", "passkey")
	p.until(`shown("#palette-commands li, #palette-places li").map((row) => row.innerText.trim()).join() === "Security"`)
	p.fill("#palette input", "cursor")
	p.until(`shown("#palette-commands li, #palette-places li").map((row) => row.querySelector("a")?.pathname).join() === "/app/settings/connect"`)
	p.fill("#palette input", "/help")
	p.keys("ArrowDown", "Enter")
	p.see("#shortcuts", "")
	p.chord("O")
	p.see("#welcome", "")
}

func compactMode(p *tab) {
	p.t.Helper()
	p.say(`control_app {"window":"compact"}`)
	p.see(".prose", "Heard: The window is compact.")
	p.seeNo("#sidebar, #menu", "")
	p.open(evaluate[string](p, `location.href`))
	p.seeNo("#sidebar, #menu", "")
	p.auditWithin(".stage", "-compact")
	p.press("Leave compact mode")
	p.see("#sidebar", "")
	p.chord("b")
	p.seeNo("#sidebar", "")
	p.say(`control_app {"window":"full"}`)
	p.see("#sidebar", "")
	p.say(`control_app {}`)
	p.see(".prose", "give either screen or window")
}

func reopening(p *tab, node *servertest.Node) {
	p.t.Helper()
	p.chord("O")
	p.see("#welcome", "")
	p.say(`ask_user_question {"prompt":"Which city?"}`)
	p.until(`window.badge === 1`)
	p.open(node.Origin + views.StartPath)
	p.see("#chat .request", "Which city?")

	evaluate[bool](p, `(localStorage.setItem(Object.keys(localStorage).find((key) => key.includes("/place/")), '"/app/c/conv_deleted"'), true)`)
	p.open(node.Origin + views.StartPath)
	p.see("#welcome", "")

	p.chord("k")
	p.fill("#palette input", "sign out")
	p.enter()
	p.until(`shown("#sign-in").length && window.badge === 0 && localStorage.length === 0`)
}

func offlinePage(p *tab, node *servertest.Node) {
	p.t.Helper()
	want := []string{"/app/offline", "/app/static/offline/base.css", "/app/static/offline/icon.svg", "/app/static/offline/offline.js", "/app/static/offline/tokens.css"}
	if got := p.cached(); !slices.Equal(got, want) {
		p.t.Errorf("the browser keeps %q, want %q", got, want)
	}
	node.Stop()
	p.open(node.Origin + views.ManualPath)
	p.see("h1", "Clark cannot be reached")
	p.until(`getComputedStyle(document.body).margin === "0px"`)
	p.auditWithin("html", "-offline")
	node.Restart()
	p.see("h1", "Manual")
}
