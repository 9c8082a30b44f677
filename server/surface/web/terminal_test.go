package web_test

import (
	"strings"
	"testing"

	"github.com/chromedp/cdproto/input"
	"github.com/chromedp/chromedp"

	"clark/db/dbtest"
	"clark/loadtest/scripted"
	"clark/server"
	"clark/server/servertest"
)

// shellOpener opens a terminal for "terminal" with what follows as its command, and repeats all else.
func shellOpener(r scripted.Request) scripted.Reply {
	if len(r.Results()) > 0 {
		return scripted.Reply{scripted.Text("Here it is.")}
	}
	if command, asked := strings.CutPrefix(r.LastText(), "terminal"); asked {
		return scripted.Reply{scripted.Call("open_terminal", map[string]string{"command": strings.TrimSpace(command)})}
	}
	return scripted.Echo(r)
}

func (p *tab) seeTerminal(state string) {
	p.t.Helper()
	p.see("clark-terminal [data-part=state]", state)
}

// typeLine types into the terminal that has the focus, and presses Enter.
func (p *tab) typeLine(line string) {
	p.t.Helper()
	call(p, input.InsertText, input.InsertTextParams{Text: line})
	p.enter()
}

func TestTerminalIsDrivenSharedAndEnded(t *testing.T) {
	t.Parallel()
	const loaded = `performance.getEntriesByType("resource").some((file) => file.name.includes("xterm"))`
	node := servertest.Start(t, servertest.WithModel(t, shellOpener))
	p, _ := signedIn(t, node)
	p.open(node.Origin)
	p.say("hello")
	p.seeMessages("hello", "You said: hello")
	if evaluate[bool](p, loaded) {
		t.Error("xterm.js was loaded before any terminal was shown")
	}

	p.say("terminal rm -rf old; echo ran $((6*7))")
	p.seeTerminal("You are driving")
	p.see(".prefill", "rm -rf old")
	p.see(".xterm-rows", "rm -rf old")
	p.see("button", "Send screen")
	p.until(`document.activeElement.id === "prompt"`) // Or the next Enter would run it.
	p.see(".prose", "Here it is.")
	p.click(".xterm-screen", "")
	p.enter()
	p.see(".xterm-rows", "ran 42")
	p.seeNo(".prefill", "")

	p.typeLine(`printf '\e[38;2;250;200;10mpassword=hunter%d\e[0m\n' 22`)
	p.until(`shown(".xterm-rows span", "hunter22").some((e) => getComputedStyle(e).color === "rgb(250, 200, 10)")`)
	p.until(`getComputedStyle(shown(".xterm-rows span")[0]).display === "inline-block"`)
	call(p, input.DispatchKeyEvent, input.DispatchKeyEventParams{Type: "keyDown", Key: "F6", Code: "F6", WindowsVirtualKeyCode: 117})
	call(p, input.DispatchKeyEvent, input.DispatchKeyEventParams{Type: "keyUp", Key: "F6", Code: "F6", WindowsVirtualKeyCode: 117})
	p.until(`document.activeElement.textContent === "Send last result"`)
	p.enter()
	p.see(".prose", "[redacted]")
	p.seeNo(".prose, .plain", "hunter22")

	word := evaluate[[2]float64](p, `((e) => (e.scrollIntoView({block: "center"}), [e.getBoundingClientRect().x + 5, e.getBoundingClientRect().y + 5]))(shown(".xterm-rows > div", "ran 42")[0])`)
	p.do(chromedp.MouseClickXY(word[0], word[1], chromedp.ClickCount(2)))
	p.press("Send selection")
	p.see(".plain", "Selected in the terminal “workspace”:\n\nran")
	p.see(".prose", "Selected in")
	p.press("Progress")
	p.see(".progress li", "rm -rf old")

	other := p.another()
	other.open(evaluate[string](p, "location.href"))
	other.click(".screen", "")
	other.seeTerminal("Observing")
	other.see(".xterm-rows", "ran 42")
	other.seeNo(".prefill", "")
	other.press("Drive here")
	p.seeTerminal("Observing")
	other.seeTerminal("You are driving")
	other.typeLine("exit 3")
	p.seeTerminal("Ended with exit code 3")
}

func TestTerminalCardFollowsItsRunner(t *testing.T) {
	t.Parallel()
	home := servertest.Start(t, servertest.WithModel(t, shellOpener))
	front := home.Peer(func(c *server.Config) { c.NoRunner = true })
	p, _ := signedIn(t, front)
	p.open(front.Origin)
	p.say("terminal echo kept $((6*7))")
	p.see(".xterm-rows", "kept 42")
	p.see(".prose", "Here it is.")

	front.Stop()
	p.seeTerminal("Disconnected")
	p.see("button", "Reconnect")
	front.Restart()
	p.seeTerminal("You are driving")
	p.until(`shown(".xterm-rows > div", "kept 42").length === 1`)

	home.Restart()
	p.until(`["gone", "ended"].includes(shown("clark-terminal")[0].dataset.state)`)
	p.do(chromedp.Reload())
	p.seeTerminal("Gone")
	p.press("Open a new terminal")
	p.seeTerminal("You are driving")

	if _, err := dbtest.Superuser(t, home.Config.DatabaseURL).Exec(t.Context(), "UPDATE hosted_runners SET unavailable = 'install bubblewrap'"); err != nil {
		t.Fatal(err)
	}
	p.do(chromedp.Reload())
	p.seeTerminal("Unavailable")
	p.see("clark-terminal .hint", "install bubblewrap")
}
