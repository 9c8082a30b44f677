package web_test

import (
	"context"
	"encoding/json"
	"fmt"
	"net/url"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/chromedp/cdproto/cdp"
	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/cdproto/input"
	"github.com/chromedp/cdproto/network"
	"github.com/chromedp/cdproto/webauthn"
	"github.com/chromedp/chromedp"

	"clark/server/servertest"
	"clark/server/servertest/chromiumtest"
)

// patience is how long a page may take to reach a state, on a busy machine.
const patience = 30 * time.Second

func TestMain(m *testing.M) {
	defer func() { light.stop(); whole.stop() }()
	servertest.Main(m)
}

// chromium is one process for many tests. Each test has its own cookies and storage.
type chromium struct {
	start func() (context.Context, error)
	stop  func()
}

// The light one takes half the time, but has no permissions, push or installing.
var light, whole = newChromium(chromiumtest.LightOptions()), newChromium(chromiumtest.Options())

func newChromium(options []chromedp.ExecAllocatorOption) *chromium {
	c := &chromium{stop: func() {}}
	c.start = sync.OnceValues(func() (context.Context, error) {
		allocator, stopAllocator := chromedp.NewExecAllocator(context.Background(), options...)
		ctx, stop := chromedp.NewContext(allocator)
		c.stop = func() { stop(); stopAllocator() }
		return ctx, chromedp.Do(ctx)
	})
	return c
}

// tab is a page in Chromium. Its test fails on any script error or breach of the page's policy.
type tab struct {
	t   *testing.T
	ctx context.Context
}

// newBrowser returns the first tab of a browser that has been nowhere.
func newBrowser(t *testing.T) *tab {
	t.Helper()
	return light.newBrowser(t)
}

func (c *chromium) newBrowser(t *testing.T) *tab {
	t.Helper()
	root, err := c.start()
	if err != nil {
		t.Fatalf("start Chromium (make test installs it, or set CLARK_TEST_BROWSER): %v", err)
	}
	return openTab(root, t, chromedp.WithNewBrowserContext())
}

// signedIn returns a browser with the sign-in of a new person, and that person.
func signedIn(t *testing.T, node *servertest.Node) (*tab, servertest.User) {
	t.Helper()
	user := node.AddUser("Reader")
	return browserOf(t, node, node.Enrol(user.EnrollURL)), user
}

// browserOf returns a browser that shares a person's sign-in.
func browserOf(t *testing.T, node *servertest.Node, person *servertest.Browser) *tab {
	t.Helper()
	return newBrowser(t).as(node, person)
}

func (p *tab) as(node *servertest.Node, person *servertest.Browser) *tab {
	p.t.Helper()
	address, _ := url.Parse(person.URL)
	for _, cookie := range person.HTTP.Jar.Cookies(address) {
		call(p, network.SetCookie, network.SetCookieParams{Name: cookie.Name, Value: cookie.Value, URL: node.Origin})
	}
	return p
}

// another opens a second tab of the same browser.
func (p *tab) another() *tab { return openTab(p.ctx, p.t, chromedp.WithNewWindow(true)) }

func openTab(parent context.Context, t *testing.T, options ...chromedp.ContextOption) *tab {
	t.Helper()
	ctx, closeTab := chromedp.NewContext(parent, options...)
	messages := chromedp.Console(ctx)
	var listening sync.WaitGroup
	listening.Go(func() {
		for message, err := range messages {
			// Chromium also logs each refused request, which tests cause on purpose.
			refused := strings.HasPrefix(message.Text, "Failed to load resource") || strings.HasPrefix(message.Text, "WebSocket connection")
			if err == nil && (message.Type == "error" || message.Type == "exception") && !refused {
				t.Errorf("the browser's console says: %v", message)
			}
		}
	})
	t.Cleanup(func() {
		closeTab()
		listening.Wait()
	})
	p := &tab{t: t, ctx: ctx}
	p.do(chromedp.EmulateViewport(1280, 800))
	call(p, emulation.SetFocusEmulationEnabled, emulation.SetFocusEmulationEnabledParams{Enabled: true})
	return p
}

func call[Params, Result any](p *tab, command cdp.Command[Params, Result], params Params) Result {
	p.t.Helper()
	result, err := chromedp.Call(p.ctx, command, params)
	if err != nil {
		p.t.Fatalf("%s: %v", command.Method, err)
	}
	return result
}

func (p *tab) do(steps ...chromedp.Action[chromedp.Void]) {
	p.t.Helper()
	if err := chromedp.Do(p.ctx, steps...); err != nil {
		p.t.Fatal(err)
	}
}

// addAuthenticator plugs in a security key that approves everything, until unplug.
func (p *tab) addAuthenticator() (unplug func()) {
	p.t.Helper()
	call(p, webauthn.Enable, webauthn.EnableParams{})
	added := call(p, webauthn.AddVirtualAuthenticator, webauthn.AddVirtualAuthenticatorParams{Options: &chromiumtest.ApprovingAuthenticator})
	return func() {
		call(p, webauthn.RemoveVirtualAuthenticator, webauthn.RemoveVirtualAuthenticatorParams(added))
	}
}

