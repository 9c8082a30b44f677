package inbox_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/netip"
	"strings"
	"testing"
	"time"

	"clark/db/dbtest"
	"clark/server"
	"clark/server/client"
	"clark/server/servertest"
	"clark/server/wire"
)

func allowLoopback(config *server.Config) {
	config.AllowPrivate = []netip.Prefix{netip.MustParsePrefix("127.0.0.0/8")}
}

func (p person) subscribe(language string) *servertest.PushService {
	p.t.Helper()
	service := servertest.NewPushService(p.t)
	_, err := client.Call[wire.PushStatus](p.t.Context(), p.Client, client.Request{
		Method: "PUT", Path: "/push/subscription", Header: http.Header{"Accept-Language": {language}}, Body: service.Subscription,
	})
	if err != nil {
		p.t.Fatal(err)
	}
	return service
}

func (p person) push(method, path string) wire.PushStatus {
	p.t.Helper()
	return servertest.Must[wire.PushStatus](p.t, p.Client, method, path, nil)
}

// wantNoMore lets the outbox empty, and shows by a test push that nothing came before it.
func (p person) wantNoMore(service *servertest.PushService) {
	p.t.Helper()
	conn := dbtest.Superuser(p.t, p.node.Config.DatabaseURL)
	p.until("an empty outbox", func() (empty bool) {
		return conn.QueryRow(p.t.Context(), `WITH hurried AS (UPDATE pushes SET due_at = now() WHERE attempts = 0 AND due_at > now())
			SELECT count(*) = 0 FROM pushes`).Scan(&empty) == nil && empty
	})
	p.push("POST", "/push/test")
	if got := service.Next(); got.ItemID != "" {
		p.t.Errorf("%s was pushed", got.Plain)
	}
}

func TestEachItemIsPushedOnceAcrossNodesWithoutItsText(t *testing.T) {
	t.Parallel()
	p := start(t, allowLoopback)
	p.node.Peer()
	p.node.Peer()
	service, waiting := p.subscribe("pt"), map[string]bool{}
	for range 6 {
		waiting[p.question("May I rm -rf build?").QuestionID] = true
	}
	key := p.push("GET", "/push").PublicKey
	for range 6 {
		got := service.Next()
		if !waiting[got.ItemID] || got.Title != "O Clark tem uma pergunta" || got.Path != "/app/inbox/"+got.ItemID || strings.Contains(got.Plain, "rm -rf") {
			t.Errorf("got %s", got.Plain)
		}
		if authorization := got.Header.Get("Authorization"); !strings.HasPrefix(authorization, "vapid t=") || !strings.HasSuffix(authorization, "k="+key) {
			t.Errorf("signed as %s, want the key %s", authorization, key)
		}
		delete(waiting, got.ItemID)
	}
	p.wantNoMore(service)
}

func TestWhatIsNotWantedIsNotPushed(t *testing.T) {
	t.Parallel()
	p := start(t, allowLoopback)
	service := p.subscribe("en")
	// Nothing falls due until wantNoMore says so.
	p.sql(`CREATE FUNCTION hold() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN NEW.due_at = now() + interval ''1 hour''; RETURN NEW; END';
		CREATE TRIGGER hold BEFORE INSERT ON pushes FOR EACH ROW EXECUTE FUNCTION hold()`)

	answered := p.question("Answered?")
	p.want("", "POST", "/conversations/"+answered.ConversationID+"/questions/"+answered.QuestionID+"/answer", `{"text":"yes"}`)
	p.want("", "POST", "/push/skip", `{"itemId":"`+p.question("Shown by a tab?").QuestionID+`"}`)
	p.wantNoMore(service)

	p.want("", "PUT", "/preferences/experience.timeZone", `{"value":"Asia/Tokyo"}`)
	inTokyo := func(d time.Duration) string { return time.Now().UTC().Add(9*time.Hour + d).Format("15:04") }
	for _, settings := range []string{
		`{"os":false}`,
		`{"groups":{"waitingApprovals":false}}`,
		fmt.Sprintf(`{"quietHours":{"enabled":true,"start":%q,"end":%q}}`, inTokyo(-time.Hour), inTokyo(time.Hour)),
	} {
		p.want("", "PUT", "/preferences/inbox.notifications", `{"value":`+settings+`}`)
		p.question("Unwanted?")
		p.wantNoMore(service)
	}
	for _, bad := range []string{`{"start":"7:00"}`, `{"end":"24:00"}`, `{"enabled":true,"start":"07:00"}`} {
		p.want(wire.CodePreferenceInvalid, "PUT", "/preferences/inbox.notifications", `{"value":{"quietHours":`+bad+`}}`)
	}
	for _, bad := range []string{`""`, `"Local"`, `"Mars/Olympus"`, "7"} {
		p.want(wire.CodePreferenceInvalid, "PUT", "/preferences/experience.timeZone", `{"value":`+bad+`}`)
	}
}

