package deploy_test

import (
	"context"
	"io"
	"net/http"
	"net/netip"
	"os"
	"path"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/cdproto/webauthn"
	"github.com/chromedp/chromedp"
	"github.com/coder/websocket"
	"github.com/coder/websocket/wsjson"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"clark/loadtest/rig"
	"clark/loadtest/scripted"
	"clark/server"
	"clark/server/client"
	"clark/server/platform/bus/bustest"
	"clark/server/runner"
	"clark/server/servertest"
	"clark/server/servertest/chromiumtest"
	"clark/server/wire"
)

const (
	patience       = time.Minute
	claimedAddress = "203.0.113.9"
)

type object = map[string]any

// site is two nodes behind a proxy, and a person who reaches them only through it.
type site struct {
	node    *servertest.Node
	person  *servertest.Browser
	machine *client.Client
	goOn    chan struct{} // Lets the reply to "wait" finish.
}

func TestEverySurfacePassesThroughTheProxy(t *testing.T) {
	t.Parallel()
	for name := range strings.SplitSeq(*proxies, ",") {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := startSite(t, name)
			for surface, check := range map[string]func(*testing.T){
				"passkeys in a browser": s.passkeys, "thirty sign-ins": s.signIns, "SSE": s.events, "ws": s.socket,
				"terminal": s.terminal, "mcp": s.mcp, "connect": s.connect, "slow upload": s.upload,
			} {
				t.Run(surface, func(t *testing.T) {
					t.Parallel()
					check(t)
				})
			}
		})
	}
}

// withHeader adds a header to each request.
type withHeader [2]string

func (h withHeader) RoundTrip(r *http.Request) (*http.Response, error) {
	r = r.Clone(r.Context())
	r.Header.Set(h[0], h[1])
	return http.DefaultTransport.RoundTrip(r)
}

