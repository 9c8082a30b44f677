package server_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

	"clark/loadtest/scripted"
	"clark/server/client"
	"clark/server/servertest"
	"clark/server/wire"
)

func TestConversationsPageLastUpdatedFirst(t *testing.T) {
	t.Parallel()
	_, user, oldest := talk(t, scripted.Echo)
	var want []string
	for range 6 {
		want = slices.Insert(want, 0, servertest.NewConversation(t, user.Client))
	}
	ask(t, user.Client, oldest, "hi")
	want = slices.Insert(want, 0, oldest)

	var got []string
	for page := (wire.Page{Limit: 3}); ; {
		list, err := user.Conversations(t.Context(), page)
		if err != nil {
			t.Fatal(err)
		}
		for _, conversation := range list.Conversations {
			got = append(got, conversation.ConversationID)
		}
		if page.Cursor = list.NextCursor; page.Cursor == "" {
			break
		}
	}
	if !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestTimelinePages(t *testing.T) {
	t.Parallel()
	_, user, conversation := talk(t, scripted.Echo)
	for range 3 {
		ask(t, user.Client, conversation, "hi")
	}
	for query, want := range map[string]string{
		"":                       "[1 2 3 4 5 6] false false",
		"?limit=2":               "[1 2] false true",
		"?after=4":               "[5 6] true false",
		"?after=6":               "[] true false",
		"?window=latest&limit=2": "[5 6] true false",
		"?before=5&limit=2":      "[3 4] true true",
		"?before=3":              "[1 2] false true",
	} {
		page := timelineOf(t, user.Client, conversation, query)
		var sequences []int64
		for _, message := range page.Messages {
			sequences = append(sequences, message.Sequence)
		}
		if got := fmt.Sprint(sequences, page.HasOlder, page.HasNewer); got != want || page.Messages == nil {
			t.Errorf("%q: sequences, older, newer = %s, want %s", query, got, want)
		}
	}
}

func TestDeletingTakesAConfirmationAndAnIdleConversation(t *testing.T) {
	t.Parallel()
	release := make(chan struct{})
	node, user, conversation := talk(t, holding(release))
	person, route := node.Enrol(user.EnrollURL).Client, "/conversations/"+conversation+"/delete"
	busy := read(t, user.AskStream(t.Context(), client.Message(conversation, "hold")))
	wantRefusal(t, call(t, person, "POST", route, nil), wire.CodeConversationBusy)
	close(release)
	busy.finish()

	token := servertest.Must[wire.Deletion](t, person, "POST", route, nil).Decision.ConfirmationToken
	permit := servertest.Must[wire.IntentConfirmed](t, person, "POST", "/app-intents/confirm",
		map[string]string{"confirmationToken": token, "decision": "granted"}).Decision.Intent.DeletionPermit
	wantRefusal(t, call(t, person, "POST", route, map[string]string{"deletionPermit": token}), wire.CodeConfirmationInvalid)
	wantRefusal(t, call(t, person, "POST", "/conversations/"+servertest.NewConversation(t, person)+"/delete", map[string]string{"deletionPermit": permit}), wire.CodeConfirmationInvalid)

	if !servertest.Must[wire.Deletion](t, person, "POST", route, map[string]string{"deletionPermit": permit}).Deleted {
		t.Error("not deleted")
	}
	wantRefusal(t, call(t, person, "GET", "/conversations/"+conversation+"/timeline", nil), wire.CodeNotFound)
	wantRefusal(t, call(t, person, "GET", "/tasks/"+busy.taskID, nil), wire.CodeNotFound)
}

func TestBadInputIsRefusedByItsCause(t *testing.T) {
	t.Parallel()
	_, user, conversation := talk(t, scripted.Echo)
	one := "/conversations/" + conversation
	for _, tc := range []struct {
		method, path, body string
		status             int
		code               wire.Code
		naming             string
	}{
		{"POST", one + "/messages", ``, 400, wire.CodeInvalid, "text"},
		{"POST", one + "/messages", `{"text":`, 400, wire.CodeInvalid, "JSON"},
		{"POST", one + "/messages", `[]`, 400, wire.CodeInvalid, "object"},
		{"POST", one + "/messages", `null`, 400, wire.CodeInvalid, "object"},
		{"POST", one + "/messages", `{"text":7}`, 400, wire.CodeInvalid, "text: expected string"},
		{"POST", one + "/messages", `{"text":null}`, 400, wire.CodeInvalid, "text"},
		{"POST", one + "/messages/stream", `{"text":" \n"}`, 400, wire.CodeInvalid, "blank"},
		{"POST", one + "/messages", strings.Repeat("[", 100_000), 400, wire.CodeInvalid, "depth"},
		{"POST", one + "/messages", `{"text":"` + strings.Repeat("é", 200_001) + `"}`, 413, wire.CodeTooLarge, "200000"},
		{"POST", "/conversations", `{"title":"` + strings.Repeat("x", 70_000) + `"}`, 413, wire.CodeTooLarge, "65536"},
		{"POST", one + "/messages", `{"text":"x","attachmentIds":["a"]}`, 400, wire.CodeAttachmentUnavailable, "attachmentIds"},
		{"POST", one + "/stop", `{"source":"dream"}`, 400, wire.CodeInvalid, "source"},
		{"PATCH", one, `{"title":" "}`, 400, wire.CodeInvalid, "title"},
		{"GET", one + "/timeline?after=x", ``, 400, wire.CodeInvalid, "after"},
		{"GET", one + "/timeline?after=-1", ``, 400, wire.CodeInvalid, "after"},
		{"GET", one + "/timeline?limit=501", ``, 400, wire.CodeInvalid, "500"},
		{"GET", one + "/timeline?after=1&before=3", ``, 400, wire.CodeInvalid, "only one"},
		{"GET", "/conversations?cursor=%00", ``, 400, wire.CodeInvalid, "cursor"},
		{"GET", "/conversations/%00/timeline", ``, 400, wire.CodeInvalid, "path"},
		{"GET", "/conversations/'%20OR%201=1/timeline", ``, 404, wire.CodeNotFound, "conversation"},
		{"GET", "/nowhere", ``, 404, wire.CodeNoRoute, "/nowhere"},
		{"DELETE", "/conversations", ``, 405, wire.CodeMethodNotAllowed, "POST"},
		{"POST", "/auth/sign-in/finish", `{"ceremony":"x","credential":{}}`, 400, wire.CodeCeremonyInvalid, "try again"},
	} {
		refusal, _ := errors.AsType[*wire.Error](call(t, user.Client, tc.method, tc.path, json.RawMessage(tc.body)))
		if refusal == nil || refusal.Status != tc.status || refusal.Code != tc.code || !strings.Contains(refusal.Message, tc.naming) || len(refusal.Message) > 300 {
			t.Errorf("%s %s %.40s = %+v, want %d %s naming %q", tc.method, tc.path, tc.body, refusal, tc.status, tc.code, tc.naming)
		}
	}
	wantTranscript(t, timelineOf(t, user.Client, conversation, ""))
}

func TestBodiesAreReadAsPeopleSendThem(t *testing.T) {
	t.Parallel()
	_, user, _ := talk(t, scripted.Echo)
	for body, wantTitle := range map[string]string{
		"":                                   "",
		"\r\n":                               "",
		"\uFEFF{\"title\":\"Saved\"}\r\n":    "Saved",
		`{"title":"Extra","unknown":[true]}`: "Extra",
		`{"title":"` + strings.Repeat("é", 300) + `"}`: strings.Repeat("é", 200),
	} {
		request, _ := http.NewRequestWithContext(t.Context(), http.MethodPost, user.URL+"/conversations", strings.NewReader(body))
		request.Header = http.Header{"Authorization": {"bearer " + user.Token}, "Content-Type": {"application/x-www-form-urlencoded"}}
		response, err := user.HTTP.Do(request)
		if err != nil {
			t.Fatal(err)
		}
		var created wire.Conversation
		if err := errors.Join(json.NewDecoder(response.Body).Decode(&created), response.Body.Close()); err != nil || response.StatusCode != http.StatusCreated || created.Title != wantTitle {
			t.Errorf("%q: %d, title %q, %v", body, response.StatusCode, created.Title, err)
		}
	}
}

func TestAStreamOpensBeforeTheModelSpeaks(t *testing.T) {
	t.Parallel()
	_, user, conversation := talk(t, func(scripted.Request) scripted.Reply { return scripted.Reply{scripted.Wait(nil)} })
	response, err := user.Send(t.Context(), client.Request{
		Method: "POST", Path: "/conversations/" + conversation + "/messages/stream",
		Header: http.Header{"Accept-Encoding": {"gzip"}}, Body: wire.NewMessage{Text: "hi"},
	})
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	for name, want := range map[string]string{"Content-Type": "text/event-stream", "X-Accel-Buffering": "no", "Content-Encoding": ""} {
		if got := response.Header.Get(name); got != want {
			t.Errorf("%s = %q, want %q", name, got, want)
		}
	}
}
