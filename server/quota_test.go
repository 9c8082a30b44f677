package server_test

import (
	"errors"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"clark/loadtest/scripted"
	"clark/server/client"
	"clark/server/platform/bus/bustest"
	"clark/server/servertest"
	"clark/server/wire"
)

// hundredTokens names the model and the key that it was asked with.
func hundredTokens(r scripted.Request) scripted.Reply {
	return scripted.Reply{scripted.Text(r.Model + ":" + r.APIKey), scripted.Usage(60, 40)}
}

func setQuotas(t *testing.T, operator *client.Client, user servertest.User, quotas args) {
	t.Helper()
	servertest.Must[wire.Allowance](t, operator, "PUT", "/admin/users/"+user.UserID+"/quotas", quotas)
}

// atOnce makes count calls together, and returns the errors of those that failed.
func atOnce(count int, try func(i int) error) (refusals []error) {
	outcomes := make([]error, count)
	var trying sync.WaitGroup
	for i := range count {
		trying.Go(func() { outcomes[i] = try(i) })
	}
	trying.Wait()
	for _, err := range outcomes {
		if err != nil {
			refusals = append(refusals, err)
		}
	}
	return refusals
}

func wantTooMany(t *testing.T, err error, code wire.Code, naming ...string) {
	t.Helper()
	wantRefusal(t, err, code, naming...)
	if refusal, _ := errors.AsType[*wire.Error](err); refusal.Status != http.StatusTooManyRequests || refusal.RetryAfter < 1 {
		t.Errorf("the refusal is %+v, want 429 with a time to retry", *refusal)
	}
}

func TestSharedModelsAndTheirCost(t *testing.T) {
	t.Parallel()
	node, user, conversation := talk(t, hundredTokens)
	operator, person := administer(node), node.Enrol(user.EnrollURL).Client
	answers := func(want string) {
		t.Helper()
		if got := ask(t, user.Client, conversation, "hi").Text(); got != want {
			t.Errorf("answered by %q, want %q", got, want)
		}
	}
	form := args{"provider": "openai", "model": "big", "baseUrl": servertest.ModelServer(t, hundredTokens), "apiKey": "shared-key", "inputPrice": 10_000, "outputPrice": 10_000}
	id := servertest.Must[wire.SharedModel](t, operator, "POST", "/admin/models", form).ProfileID
	answers("scripted:")
	servertest.Must[wire.SharedModel](t, operator, "PUT", "/admin/models/"+id+"/default", nil)
	answers("big:shared-key")

	// Its address and key are no use to a person's own profile.
	if shown := servertest.Must[wire.ModelProfiles](t, person, "GET", "/model-profiles", nil).Profiles[1]; !shown.Active || !shown.Shared || shown.BaseURL != "" {
		t.Errorf("the person sees %+v", shown)
	}
	wantRefusal(t, call(t, person, "POST", "/model-profiles", form), wire.CodeAddressNotAllowed)
	wantRefusal(t, call(t, person, "PUT", "/model-profiles/"+id, form), wire.CodeNotFound)
	delete(form, "apiKey")
	form["baseUrl"] = servertest.ModelServer(t, hundredTokens)
	wantRefusal(t, call(t, operator, "PUT", "/admin/models/"+id, form), wire.CodeKeyRequired)

	wantRefusal(t, call(t, operator, "PUT", "/admin/models/operator/prices", args{"inputPrice": 1}), wire.CodeInvalid, "both")
	servertest.Must[wire.SharedModel](t, operator, "PUT", "/admin/models/operator/prices", args{"inputPrice": 0, "outputPrice": 50_000})
	servertest.Must[wire.ModelProfiles](t, person, "POST", "/model-profiles/operator/activate", nil)
	answers("scripted:")
	servertest.Must[wire.ModelProfiles](t, person, "POST", "/model-profiles/"+id+"/activate", nil)
	answers("big:shared-key")
	servertest.Must[wire.Removed](t, operator, "DELETE", "/admin/models/"+id, nil)
	answers("scripted:")

	// Two calls at $1, two at $2, and the first, which had no prices.
	report := servertest.Must[wire.UsageReport](t, operator, "GET", "/admin/usage", nil)
	want := wire.UsageSum{Calls: 5, InputTokens: 300, OutputTokens: 200, UnpricedCalls: 1, CostAtLeast: 6}
	if report.Total != want || len(report.Days) != 30 || len(report.People) != 1 || report.People[0].Name != "Tester" {
		t.Errorf("the total is %+v over %d days, of %+v", report.Total, len(report.Days), report.People)
	}
	if m := report.Models; len(m) != 2 || m[0].Cost != nil || m[1].Key != "openai/big" || *m[1].Cost != 2 {
		t.Errorf("the models are %+v", m)
	}
	for c, calls := range map[*client.Client]int64{user.Client: 5, operator: 0} {
		if own := servertest.Must[wire.UsageReport](t, c, "GET", "/usage", nil); own.Total.Calls != calls || own.People != nil {
			t.Errorf("one's own usage is %+v, want %d calls", own.Total, calls)
		}
	}
	for _, query := range []string{"from=yesterday", "from=2020-01-01", "from=2020-01-02&to=2020-01-01", "payer=me"} {
		wantRefusal(t, call(t, operator, "GET", "/admin/usage?"+query, nil), wire.CodeInvalid)
	}
}

