package server_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"clark/loadtest/scripted"
	"clark/server/client"
	"clark/server/platform/model"
	"clark/server/servertest"
	"clark/server/wire"
)

const jitter = "Add jitter because clients retry together"

func titles(found wire.FoundDecisions) string {
	var all []string
	for _, record := range found.Results {
		all = append(all, record.Title)
	}
	return strings.Join(all, "; ")
}

type bearer struct {
	token string
	http.RoundTripper
}

func (b bearer) RoundTrip(r *http.Request) (*http.Response, error) {
	r = r.Clone(r.Context())
	r.Header.Set("Authorization", "Bearer "+b.token)
	return b.RoundTripper.RoundTrip(r)
}

func TestDecisionsAreAskedForAndReviewed(t *testing.T) {
	t.Parallel()
	const pool, bound = "Giới hạn kết nối vì proxy quá tải", "Cap retries to avoid endless loops"
	node := servertest.Start(t)
	user := node.AddUser("Tester")
	person, app := node.Enrol(user.EnrollURL).Client, wire.Checkout{Remote: "git@example.com:team/app.git", Folder: "/src/app"}
	session, err := sdk.NewClient(&sdk.Implementation{Name: "test"}, nil).Connect(t.Context(),
		&sdk.StreamableClientTransport{Endpoint: user.URL + "/mcp", HTTPClient: &http.Client{Transport: bearer{user.Token, user.HTTP.Transport}}}, nil)
	if err != nil {
		t.Fatal(err)
	}
	defer session.Close()
	want := func(tool string, given args, want string) (found wire.FoundDecisions) {
		t.Helper()
		result, err := session.CallTool(t.Context(), &sdk.CallToolParams{Name: tool, Arguments: given})
		if err != nil {
			t.Fatal(err)
		}
		text := result.Content[0].(*sdk.TextContent).Text
		if result.IsError && (want == "" || !strings.HasPrefix(text, want)) || !result.IsError && (json.Unmarshal([]byte(text), &found) != nil || titles(found) != want) {
			t.Errorf("%s %v: got %s, want %q", tool, given, text, want)
		}
		return found
	}
	want("why", args{"path": "a.go"}, "RESOURCE_NOT_FOUND: no repository has been indexed")
	id := servertest.IndexReason(t, user.Client, app, "net/retry.go", jitter, bound, "Tidy")
	servertest.IndexReason(t, user.Client, app, "net/pool.go", pool)
	servertest.IndexReason(t, node.AddUser("Other").Client, app, "net/retry.go", "Use their jitter because it is theirs")

	want("why", args{"path": `.\net\retry.go`}, bound+"; "+jitter)
	want("why", args{"path": "/src/app/net/", "limit": 1}, bound)
	want("why", args{"path": ".", "limit": 1}, bound)
	for tool, given := range map[string]args{"why": {"path": "net/retry.go"}, "check_change": {"files": []string{"net/retry.go"}}, "search_decisions": {"query": "jitter retries"}} {
		both := map[bool]string{true: jitter + "; " + bound, false: bound + "; " + jitter}[tool == "search_decisions"]
		for limit, titles := range map[int]string{1: strings.Split(both, "; ")[0], 2: both} {
			given["limit"] = limit
			if found := want(tool, given, titles); found.More != (limit == 1) {
				t.Errorf("%s with the limit %d: more is %v", tool, limit, found.More)
			}
		}
	}
	want("why", args{"path": "ne"}, "")
	want("why", args{"path": "../a.go"}, "INVALID_SCHEMA")
	want("why", args{"path": "a.go", "limit": 21}, "INVALID_SCHEMA")
	want("check_change", args{"files": []string{"net"}}, "")
	want("search_decisions", args{"query": "why is there jitter in retries?"}, jitter+"; "+bound)
	want("search_decisions", args{"query": "ket noi"}, pool)
	want("search_decisions", args{"query": `' & | \ !`}, "")
	checked := want("check_change", args{"files": []string{"net/retry.go", "./net/retry.go", "b.go"}}, bound+"; "+jitter).Results
	if first := checked[0]; first.Overlap != 1 || first.MatchedFiles[0] != "net/retry.go" || first.FoundBy != wire.FoundByRule {
		t.Errorf("got %+v", first)
	}

	servertest.IndexReason(t, user.Client, wire.Checkout{Folder: "/src/app/inner"}, "a.go", "Nest because it is apart")
	want("why", args{"path": "net/pool.go"}, "REPOSITORY_AMBIGUOUS")
	for _, project := range []string{"/src/app/net", "https://example.com/team/app", "example.com/team/app", "app"} {
		want("why", args{"path": "net/pool.go", "project": project}, pool)
	}
	want("why", args{"path": "/src/app/inner/a.go"}, "Nest because it is apart")
	want("why", args{"path": "a.go", "project": "/src/application"}, "RESOURCE_NOT_FOUND")
	if all := servertest.Must[wire.Repositories](t, person, "GET", "/repositories", nil); len(all.Repositories) != 2 {
		t.Errorf("asking made a repository: %v", all)
	}

	review := func(record wire.DecisionRecord, review wire.DecisionReview) {
		number, _ := json.Marshal(record.ID)
		servertest.Must[wire.DecisionRecord](t, person, "PUT", client.RepositoryPath(id)+"/decisions/"+string(number)+"/review", review)
	}
	review(checked[0], wire.DecisionReview{Review: wire.ReviewRejected})
	review(checked[1], wire.DecisionReview{Review: wire.ReviewCorrected, Title: "Keep backoff random"})
	servertest.IndexReason(t, user.Client, app, "net/retry.go", jitter, bound)
	want("check_change", args{"project": "app", "files": []string{"net/retry.go"}}, "Keep backoff random")
	want("search_decisions", args{"project": "app", "query": "backoff loops"}, "Keep backoff random")
	first := servertest.Must[wire.DecisionRecords](t, person, "GET", client.RepositoryPath(id)+"/decisions?limit=1", nil)
	second := servertest.Must[wire.DecisionRecords](t, person, "GET", client.RepositoryPath(id)+"/decisions?limit=1&cursor="+first.NextCursor, nil)
	if got := titles(wire.FoundDecisions{Results: append(first.Decisions, second.Decisions...)}); got != pool+"; Keep backoff random" || second.NextCursor != "" {
		t.Errorf("the pages hold %s", got)
	}
}

