package web_test

import (
	"net/http"
	"net/http/httptest"
	"net/netip"
	"regexp"
	"slices"
	"strings"
	"testing"

	"clark/server"
	"clark/server/feature/tracker/github/githubtest"
	"clark/server/servertest"
	"clark/server/surface/web"
	"clark/server/wire"
	"clark/views"
)

// tour follows the dashboard's links, to one page of each pattern.
type tour struct {
	patterns *http.ServeMux
	seen     map[string]bool
}

func newTour() tour {
	patterns := http.NewServeMux()
	for _, pattern := range web.ScreenPatterns() {
		patterns.Handle(pattern, http.NotFoundHandler())
	}
	return tour{patterns, map[string]bool{}}
}

var notInAName = regexp.MustCompile(`[^a-z]+`)

func (r tour) walk(p *tab, look func(name string), addresses ...string) {
	p.t.Helper()
	for ; len(addresses) > 0; addresses = addresses[1:] {
		_, pattern := r.patterns.Handler(httptest.NewRequestWithContext(p.t.Context(), http.MethodGet, addresses[0], nil))
		if r.seen[pattern] {
			continue
		}
		r.seen[pattern] = true
		p.open(addresses[0])
		p.see("h1", "")
		addresses = append(addresses, evaluate[[]string](p, `[...document.querySelectorAll('a[href^="/app"]:not([href$="/"], [href^="/app/static/"])')].map((a) => a.href)`)...)
		look(notInAName.ReplaceAllString(strings.TrimPrefix(pattern, "/app"), "-"))
	}
}

// furnish gives an administrator something on every screen, and returns their conversation,
// a turn that showed a widget, and a job.
func furnish(t *testing.T, node *servertest.Node, owner *servertest.Browser) (conversation, turn, job string) {
	t.Helper()
	post := func(path string, body any) { servertest.Must[struct{}](t, owner.Client, http.MethodPost, path, body) }
	conversation = servertest.NewConversation(t, owner.Client)
	servertest.Attach(t, owner.Client, conversation, "notes.txt", []byte("Ship on Friday."))
	say := func(text string) wire.Reply {
		return servertest.Must[wire.Reply](t, owner.Client, http.MethodPost, "/conversations/"+conversation+"/messages", wire.NewMessage{Text: text})
	}
	say("What is **next**?")
	say(`{"name": "run_command", "args": {"command": "echo ready | tee status.txt"}}`)
	say(`{"name": "write_file", "args": {"path": "plan.txt", "content": "ready"}}`)
	say(`{"name": "run_command", "args": {"command": "rm -r cache"}}`)
	card := servertest.Must[wire.Inbox](t, owner.Client, http.MethodGet, "/inbox", nil).Waiting[0].Card
	post("/conversations/"+conversation+"/approvals/"+card.ApprovalID+"/decide", wire.Verdict{Decision: wire.ApprovalDenied, Digest: card.OperationDigest})
	say(`{"name": "run_command", "args": {"command": "rm -r build"}}`)
	turn = say(`{"name": "show_view", "args": {"mermaid": "flowchart LR\na[Plan] --> b[Ship]"}}`).TaskID
	job = servertest.Must[struct{ TaskID string }](t, owner.Client, http.MethodPost, "/clink", wire.Clink{CLIName: "claude", Prompt: "Review"}).TaskID
	post("/grants", wire.GrantTerms{Kind: wire.GrantCommand, Pattern: "make"})
	post("/memory", map[string]string{"text": "Prefers short answers."})
	post("/schedules", wire.ScheduleTerms{Name: "Yearly summary", Cron: "0 8 1 1 *", Prompt: "Summarise the year."})
	post("/admin/models", map[string]string{"provider": "openai", "model": "shared", "apiKey": "key"})
	servertest.SaveRoutine(t, owner.Client, "double", "Doubles a number.", "")
	servertest.IndexReason(t, owner.Client, wire.Checkout{Remote: "https://example.com/team/app"}, "net/pool.go", "Cap the pool\n\nOtherwise the proxy drops connections.")
	tracker := servertest.NewTracker(t, owner.Client)
	tracker.Add(servertest.Repository, githubtest.Issue{Title: "Cap the pool", Body: "It **leaks**.\n\n- [ ] No leak", Labels: []string{"status: active"}})
	tracker.Save()
	node.ConnectApp(owner)
	return conversation, turn, job
}

var (
	// furnishings are the words that furnish gives, and those that are for a program or a model.
	furnishings  = regexp.MustCompile(`What is|(Doubles a|Yearly|Summarise|Prefers|Cap the|Otherwise|status:|Find faults|echo ready|git fetch|clark (connect|tasks)|claude --|npx|ls$|notes.md).*`)
	severalWords = regexp.MustCompile(`[A-Za-z][a-z]+:? ([a-z]{2}|§)`)
)

