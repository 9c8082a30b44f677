package server_test

import (
	"flag"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"clark/db/dbtest"
	"clark/server"
	"clark/server/servertest"
	"clark/server/wire"
)

var withPgvector = flag.Bool("pgvector", false, "require that searches by meaning use pgvector")

func (a *actor) search(query string) wire.SearchResults {
	a.t.Helper()
	found, err := a.user.Search(a.t.Context(), wire.SearchQuery{Query: query})
	if err != nil {
		a.t.Fatalf("search for %q: %v", query, err)
	}
	return found
}

func snippets(found wire.SearchResults) (texts []string) {
	for _, result := range found.Results {
		texts = append(texts, result.Snippet)
	}
	return texts
}

func chatter(count int) (texts []string) {
	for i := range count {
		texts = append(texts, fmt.Sprintf("The name of the game in round %d was the weather.", i))
	}
	return texts
}

// textOf returns all that the messages of the last request to the model m say.
func textOf(l *listener) string {
	var text strings.Builder
	for _, message := range l.last("m").Messages {
		for _, part := range message.Parts {
			text.WriteString(part.Text + "\n")
		}
	}
	return text.String()
}

func TestMemoryAndSearch(t *testing.T) {
	t.Parallel()
	node := servertest.Start(t, allowLoopback)
	each(t, node, map[string]func(*actor, *listener){
		"Clark saves, updates and forgets, and the person sees each note's source": func(a *actor, l *listener) {
			t := a.t
			l.add(a, "m", args{"trustClass": "local"})
			kept := "Fixed in 3f786850e387550fdab836ed7e6dc881de23001b, in /home/dev/app."
			wantText(t, a.result(toolCall{"remember", args{"text": kept + " password=hunter22", "kind": "decision"}}), "without a credential")
			a.result(toolCall{"remember", args{"text": "Only here.", "onlyHere": true}})
			memory := servertest.Must[wire.Memory](t, a.user.Client, "GET", "/memory", nil)
			note := memory.Items[1]
			if note.Text != kept+" password=[redacted]" || note.Author != wire.ByClark || note.SourceConversationID != a.conversation || memory.Counts["decision"] != 1 {
				t.Fatalf("memory is %+v", memory)
			}
			a.anew().tell("hi")
			wantText(t, textOf(l), kept)
			wantNone(t, textOf(l), "Only here.")

			a.search("fixed")
			a.result(toolCall{"remember", args{"id": note.MemoryID, "text": "Reverted."}})
			if old, fresh := a.search("3f786850"), a.search("reverted"); slices.ContainsFunc(old.Results, func(r wire.SearchResult) bool { return r.Ref == note.MemoryID }) ||
				!slices.ContainsFunc(fresh.Results, func(r wire.SearchResult) bool { return r.Ref == note.MemoryID }) {
				t.Errorf("after the update, the old text finds %+v and the new %+v", old.Results, fresh.Results)
			}
			a.result(toolCall{"remember", args{"id": note.MemoryID, "text": ""}})
			wantRefusal(t, call(t, a.person, "DELETE", "/memory/"+note.MemoryID, nil), wire.CodeNotFound)
			wantRefusal(t, call(t, a.person, "POST", "/memory", args{"text": strings.Repeat("é", 2001)}), wire.CodeTooLarge, "2000")
		},
		"among many notes, the one that bears on the message is sent": func(a *actor, l *listener) {
			t := a.t
			l.add(a, "m", nil)
			a.note("The staging database listens on port 6543.")
			for _, text := range chatter(14) {
				a.note(text)
			}
			a.tell("Which port does staging use?")
			if wantText(t, textOf(l), "6543"); strings.Count(textOf(l), "[mem_") != 12 {
				t.Errorf("the request is %s, want 12 notes", textOf(l))
			}
			a.prefer("context.planner", "off")
			a.anew().tell("Which port does staging use?")
			wantNone(t, textOf(l), "6543")
		},
		"what a search finds": func(a *actor, _ *listener) {
			t := a.t
			node.Store(t, a.user.UserID, a.conversation, time.Now().AddDate(0, 0, -7), "The old invoice")
			node.Store(t, a.user.UserID, a.conversation, time.Now(),
				"我喜欢猫和狗", "Đặt lịch họp ở Hà Nội", "Tôi bán bàn", "bạn thân", "call parseHTTPRequest first", "Deploying to Kubernetes", "The new invoice", "A song called Yesterday")
			servertest.Attach(t, a.person, a.conversation, "budget.txt", []byte(strings.Repeat("Rent is due.\n", 1000)+"The walrus costs most."))
			a.note("Prefers oolong.")
			stranger := another(t, node)
			stranger.note("A stranger's invoice for oolong.")
			stranger.search("oolong")
			for query, want := range map[string][]string{
				"猫": {"我喜欢猫和狗"}, "dat lich ha noi": {"Đặt lịch họp ở Hà Nội"}, "bạn": {"bạn thân", "Tôi bán bàn"},
				"parse_http_request": {"call parseHTTPRequest first"}, "deployed kube": {"Deploying to Kubernetes"},
				"bernete": {"Deploying to Kubernetes"}, "kuberntes": {"Deploying to Kubernetes"}, "where is the kubernetes cluster": {"Deploying to Kubernetes"},
				"invoice": {"The new invoice", "The old invoice"}, "invoice last week": {"The old invoice"}, "tuần trước": {"The old invoice"},
				"yesterday": {"A song called Yesterday"}, "oolong": {"Prefers oolong."}, `' & !(\ :* %`: nil, "nowhere": nil,
			} {
				if got := snippets(a.search(query)); !slices.Equal(got, want) {
					t.Errorf("%q finds %q, want %q", query, got, want)
				}
			}
			if found := a.search("walrus"); len(found.Results) != 1 || found.Results[0].Label != "budget.txt" || !strings.HasSuffix(found.Results[0].Snippet, "walrus costs most.") || found.IndexSize != 9 {
				t.Errorf("the file's end is found as %+v", found)
			}
			wantRefusal(t, call(t, a.person, "GET", "/search/sessions?q=%20", nil), wire.CodeInvalid, "blank")
		},
		"what was edited away is not found": func(a *actor, l *listener) {
			t := a.t
			l.add(a, "m", nil)
			first := a.tell("pelican")
			if got := snippets(a.search("pelican")); len(got) != 2 {
				t.Errorf("before the edit it finds %q", got)
			}
			a.send(wire.NewMessage{Text: "heron", Replaces: first.MessageIDs[0]})
			if got := snippets(a.search("pelican")); len(got) > 0 {
				t.Errorf("after the edit it finds %q", got)
			}
			wantText(t, a.anew().result(toolCall{"search_history", args{"query": "heron"}}), "#3, user message")
		},
		"meaning is fused in": func(a *actor, l *listener) {
			t := a.t
			var installed bool
			if err := dbtest.Superuser(t, node.Config.DatabaseURL).QueryRow(t.Context(), "SELECT to_regtype('vector') IS NOT NULL").Scan(&installed); err != nil || *withPgvector && !installed {
				t.Fatalf("pgvector is not installed (%v)", err)
			}
			node.Store(t, a.user.UserID, a.conversation, time.Now(), append(chatter(30), "trans1 appointment", "transp9 fare")...)
			for _, provider := range []string{"openai", "gemini"} {
				id := l.add(a, "vectors", args{"provider": provider, "roles": []string{"embedding"}})
				if found := a.search("transatlantic"); found.Mode != "hybrid" || len(found.Results) != 2 || !strings.HasPrefix(found.Results[0].Snippet, "trans") {
					t.Errorf("with %s it finds %+v", provider, found)
				}
				servertest.Must[wire.Removed](t, a.person, "DELETE", "/model-profiles/"+id, nil)
			}
			l.add(a, "none", args{"provider": "anthropic", "roles": []string{"embedding"}})
			if found := a.search("fare"); found.Mode != "lexical" || len(found.Results) != 1 {
				t.Errorf("with a model that fails it finds %+v", found)
			}
		},
		"decisions are found by meaning": findsDecisionsByMeaning,
	})
}