func TestAnIndexingOutlivesAStopAndARestart(t *testing.T) {
	t.Parallel()
	var calls atomic.Int32
	asked, sha := make(chan struct{}), strings.Repeat("c", 40)
	node := servertest.Start(t, servertest.WithModel(t, func(scripted.Request) scripted.Reply {
		switch calls.Add(1) {
		case 1:
			return scripted.Reply{scripted.Refuse(http.StatusUnauthorized, "bad key")}
		case 2, 3:
			asked <- struct{}{}
			return scripted.Reply{scripted.Wait(nil)}
		}
		return scripted.Reply{scripted.Text(`{"results": [{"sha": "` + sha + `", "is_decision": false}]}`)}
	}))
	user := node.AddUser("Tester")
	id := servertest.Must[wire.OpenedRepository](t, user.Client, "POST", "/repositories", wire.Checkout{Folder: "/app", Head: sha, FirstCommit: sha, Commits: 1}).RepositoryID
	servertest.Must[wire.CommitsStored](t, user.Client, "POST", client.RepositoryPath(id)+"/commits", wire.CommitBatch{Commits: []wire.Commit{{SHA: sha, Files: []string{"a.go"}}}})
	begin := func() string {
		return servertest.Must[wire.Task](t, user.Client, "POST", client.RepositoryPath(id)+"/index", nil).TaskID
	}
	want := func(c *client.Client, problem string, waiting int64) {
		t.Helper()
		if got := servertest.AwaitIndexing(t, c, id); !strings.HasSuffix(got.Problem, problem) || problem == "" && got.Problem != "" || got.Commits.Waiting != waiting || got.Commits.Read != 1-waiting {
			t.Fatalf("got %+v, want %q", got, problem)
		}
	}
	begin()
	want(user.Client, "bad key", 1)
	task := begin()
	<-asked
	if again := begin(); again != task {
		t.Errorf("a second run began beside the first")
	}
	servertest.Must[wire.Stopped](t, user.Client, "POST", client.TaskPath(task)+"/cancel", nil)
	want(user.Client, "stopped", 1)
	task = begin()
	<-asked
	after := node.Restart().Client(user.Token)
	want(after, "", 0)
	if detail := servertest.Must[wire.TaskDetail](t, after, "GET", client.TaskPath(task)+"/detail", nil); detail.Status != wire.TaskDone || detail.Usage.Calls != 1 {
		t.Errorf("got %+v", detail)
	}
}