// prefer sets the browser's language.
func (p *tab) prefer(language string) *tab {
	p.t.Helper()
	call(p, emulation.SetUserAgentOverride, emulation.SetUserAgentOverrideParams{UserAgent: "Chrome/1", AcceptLanguage: language})
	return p
}

func (p *tab) open(address string) {
	p.t.Helper()
	p.do(chromedp.Navigate(address))
}

// prelude lets an expression list the visible elements that match and hold a text.
const prelude = `const shown = (selector, text = "") => [...document.querySelectorAll(selector)].filter(
	(e) => e.checkVisibility() && (e.ariaLabel ?? "").concat(e.value ?? "", e.textContent).includes(text));`

// script fills each %s of a JavaScript expression with a value in JSON.
func script(expression string, values ...any) string {
	for i, value := range values {
		values[i], _ = json.Marshal(value)
	}
	return fmt.Sprintf("(() => { %s return %s })()", prelude, fmt.Sprintf(expression, values...))
}

func evaluate[T any](p *tab, expression string, values ...any) T {
	p.t.Helper()
	result, err := chromedp.Run(p.ctx, chromedp.Evaluate[T](script(expression, values...)))
	if err != nil {
		p.t.Fatalf("%s: %v", expression, err)
	}
	return result
}

// until waits for an expression to be true, through any navigation.
func (p *tab) until(expression string, values ...any) {
	p.t.Helper()
	described := fmt.Sprint(expression, " with ", values)
	condition := script(`document.readyState === "complete" && Boolean(`+expression+")", values...)
	tick, deadline := time.Tick(20*time.Millisecond), time.After(patience)
	for {
		met, err := chromedp.Run(p.ctx, chromedp.Evaluate[bool](condition))
		if met {
			return
		}
		select {
		case <-tick:
		case <-deadline:
			p.t.Fatalf("never true: %s (%v)\n%s", described, err, evaluate[string](p, `location.href + "\n" + document.body?.innerText.slice(-2000)`))
		}
	}
}

// see waits for a visible element that matches and holds a text.
func (p *tab) see(selector, text string) {
	p.t.Helper()
	p.until(`shown(%s, %s).length`, selector, text)
}

func (p *tab) seeNo(selector, text string) {
	p.t.Helper()
	p.until(`!shown(%s, %s).length`, selector, text)
}

func (p *tab) text(selector string) string {
	p.t.Helper()
	p.until(`shown(%s).some((e) => e.textContent)`, selector)
	return evaluate[string](p, `shown(%s).at(-1).textContent`, selector)
}

// click presses the last such element with the mouse, so it must not be covered.
func (p *tab) click(selector, text string) {
	p.t.Helper()
	p.see(selector, text)
	centre := evaluate[[2]float64](p, `((e) => {
		e.scrollIntoView({block: "nearest"});
		const box = e.getBoundingClientRect();
		return [box.x + box.width / 2, box.y + box.height / 2];
	})(shown(%s, %s).at(-1))`, selector, text)
	p.do(chromedp.MouseEvent("mouseMoved", centre[0], centre[1]), chromedp.MouseClickXY(centre[0], centre[1]))
}

func (p *tab) press(label string) {
	p.t.Helper()
	p.click("button, a, summary", label)
}

// fill replaces what a field holds.
func (p *tab) fill(selector, text string) {
	p.t.Helper()
	p.see(selector, "")
	evaluate[bool](p, `((e) => (e.focus(), e.select(), true))(shown(%s).at(-1))`, selector)
	call(p, input.InsertText, input.InsertTextParams{Text: text})
}

// choose picks a menu's option by its label.
func (p *tab) choose(selector, label string) {
	p.t.Helper()
	p.see(selector, label)
	evaluate[bool](p, `((menu) => {
		[...menu.options].find((option) => option.text === %s).selected = true;
		return ["input", "change"].every((type) => menu.dispatchEvent(new Event(type, {bubbles: true})));
	})(shown(%s).at(-1))`, label, selector)
}

func (p *tab) enter() {
	p.t.Helper()
	// As from a keyboard, the text comes with the key, so that a page can prevent it.
	call(p, input.DispatchKeyEvent, input.DispatchKeyEventParams{Type: "keyDown", Key: "Enter", Code: "Enter", Text: "\r", WindowsVirtualKeyCode: 13})
	call(p, input.DispatchKeyEvent, input.DispatchKeyEventParams{Type: "keyUp", Key: "Enter", Code: "Enter", WindowsVirtualKeyCode: 13})
}

func (p *tab) say(text string) {
	p.t.Helper()
	p.fill("#prompt", text)
	p.enter()
}

// seeMessages waits until the conversation is at rest and holds exactly these texts.
func (p *tab) seeMessages(texts ...string) {
	p.t.Helper()
	p.until(`!shown("#stop").length && JSON.stringify(shown("[data-delivery=accepted] .blocks > :first-child").map((e) => e.textContent.trim())) === JSON.stringify(%s)`, texts)
}