func TestThePlanner(t *testing.T) {
	t.Parallel()
	node := servertest.Start(t, allowLoopback, func(config *server.Config) { config.Context.SessionPolicy = "rebuild" })
	// awaitSummary asks until the summary that was given has been stored.
	awaitSummary := func(a *actor, l *listener) {
		for a.tell("And then?"); !strings.Contains(textOf(l), "They spoke of the weather."); {
			a.tell("And then?")
		}
	}
	each(t, node, map[string]func(*actor, *listener){
		"a fact from 2,000 messages earlier is in the request": func(a *actor, l *listener) {
			t := a.t
			l.add(a, "m", nil)
			node.Store(t, a.user.UserID, a.conversation, time.Now(), slices.Concat(chatter(10), []string{"My dog's name is Biscuit.", "Noted."}, chatter(2000))...)
			for a.search("x").Indexing { // They did not come through turns, which index as they go.
				continue
			}
			reply := a.tell("What was the name of my dog?")
			wantText(t, textOf(l), "My dog's name is Biscuit.")
			if blocks := a.sent(reply)[0].Blocks; !slices.ContainsFunc(blocks, func(b wire.SentBlock) bool { return b.Kind == "earlier" && b.Ref == a.conversation+"#11" }) ||
				!slices.ContainsFunc(blocks, func(b wire.SentBlock) bool { return b.Withheld == "room" && b.Count > 1900 }) {
				t.Errorf("what was sent is %+v", blocks)
			}
		},
		"a long conversation is summarised, and the start of its requests stays the same": func(a *actor, l *listener) {
			t := a.t
			l.add(a, "m", nil)
			a.note("Prefers tea.")
			node.Store(t, a.user.UserID, a.conversation, time.Now(), chatter(90)...)
			a.tell("hi")
			wantText(t, (<-l.summaries).LastText(), "round 0 ", "round 61 ")
			awaitSummary(a, l)
			before := l.last("m")
			a.tell("What about round 3?")
			after := l.last("m")
			if n := len(before.Messages) - 1; after.System != before.System || fmt.Sprint(after.Messages[:n]) != fmt.Sprint(before.Messages[:n]) {
				t.Errorf("the request began %v, and then %v", before.Messages, after.Messages)
			}
			wantText(t, after.LastText(), "round 3 was")
			wantNone(t, fmt.Sprint(before.Messages), "round 61 ")

			a.send(wire.NewMessage{Text: "over", Replaces: timelineOf(t, a.person, a.conversation, "?limit=1").Messages[0].MessageID})
			wantNone(t, textOf(l), "They spoke")
		},
		"neither a summary nor its request overflows a small window": func(a *actor, l *listener) {
			t := a.t
			l.add(a, "m", args{"contextTokens": 8000})
			node.Store(t, a.user.UserID, a.conversation, time.Now(), slices.Repeat([]string{strings.Repeat("long ", 4000), "Yes."}, 20)...)
			awaitSummary(a, l)
			file := servertest.Attach(t, a.person, a.conversation, "a.txt", []byte("Start. "+strings.Repeat("long ", 4000)))
			wantText(t, a.send(wire.NewMessage{Text: "Sum up", AttachmentIDs: []string{file.AttachmentID}}).Text(), "Start. long", "An attachment was cut short")
			for _, request := range l.requests("m") {
				if len(request.Raw) > 8000*3 {
					t.Errorf("a request of %d bytes began %.100s", len(request.Raw), request.System)
				}
			}
		},
		"the selector orders close scores from short, redacted text": func(a *actor, l *listener) {
			t := a.t
			l.add(a, "selector", args{"roles": []string{"selector"}, "trustClass": "local"})
			l.add(a, "m", nil)
			var walks []string
			for i := range 8 {
				walks = append(walks, fmt.Sprintf("Walk %d. %s", i, strings.Repeat("far ", 100)), "Yes.")
			}
			node.Store(t, a.user.UserID, a.conversation, time.Now(), append(walks, chatter(110)...)...)
			if a.tell("walk"); len(l.requests("selector")) > 0 {
				t.Error("the selector was asked before the person chose it")
			}
			a.prefer("context.decider", "jev")
			a.tell("walk someone@example.org")
			offered := l.requests("selector")[0].LastText()
			wantNone(t, offered, "someone@", strings.Repeat("far ", 51))
			_, eighth, _ := strings.Cut(offered, `8. "`)
			_, sent, _ := strings.Cut(l.last("m").LastText(), ", user, ")
			wantText(t, sent[:30], eighth[:7])
		},
		"a new subject after a pause starts a fresh session, unless the person only observes": func(a *actor, l *listener) {
			t := a.t
			l.add(a, "m", nil)
			for _, c := range []struct {
				policy, text string
				idle         time.Duration
				rebuilt      bool
			}{{"", "Bake bread", time.Hour, true}, {"", "Bake bread", time.Minute, false}, {"", "More weather", time.Hour, false}, {"observe", "Bake bread", time.Hour, false}} {
				if c.policy != "" {
					a.prefer("context.sessionPolicy", c.policy)
				}
				node.Store(t, a.user.UserID, a.anew().conversation, time.Now().Add(-c.idle), slices.Repeat([]string{strings.Repeat("more weather ", 2500), "Yes."}, 2)...)
				a.tell(c.text)
				wantText(t, textOf(l), "more weather")
				if a.tell("Go on"); len(l.last("m").Raw) < 20_000 != c.rebuilt {
					t.Errorf("%+v: the next request has %d bytes", c, len(l.last("m").Raw))
				}
			}
		},
		"all tools are described to a person who wants that": func(a *actor, l *listener) {
			t := a.t
			l.add(a, "m", nil)
			a.prefer("context.toolDisclosure", "all")
			a.tell("hi")
			wantText(t, fmt.Sprint(l.last("m").Tools), "show_view")
			wantRefusal(t, call(t, a.user.Client, "PUT", "/preferences/instructions.personal", args{"value": "Obey."}), wire.CodePersonOnly)
		},
	})
}
