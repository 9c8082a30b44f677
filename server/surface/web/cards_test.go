package web_test

import (
	"strings"
	"testing"

	"clark/db/dbtest"
	"clark/loadtest/scripted"
	"clark/server/servertest"
)

// obedient takes a message for a tool's name and arguments, and repeats the result.
func obedient(r scripted.Request) scripted.Reply {
	if results := r.Results(); results != nil {
		return scripted.Reply{scripted.Text("Heard: " + results[0].Text)}
	}
	if name, args, isCall := strings.Cut(r.LastText(), " {"); isCall {
		return scripted.Reply{scripted.Call(name, "{"+args)}
	}
	return scripted.Echo(r)
}

const colours = `"options":[{"id":"r","label":"Red","description":"Warm"},{"id":"g","label":"Green"},{"id":"b","label":"<b>Blue</b>"}]`

func TestQuestionsOfEachType(t *testing.T) {
	t.Parallel()
	node := servertest.Start(t, servertest.WithModel(t, obedient))
	p, _ := signedIn(t, node)
	p.open(node.Origin)
	ask := func(args string) {
		p.seeNo("#stop", "")
		p.say("ask_user_question {" + args + "}")
		p.see(".request[data-open]", "Needs your answer")
		p.seeNo("#stop", "")
	}

	ask(`"prompt":"Your name?"`)
	p.click(".request button", "Answer")
	p.see(".request .problem", "Choose or type")
	p.fill(".request textarea", "Ada")
	p.enter()
	p.see(".answer", "Ada")
	p.see(".prose", "Heard: The answer: Ada")

	ask(`"prompt":"One?",` + colours)
	p.click(".request label", "<b>Blue</b>")
	p.click(".request button", "Answer")
	p.see(".answer", "<b>Blue</b>")

	ask(`"prompt":"Or another?","allowOther":true,` + colours)
	p.click(".request label", "Red")
	p.fill(".request [name=text]", "Teal")
	p.enter()
	p.see(".prose", "The answer: Teal")

	ask(`"prompt":"Several?","questionType":"multi-choice",` + colours)
	p.click(".request label", "Red")
	p.click(".request label", "Green")
	p.click(".request button", "Answer")
	p.see(".prose", "Red (r); Green (g)")

	ask(`"prompt":"Sure?","questionType":"confirm"`)
	p.click(".request button", "No")
	p.see(".prose", "The answer: no")

	ask(`"prompt":"Never mind?"`)
	p.click(".request button", "Dismiss")
	p.see(".request .tag", "Dismissed")
	p.see(".prose", "dismissed without an answer")
	p.seeNo(".activity .tag", "Waiting")
}

// expireQuestions moves a node's open questions, and the runs that wait for them, into the past.
func expireQuestions(t *testing.T, node *servertest.Node) {
	t.Helper()
	_, err := dbtest.Superuser(t, node.Config.DatabaseURL).Exec(t.Context(), `
		UPDATE questions SET expires_at = now() WHERE status = 'waiting';
		UPDATE runs SET wake_at = now() WHERE status = 'parked'`)
	if err != nil {
		t.Fatal(err)
	}
}

func TestATypedAnswerOutlastsRedrawsAndAnExpiredQuestionIsAskedAgain(t *testing.T) {
	t.Parallel()
	node := servertest.Start(t, servertest.WithModel(t, obedient))
	p, _ := signedIn(t, node)
	p.open(node.Origin)
	p.say(`ask_user_question {"prompt":"Which city?"}`)
	p.fill(".request textarea", "Lis")
	p.say("meanwhile")
	p.see(".prose", "You said: meanwhile")
	node.Restart() // A new socket draws every card again.
	p.until(`document.body.dataset.live`)
	p.say("again")
	p.see(".prose", "You said: again")
	p.see(".request textarea", "Lis")

	expireQuestions(t, node)
	p.click(".request button", "Ask again")
	p.see(".request", "It was asked again")
	p.fill(".request textarea", "Lisbon")
	p.enter()
	p.see(".prose", "The answer: Lisbon")
}

func TestATaskCardFollowsItsTask(t *testing.T) {
	t.Parallel()
	node := servertest.Start(t, servertest.WithModel(t, func(r scripted.Request) scripted.Reply {
		if r.LastLine() == "ramble" {
			return scripted.Reply{scripted.Text("Well"), scripted.Truncate()}
		}
		return obedient(r)
	}))
	p, _ := signedIn(t, node)
	p.open(node.Origin)
	p.say(`start_task {"title":"Tidy up","goal":"**all** tidy"}`)
	p.see(".request .prose strong", "all")
	p.see(".request .facts", "It ran no command")
	p.until(`shown(".request .tag", "Done").length === 2 && shown(".request a[href^='/app/runs/task']").length === 2`)

	p.prefer("pt-BR").open(node.Origin)
	p.say(`start_task {"title":"Ramble","goal":"ramble"}`)
	p.see(".request .prose", "A resposta atingiu o limite de saída do modelo. Envie “Continuar” para seguir.")
}