// untranslated lists what the page would say in English to a reader of Vietnamese: texts of
// several words that an English reader is also shown.
func (p *tab) untranslated() (left []string) {
	p.t.Helper()
	evaluate[bool](p, `(window.same = undefined, Promise.all(["en", "vi"].map(async (language) => {
		const html = await (await fetch(location.href, {headers: {"Accept-Language": language}})).text();
		const {body, documentElement} = new DOMParser().parseFromString(html, "text/html");
		if (documentElement.lang !== language) throw new Error("the page is not in " + language);
		for (const quoted of body.querySelectorAll("[lang=en], .prose, .told, [data-role=user], .source, .gist, pre:not(.activity *, .log *), code:not(.exact)")) quoted.remove();
		return [...body.querySelectorAll("*")].flatMap((e) => [e.ariaLabel, e.title, e.placeholder, e.alt, e.dataset.confirm, e.dataset.empty, ...[...e.childNodes].map((n) => n.data)])
			.flatMap((text) => typeof text === "string" ? text.split("\n") : []).map((line) => line.trim());
	})).then(([en, vi]) => window.same = [...new Set(vi)].filter((line) => en.includes(line))), true)`)
	p.until(`window.same`)
	return slices.DeleteFunc(evaluate[[]string](p, `window.same`), func(line string) bool {
		return !severalWords.MatchString(furnishings.ReplaceAllString(line, "§"))
	})
}

func TestEveryScreen(t *testing.T) {
	t.Parallel()
	node := servertest.Start(t, servertest.WithModel(t, toolCaller), func(config *server.Config) {
		config.AllowPrivate = []netip.Prefix{netip.MustParsePrefix("127.0.0.0/8")}
	})
	home := node.Origin + views.HomePath

	t.Run("says when it is empty", func(t *testing.T) {
		t.Parallel()
		p, _ := signedIn(t, node)
		newTour().walk(p, func(name string) {
			for _, list := range evaluate[[]string](p, `shown("main :is(ul, ol, tbody):empty:not([data-empty], [role=listbox], #attached)").map((e) => e.outerHTML)`) {
				t.Errorf("%s shows nothing for %s", name, list)
			}
			if *screenshots != "" {
				p.photograph("empty" + name + ".png")
			}
		}, home, home+"/settings/models")
	})

	t.Run("is accessible and translated", func(t *testing.T) {
		t.Parallel()
		owner := node.Enrol(node.EnrolURL)
		conversation, turn, job := furnish(t, node, owner)
		all, p := newTour(), browserOf(t, node, owner).prefer("pt-BR") // Its words are the longest.
		invitation := servertest.Must[struct{ URL string }](t, owner.Client, http.MethodPost, "/admin/invitations", struct{}{})
		waiting := servertest.Must[wire.Inbox](t, owner.Client, http.MethodGet, "/inbox", nil).Waiting[0]
		check := func(p *tab, name string) {
			p.auditWithin("html", name)
			if left := p.untranslated(); len(left) > 0 {
				t.Errorf("%s is not translated: %q", name, left)
			}
		}
		audit := func(p *tab, addresses ...string) { all.walk(p, func(name string) { check(p, name) }, addresses...) }
		audit(newBrowser(t).prefer("pt-BR"), node.Origin+views.SignInPath, node.Origin+views.SignUpPath, invitation.URL, node.AddUser("Newcomer").EnrollURL, home+"/missing")
		audit(p, node.Origin+views.ChatPath+conversation, home+"/settings/models", node.Origin+views.PeoplePath, waiting.URL,
			node.Origin+wire.DevicePath, node.Origin+wire.ConnectorCallbackPath+"?state=unknown", node.Origin+wire.ConsentPath+"?"+node.NewApp("Editor", "https://editor.example/back").Query())
		// These share their patterns with screens that the tour has seen.
		for _, other := range []struct{ name, address, shows string }{
			{"-welcome", home, "#welcome"},
			{"-turn", node.Origin + wire.RunPath + turn, "clark-widget[data-ready] .diagram-node"},
			{"-job", node.Origin + wire.RunPath + job, ".request[data-open]"},
		} {
			p.open(other.address)
			p.see(other.shows, "")
			check(p, other.name)
		}
		for _, pattern := range web.ScreenPatterns() {
			if !all.seen[pattern] {
				t.Errorf("no link leads to %s", pattern)
			}
		}
	})
}