func TestAURLIsIndexedAndClarkHeedsItBeforeEditing(t *testing.T) {
	t.Parallel()
	edit := func(from, to string) toolCall {
		return toolCall{"edit_file", args{"path": "app/sum.sh", "old": from, "new": to}}
	}
	a, host := actWith(t, func(r scripted.Request) scripted.Reply {
		if r.LastLine() != "twice at once" {
			return following(r)
		}
		if results := r.Results(); len(results) > 0 {
			var said []string
			for _, result := range results {
				if result.Kind == model.ToolResult {
					said = append(said, result.Text)
				}
			}
			return scripted.Reply{scripted.Text(said...)}
		}
		return scripted.Reply{scripted.Call("edit_file", edit("$1", "$3").Args), scripted.Call("edit_file", edit("$2", "$4").Args)}
	}, allowLoopback), newGitHost(t)
	host.sh(`cd seed && echo '# exact' >> sum.sh && git -c user.name=seed -c user.email=seed@example.com commit -qam "Subtract because it's owed" && git push -q ../app.git main`)
	terms := wire.CloneTerms{URL: host.url + "/app.git", ExtractionTerms: wire.ExtractionTerms{ByRule: true}}
	clone := func(c *client.Client, terms wire.CloneTerms) wire.RepositoryStatus {
		return servertest.AwaitIndexing(t, c, servertest.Must[wire.RepositoryStatus](t, c, "POST", "/repositories/clone", terms).RepositoryID)
	}
	for address, want := range map[string]wire.Code{terms.URL: wire.CodeHostNotAllowed, "file:///etc": wire.CodeInvalid, "https://me:pw@example.com/a": wire.CodeInvalid} {
		if _, err := client.Call[wire.None](t.Context(), a.person, client.Request{Method: "POST", Path: "/repositories/clone", Body: args{"url": address}}); wire.CodeOf(err) != want {
			t.Errorf("%s: got %v, want %s", address, err, want)
		}
	}
	servertest.Must[wire.AllowedHost](t, a.person, "POST", "/allowed-hosts", args{"host": host.url, "gitToken": gitToken})
	if got := clone(a.user.Client, terms); got.Problem != "" || got.Commits.Read != 2 || got.Decisions.Total != 1 {
		t.Fatalf("got %+v", got)
	}
	if got := clone(a.person, wire.CloneTerms{URL: host.url + "/none.git"}); !strings.Contains(got.Problem, "not found") {
		t.Errorf("a wrong URL gave %+v", got)
	}

	a.result(command("git clone -q " + terms.URL))
	if got := a.ended(ask(t, a.person, a.conversation, "twice at once")); strings.Count(got, "Nothing was changed yet") != 2 || !strings.Contains(got, "because it's owed") {
		t.Errorf("edits chosen before the decision was read gave %q", got)
	}
	if got := a.result(edit("$1 - $2", "$1 + $2")); !strings.HasPrefix(got, "Wrote") {
		t.Errorf("an edit after it was read gave %q", got)
	}
	a.conversation = servertest.NewConversation(t, a.person)
	if got := a.result(toolCall{"write_file", args{"path": "app/new.sh", "content": "a"}}); !strings.HasPrefix(got, "Wrote") {
		t.Errorf("a file with no decision gave %q", got)
	}
	if got := a.result(toolCall{"why", args{"path": "sum.sh", "project": "app"}}, edit("+", "-")); !strings.HasPrefix(got, "Wrote") {
		t.Errorf("an edit after asking why gave %q", got)
	}

	servertest.Must[wire.None](t, a.person, "PUT", "/preferences/execution.mode", args{"value": wire.ModeAsk})
	if byToken, byPerson := clone(a.user.Client, terms), clone(a.person, terms); !strings.Contains(byToken.Problem, "policy asks") || byPerson.Problem != "" {
		t.Errorf("where the policy asks, a token got %q and the person %q", byToken.Problem, byPerson.Problem)
	}
}