func TestAFailedPushIsExplainedAndTriedAgain(t *testing.T) {
	t.Parallel()
	p := start(t, allowLoopback)
	p.want(wire.CodeNotSubscribed, "POST", "/push/test", "")
	service := p.subscribe("en")
	service.Status.Store(http.StatusServiceUnavailable)
	question := p.question("Again?")
	p.until("a failure", func() bool { return p.push("GET", "/push").Failure == wire.PushUnreachable })
	service.Status.Store(0)
	p.sql(`UPDATE pushes SET due_at = now()`)
	if got := service.Next(); got.ItemID != question.QuestionID {
		t.Errorf("got %s", got.Plain)
	}
	p.until("the failure cleared", func() bool { return p.push("GET", "/push").Failure == "" })
	for status, want := range map[int32]string{http.StatusForbidden: wire.PushRefused, http.StatusGone: wire.PushGone} {
		if service.Status.Store(status); p.push("POST", "/push/test").Failure != want {
			t.Errorf("%d is not reported as %s", status, want)
		}
	}

	p.want("", "POST", "/auth/sign-out", "")
	var left int
	if err := dbtest.Superuser(t, p.node.Config.DatabaseURL).QueryRow(t.Context(), "SELECT count(*) FROM push_subscriptions").Scan(&left); err != nil || left != 0 {
		t.Errorf("%d subscriptions outlast their sign-in: %v", left, err)
	}
}

func TestBadSubscriptionsAreRefused(t *testing.T) {
	t.Parallel()
	p, good := start(t), servertest.NewPushService(t).Subscription
	for _, c := range []struct {
		subscription wire.PushSubscription
		naming       string
	}{
		{good, "private"},
		{wire.PushSubscription{Endpoint: "http://push.invalid/a", Keys: good.Keys}, "https"},
		{wire.PushSubscription{Endpoint: "https://", Keys: good.Keys}, "https"},
		{wire.PushSubscription{Endpoint: good.Endpoint, Keys: wire.PushKeys{P256DH: good.Keys.Auth, Auth: good.Keys.Auth}}, "p256dh"},
		{wire.PushSubscription{Endpoint: good.Endpoint, Keys: wire.PushKeys{P256DH: good.Keys.P256DH}}, "auth"},
	} {
		_, err := client.Call[json.RawMessage](t.Context(), p.Client, client.Request{Method: "PUT", Path: "/push/subscription", Body: c.subscription})
		if wire.CodeOf(err) != wire.CodeInvalid || !strings.Contains(err.Error(), c.naming) {
			t.Errorf("%+v = %v, want %q named", c.subscription, err, c.naming)
		}
	}
}

func TestAnApprovalAndItsExpiryArePushedWithoutTheCommand(t *testing.T) {
	t.Parallel()
	p := start(t, allowLoopback)
	service := p.subscribe("en")
	card, _ := p.say(`run_command {"command":"rm -rf build"}`).Waiting()
	asked := service.Next()
	p.sql(`UPDATE approvals SET expires_at = now(); UPDATE runs SET wake_at = now() WHERE status = 'parked'`)
	expired := service.Next()
	if asked.ItemID != card.ApprovalID || asked.Title != "Clark needs your approval" || expired.Title != "Approval expired" || strings.Contains(asked.Plain+expired.Plain, "rm -rf") {
		t.Errorf("got %s and %s", asked.Plain, expired.Plain)
	}
	p.wantBadge(0, 1)
}