func TestAUsedUpQuotaRefusesEverySendAndNobodyElse(t *testing.T) {
	t.Parallel()
	node, user, conversation := talk(t, hundredTokens, allowLoopback)
	operator, other := administer(node), node.AddUser("Other")
	servertest.Must[wire.QuotaSetting](t, operator, "PUT", "/admin/quotas", args{"tokens": 100, "period": "day"})
	ask(t, user.Client, conversation, "hi")

	clients := []*client.Client{user.Client, node.Peer().Client(user.Token)}
	refusals := atOnce(2, func(i int) error {
		_, err := clients[i].Ask(t.Context(), client.Message(conversation, "again"))
		return err
	})
	if len(refusals) != 2 {
		t.Fatalf("refused %v, want both", refusals)
	}
	for _, err := range refusals {
		wantTooMany(t, err, wire.CodeQuotaExceeded, "100 tokens a day", time.Now().UTC().AddDate(0, 0, 1).Format(time.DateOnly)+" 00:00:00 UTC")
	}
	ask(t, other.Client, servertest.NewConversation(t, other.Client), "hi")

	setQuotas(t, operator, user, args{"tokens": 0, "spend": 1})
	_, err := user.Ask(t.Context(), client.Message(conversation, "again"))
	wantRefusal(t, err, wire.CodeModelUnpriced)

	// A person's own key is their own business.
	setQuotas(t, operator, user, args{})
	servertest.Must[wire.ModelProfile](t, node.Enrol(user.EnrollURL).Client, "POST", "/model-profiles",
		args{"provider": "openai", "model": "mine", "baseUrl": servertest.ModelServer(t, hundredTokens)})
	ask(t, user.Client, conversation, "hi")
	if has := servertest.Must[wire.Allowance](t, user.Client, "GET", "/quotas", nil); has.Used.Tokens() != 100 || has.Limits.Tokens != 100 || has.StorageBytes == 0 {
		t.Errorf("the allowance is %+v", has)
	}
}

