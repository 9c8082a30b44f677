package mcp_test

import (
	"strings"
	"testing"
	"time"

	"clark/loadtest/scripted"
	"clark/server/servertest"
)

func TestAToolAnswersAQuestionAndActsOnANotice(t *testing.T) {
	t.Parallel()
	node := servertest.Start(t, servertest.WithModel(t, func(r scripted.Request) scripted.Reply {
		switch results := r.Results(); {
		case results != nil:
			return scripted.Reply{scripted.Text("Heard: " + results[0].Text)}
		case r.LastText() == "ask":
			return scripted.Reply{scripted.Call("ask_user_question", args{"prompt": "Sure?", "questionType": "confirm"})}
		case r.LastText() == "start":
			return scripted.Reply{scripted.Call("start_task", args{"goal": "tidy"})}
		}
		return scripted.Echo(r)
	}))
	s := connect(t, node.AddUser("a").Token, nil, node)
	want := func(got string, parts ...string) {
		t.Helper()
		for _, part := range parts {
			if !strings.Contains(got, part) {
				t.Errorf("no %q in %s", part, got)
			}
		}
	}

	asked, text := s.call("ask_clark", args{"text": "ask"})
	id := asked["waiting"].(args)["questionId"].(string)
	want(text+asked["resolution"].(string), "Sure?", "answer_question", node.Origin+"/app/inbox/"+id, "task-parked")
	_, text = s.call("read_inbox", nil)
	want(text, "[question "+id+" — waiting] Sure?", asked["conversationId"].(string))
	_, text = s.call("read_conversation", args{"conversationId": asked["conversationId"]})
	want(text, "waits for the user")

	answer := args{"conversationId": asked["conversationId"], "questionId": id}
	_, text = s.try("answer_question", answer)
	want(text, "INVALID_ANSWER: ")
	answer["confirmed"] = false
	_, text = s.call("answer_question", answer)
	want(text, "Heard: The answer: no")
	_, text = s.try("answer_question", answer)
	want(text, "QUESTION_CLOSED: ")

	s.call("ask_clark", args{"text": "start"})
	var notices []any
	for tick := time.Tick(20 * time.Millisecond); len(notices) == 0; <-tick {
		inbox, _ := s.call("read_inbox", nil)
		notices = inbox["notices"].([]any)
	}
	tomorrow := time.Now().Add(24 * time.Hour).Format(time.RFC3339)
	for _, c := range [][3]string{{"update", "", "PERSON_ONLY: "}, {"snooze", "later", "INVALID_SCHEMA: until"}, {"snooze", tomorrow, `"outcome":"done"`}} {
		_, text = s.try("act_on_notice", args{"noticeId": notices[0].(args)["noticeId"], "action": c[0], "until": c[1]})
		want(text, c[2])
	}
}
