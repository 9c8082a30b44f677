package web_test

import (
	"net/http"
	"net/netip"
	"strings"
	"testing"

	"clark/loadtest/scripted"
	"clark/server"
	"clark/server/feature/tracker/github/githubtest"
	"clark/server/servertest"
	"clark/server/wire"
)

func TestAPersonBrowsesTheTrackerAndHandsOverATask(t *testing.T) {
	t.Parallel()
	node := servertest.Start(t, servertest.WithModel(t, func(scripted.Request) scripted.Reply { return scripted.Reply{scripted.Text("I have read it.")} }),
		func(config *server.Config) {
			config.AllowPrivate = []netip.Prefix{netip.MustParsePrefix("127.0.0.0/8")}
		})
	person := node.Enrol(node.AddUser("Planner").EnrollURL)
	p := browserOf(t, node, person)
	p.open(node.Origin + wire.TrackerPath)
	p.see("main", "Connect a tracker")

	tracker := servertest.NewTracker(t, person.Client)
	tracker.Add(servertest.Repository, githubtest.Issue{Title: "Cap the <b>pool</b>", Body: "It **leaks**.\n\n- [ ] No leak", Labels: []string{"status: active", "bug"}, Assignees: []string{"hubot"}})
	tracker.Add(servertest.Repository, githubtest.Issue{Title: "Write the guide"})
	tracker.Add(servertest.Repository, githubtest.Issue{Title: "Old idea", State: "closed", StateReason: "not_planned"})
	tracker.Alter(func(_, reply string) string { // GitHub has no claims, but other providers do.
		const claim = `"claim":{"claimant":{"id":"a","label":"Night shift","kind":"agent"},"execution_id":"e","claimed_at":"2026-01-02T03:04:05Z"},`
		return strings.ReplaceAll(reply, `"stage":"active"`, claim+`"stage":"active"`)
	})
	p.click("main a", "Set it up")
	p.click("#new-profile summary", "Add a profile")
	p.fill("#new-profile [name=name]", "Night owl")
	p.click("#new-profile button", "Add")
	p.see("#profiles", "Night owl")
	p.click("#provider button", "Save")

	p.see("#health", "Connected")
	p.see("#stage-cancelled", "closed as not planned")
	tracker.With(func(s *githubtest.State) { s.Remaining["search"], s.Reset = 0, s.Reset.AddDate(0, 0, -1) })
	p.fill("[name=q]", "pool")
	p.see("#fault", "rate limit")
	p.seeNo("#tasks", "No task matches")
	tracker.With(func(s *githubtest.State) { s.Remaining["search"] = 30 })
	p.click("#refresh-tracker", "Refresh")
	p.seeNo("#fault", "")
	p.choose("[name=view]", "List")
	p.see("#tasks .rows .tag", "Active")
	p.seeNo("#tasks", "Write the guide")

	p.click("#tasks a", "Cap the <b>pool</b>")
	for _, fact := range []string{"Active", "open", "hubot", "Night shift"} {
		p.see("#task-facts dd", fact)
	}
	task := evaluate[string](p, `location.href`)
	p.choose("[name=profile]", "Night owl")
	p.click("#work button", "Work on task")
	p.see("main", "I have read it.")

	p.open(task)
	p.see("#bindings", "Night owl")
	p.click("#change-complete summary", "Complete")
	p.click("#change-complete button", "Complete")
	p.see("main", "Make this change in the tracker?")
	p.click("main button", "Allow once")
	p.see("#output", "closed as completed")

	tracker.Alter(func(call, reply string) string {
		if strings.Contains(call, "tasks_transition") {
			panic(http.ErrAbortHandler)
		}
		return reply
	})
	p.open(task)
	p.click("#change-reopen summary", "Reopen")
	p.click("#change-reopen button", "Reopen")
	p.click("main button", "Allow once")
	p.see("main", "Did this take effect?")
	p.open(node.Origin + wire.TrackerPath)
	p.see("#unknown-writes", "Outcome unknown")
	p.open(task)
	p.click("#unknown-writes a", "Reopen")
	p.see("main", "Did this take effect?")
}