func TestATurnThatRunsOutMidwayNamesTheResetTime(t *testing.T) {
	t.Parallel()
	var asked atomic.Int32
	node, user, conversation := talk(t, func(scripted.Request) scripted.Reply {
		return scripted.Reply{scripted.Call("search_manual", args{"query": words(int(asked.Add(1)))}), scripted.Usage(60, 40)}
	})
	operator := administer(node)
	servertest.Must[wire.SharedModel](t, operator, "PUT", "/admin/models/operator/prices", args{"inputPrice": 10_000, "outputPrice": 10_000})
	setQuotas(t, operator, user, args{"spend": 2})

	reply := ask(t, user.Client, conversation, "go on")
	card := (&actor{t: t, user: user, person: user.Client, conversation: conversation}).cards(wire.BlockSystemCard)[0]
	if card.Subject != wire.SubjectQuota || reply.Status != wire.TaskFailed || asked.Load() != 2 {
		t.Errorf("after %d calls the turn is %s with %+v", asked.Load(), reply.Status, card)
	}
	wantText(t, card.Detail, "$2.00 a month", "-01 00:00:00 UTC")
}

func TestRunsAtOnceAreCountedAcrossNodes(t *testing.T) {
	t.Parallel()
	release := make(chan struct{})
	node, user, busy := talk(t, hundredWords(release, new(atomic.Int32)))
	setQuotas(t, administer(node), user, args{"concurrentRuns": 3})
	clients := []*client.Client{user.Client, node.Peer().Client(user.Token)}
	first := read(t, user.AskStream(t.Context(), client.Message(busy, "count")))

	var conversations []string
	for range 12 {
		conversations = append(conversations, servertest.NewConversation(t, user.Client))
	}
	refusals := atOnce(len(conversations), func(i int) (err error) {
		for _, err = range clients[i%2].AskStream(t.Context(), client.Message(conversations[i], "count")) {
			break
		}
		return err
	})
	if len(refusals) != 10 {
		t.Fatalf("%d of 12 were refused, want 10: %v", len(refusals), refusals)
	}
	wantTooMany(t, refusals[0], wire.CodeQuotaExceeded, "runs at once (3)")
	queued := read(t, user.AskStream(t.Context(), client.Message(busy, "and then")))
	close(release)
	first.finish()
	queued.finish()
	ask(t, user.Client, busy, "once more")
}

func TestStorageIsBounded(t *testing.T) {
	t.Parallel()
	node, user, conversation := talk(t, hundredTokens)
	setQuotas(t, administer(node), user, args{"storageMiB": 1})
	long := strings.Repeat("語", 200_000)
	ask(t, user.Client, conversation, long)
	_, err := user.Ask(t.Context(), client.Message(servertest.NewConversation(t, user.Client), long))
	wantTooMany(t, err, wire.CodeQuotaExceeded, "1 MiB", "delete conversations")
	ask(t, user.Client, conversation, "a short one fits")
}

func TestTheRequestRateIsOnePersonsOnAllNodes(t *testing.T) {
	t.Parallel()
	node := servertest.Start(t, withRedis(bustest.Start(t)))
	operator, user := administer(node), node.AddUser("Loud")
	browser := node.Enrol(user.EnrollURL)
	setQuotas(t, operator, user, args{"requestsPerMinute": 1, "requestBurst": 6})
	clients := []*client.Client{user.Client, node.Peer().Client(user.Token)}
	refusals := atOnce(10, func(i int) error { return call(t, clients[i%2], "GET", "/account", nil) })
	if len(refusals) != 4 {
		t.Fatalf("%d of 10 were refused, want 4: %v", len(refusals), refusals)
	}
	wantTooMany(t, refusals[0], wire.CodeRateLimited, "resets at", "UTC")
	servertest.Must[wire.Account](t, operator, "GET", "/account", nil)

	// Without the header, a page that is opened by IP address redirects to the public URL.
	page, err := browser.Send(t.Context(), client.Request{Method: http.MethodGet, Path: "/app", Header: http.Header{"X-Forwarded-For": {"127.0.0.1"}}})
	if err != nil {
		t.Fatal(err)
	}
	defer page.Body.Close()
	if page.StatusCode != http.StatusTooManyRequests || page.Header.Get("Retry-After") == "" {
		t.Errorf("a page answered %s with %v", page.Status, page.Header)
	}
}