// findsDecisionsByMeaning relies on the scripted model, to which words mean the same if their first five letters are.
func findsDecisionsByMeaning(a *actor, l *listener) {
	const paraphrase, mailed = "jitterbug clientele togetherness", "Mail someone@example.org because pagers sleep"
	t, messages := a.t, []string{jitter, mailed}
	for i := range 70 { // More than one batch.
		messages = append(messages, fmt.Sprintf("Raise n%d to avoid o%d", i, i))
	}
	id := servertest.IndexReason(t, a.user.Client, wire.Checkout{Folder: "/src/app"}, "retry.go", messages...)
	search := func(query string) wire.FoundDecisions {
		t.Helper()
		for {
			found, err := a.user.SearchDecisions(t.Context(), wire.SearchDecisions{Query: query})
			if err != nil {
				t.Fatal(err)
			}
			if !strings.Contains(found.Note, "still being embedded") {
				return found
			}
		}
	}
	want := func(query, mode, wanted string) wire.FoundDecisions {
		t.Helper()
		found := search(query)
		if found.Mode != mode || titles(found) != wanted {
			t.Fatalf("%q finds %+v, want %q in the mode %s", query, found, wanted, mode)
		}
		return found
	}
	want(paraphrase, "lexical", "")

	profile := l.add(a, "vectors", args{"roles": []string{"embedding"}, "allowedDataClasses": []string{"public", "internal"}})
	record := want(paraphrase, "hybrid", jitter).Results[0]
	if both := want("jitter clients together", "hybrid", jitter).Results[0]; record.Score < 0.15 || record.Score > 0.5 || both.Score < 0.65 {
		t.Errorf("meaning alone scores %v, and with the words %v", record.Score, both.Score)
	}
	want("pagerswitch sleepers", "hybrid", mailed)
	if sent := l.all("vectors"); strings.Contains(sent, "someone@") || !strings.Contains(sent, "o69") {
		t.Errorf("the model must get every record, and no address: %s", sent)
	}
	before := len(l.requests("vectors"))
	if search(paraphrase); len(l.requests("vectors")) != before+1 {
		t.Error("a later search embeds more than its query")
	}

	review := fmt.Sprintf("%s/decisions/%d/review", client.RepositoryPath(id), record.ID)
	const corrected = "Randomise backoff"
	servertest.Must[wire.DecisionRecord](t, a.person, "PUT", review, wire.DecisionReview{Review: wire.ReviewCorrected, Title: corrected, Summary: corrected, Rationale: corrected})
	want("randomness backorder", "hybrid", corrected)
	servertest.Must[wire.Removed](t, a.person, "DELETE", "/model-profiles/"+profile, nil)
	profile = l.add(a, "others", args{"roles": []string{"embedding"}})
	want("randomness backorder", "hybrid", corrected)
	wantText(t, l.all("others"), corrected, "o69")
	servertest.Must[wire.DecisionRecord](t, a.person, "PUT", review, wire.DecisionReview{Review: wire.ReviewRejected})
	want("randomness backorder", "hybrid", "")

	servertest.Must[wire.Removed](t, a.person, "DELETE", "/model-profiles/"+profile, nil)
	l.add(a, "none", args{"provider": "anthropic", "roles": []string{"embedding"}})
	wantText(t, want("pagers", "lexical", mailed).Note, "only words were searched")
}