func startSite(t *testing.T, proxy string) *site {
	t.Helper()
	s, address, redis := &site{goOn: make(chan struct{})}, freeAddress(t), bustest.Start(t)
	s.node = servertest.Start(t, servertest.WithModel(t, func(r scripted.Request) scripted.Reply {
		if r.LastText() == "wait" {
			return scripted.Reply{scripted.Text("first "), scripted.Wait(s.goOn), scripted.Text("last")}
		}
		return scripted.Echo(r)
	}), func(config *server.Config) {
		config.PublicURL, config.RedisURL = "https://"+strings.Replace(address, "127.0.0.1", "localhost", 1), redis.URL
		config.TrustedProxies = []netip.Prefix{netip.MustParsePrefix("127.0.0.1/32")}
	})
	startProxy(t, proxy, address, s.node, s.node.Peer())
	user := s.node.AddUser("Tester")
	lying := &http.Client{Transport: withHeader{"X-Forwarded-For", claimedAddress}}
	s.person = servertest.BrowserFor(t.Context(), &client.Client{URL: s.node.Origin, HTTP: lying}, s.node.Origin)
	s.machine = &client.Client{URL: s.node.Origin, Token: user.Token}
	must(t, s.person.Enrol(object{"link": path.Base(user.EnrollURL)}))
	return s
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func (s *site) passkeys(t *testing.T) {
	t.Helper()
	ctx, stop := chromedp.NewExecAllocator(t.Context(), append(chromiumtest.Options(), chromedp.Flag("ignore-certificate-errors-spki-list", keyPin))...)
	defer stop()
	ctx, closeTab := chromedp.NewContext(ctx)
	defer closeTab()
	must(t, chromedp.Do(ctx))
	_, err := chromedp.Call(ctx, webauthn.Enable, webauthn.EnableParams{})
	must(t, err)
	_, err = chromedp.Call(ctx, webauthn.AddVirtualAuthenticator, webauthn.AddVirtualAuthenticatorParams{Options: &chromiumtest.ApprovingAuthenticator})
	must(t, err)
	must(t, chromedp.Do(ctx, chromedp.Navigate(s.node.EnrolURL)))
	for _, label := range []string{"Create passkey", "Sign out", "Sign in with a passkey", "Sign out"} {
		must(t, rig.Await(ctx, patience, func(ctx context.Context) error {
			_, err := chromedp.Run(ctx, chromedp.Evaluate[bool](`({complete: [...document.querySelectorAll("button")]})[document.readyState]
				.find((b) => (b.ariaLabel + b.textContent).includes("`+label+`")).click() ?? true`))
			return err
		}))
	}
}

func (s *site) signIns(t *testing.T) {
	t.Helper()
	browser := servertest.BrowserFor(t.Context(), &client.Client{URL: s.node.Origin, HTTP: &http.Client{Transport: withHeader{"X-Forwarded-For", claimedAddress}}}, s.node.Origin)
	must(t, browser.Enrol(object{"link": path.Base(s.node.AddUser("Office").EnrollURL)}))
	for range 30 {
		must(t, browser.SignIn())
	}
	if address := servertest.Must[wire.SignIns](t, browser.Client, "GET", "/sign-ins", nil).SignIns[0].Address; address != "127.0.0.1" {
		t.Errorf("the sign-in is from %s, want the client's real address", address)
	}
}

// The reply ends only once its start has arrived, so a proxy that buffered would hang.
func (s *site) events(t *testing.T) {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	defer cancel()
	var text string
	for event, err := range s.machine.AskStream(ctx, client.Message(servertest.NewConversation(t, s.machine), "wait")) {
		must(t, err)
		if delta, ok := event.Data.(wire.Delta); ok {
			if text += delta.Text; text == "first " {
				close(s.goOn)
			}
		}
	}
	if text != "first last" {
		t.Errorf("streamed %q", text)
	}
}

// exchange sends frames, each once what has arrived holds the text before it.
func exchange(t *testing.T, c *client.Client, route string, steps ...any) {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	defer cancel()
	conn, _, err := websocket.Dial(ctx, c.URL+route, &websocket.DialOptions{HTTPClient: c.HTTP}) //nolint:bodyclose // The library owns it.
	must(t, err)
	defer conn.CloseNow() //nolint:errcheck // The test is over.
	for _, step := range steps {
		awaited, isText := step.(string)
		if !isText {
			must(t, wsjson.Write(ctx, conn, step))
		}
		for arrived := ""; !strings.Contains(arrived, awaited); {
			_, frame, err := conn.Read(ctx)
			if arrived += string(frame); err != nil {
				t.Fatalf("%v, before %q came in %s", err, awaited, arrived)
			}
		}
	}
}

func (s *site) socket(t *testing.T) {
	t.Helper()
	route := "/conversations/" + servertest.NewConversation(t, s.machine) + "/messages/stream"
	exchange(t, s.machine, "/ws", object{"type": "auth", "token": s.machine.Token}, `"ready"`,
		object{"type": "request", "id": 1, "method": "POST", "path": route, "body": object{"text": "hi"}}, "You said: hi")
}

func (s *site) terminal(t *testing.T) {
	t.Helper()
	terminal := servertest.Must[wire.OpenedTerminal](t, s.person.Client, "POST", "/terminals", nil).Terminal
	exchange(t, s.person.Client, "/terminal", object{"type": "attach", "terminalId": terminal.TerminalID}, `"attached"`,
		object{"type": "input", "data": "echo is$((6*7))\r"}, "is42")
}

func (s *site) mcp(t *testing.T) {
	t.Helper()
	session, err := sdk.NewClient(&sdk.Implementation{Name: "test"}, nil).Connect(t.Context(), &sdk.StreamableClientTransport{
		Endpoint: s.node.Origin + "/mcp", HTTPClient: &http.Client{Transport: withHeader{"Authorization", "Bearer " + s.machine.Token}},
	}, nil)
	must(t, err)
	defer session.Close()
	result, err := session.CallTool(t.Context(), &sdk.CallToolParams{Name: "ask_clark", Arguments: object{"text": "hi"}})
	must(t, err)
	if text := result.Content[0].(*sdk.TextContent).Text; !strings.Contains(text, "You said: hi") {
		t.Errorf("ask_clark gave %q", text)
	}
}

// connect pairs and dials as `clark connect` does.
func (s *site) connect(t *testing.T) {
	t.Helper()
	daemon, err := runner.New(t.Context(), runner.Config{Roots: []string{t.TempDir()}})
	must(t, err)
	defer daemon.Close()
	terms := wire.MachineTerms{Name: "laptop", Roots: daemon.Info().Roots}
	paired, err := (&client.Client{URL: s.node.Origin}).Pair(t.Context(), wire.PairingOffer{MachineTerms: terms}, func(pairing wire.Pairing) {
		servertest.Must[wire.Runner](t, s.person.Client, "POST", "/pairings/confirm", object{"code": pairing.Code})
	})
	must(t, err)
	go daemon.Dial(t.Context(), s.node.Origin, paired.Credential, nil) //nolint:errcheck // It ends with the daemon.
	s.node.AwaitRunner(s.person.Client, paired.RunnerID)
	must(t, os.WriteFile(filepath.Join(terms.Roots[0], "here"), nil, 0o600))
	for range 2 { // Through each node.
		if files := servertest.Must[wire.Folder](t, s.person.Client, "GET", "/files?path="+terms.Roots[0], nil).Files; len(files) != 1 {
			t.Errorf("the machine's root holds %+v", files)
		}
	}
}

func (s *site) upload(t *testing.T) {
	t.Helper()
	const pieces, pieceSize = 20, 256 << 10
	body, trickle := io.Pipe()
	defer body.Close()
	go func() {
		defer trickle.Close()
		for tick, i := time.Tick(*uploadTime/pieces), 0; i < pieces; i++ {
			<-tick
			_, _ = trickle.Write(make([]byte, pieceSize))
		}
	}()
	request, err := http.NewRequestWithContext(t.Context(), http.MethodPut, s.node.Origin+"/files/content?path=slow.bin", body)
	must(t, err)
	response, err := s.person.HTTP.Do(request)
	must(t, err)
	defer response.Body.Close()
	must(t, client.Refusal(response))
	for _, file := range servertest.Must[wire.Folder](t, s.person.Client, "GET", "/files", nil).Files {
		if file.Name == "slow.bin" && file.Size == pieces*pieceSize {
			return
		}
	}
	t.Error("the upload is not whole in the workspace")
}
