package server_test

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"clark/db/dbtest"
	"clark/loadtest/scripted"
	"clark/server/client"
	"clark/server/runner"
	"clark/server/servertest"
	"clark/server/wire"
)

const patience = 60 // Seconds that a request waits for its job.

// principal is a person with a machine, whose agents are shell scripts that they have allowed.
type principal struct {
	*actor
	machine servertest.Machine
	root    string
}

func newPrincipal(t *testing.T, node *servertest.Node) principal {
	t.Helper()
	a := &actor{t: t, node: node, user: node.AddUser(t.Name())}
	a.browser = node.Enrol(a.user.EnrollURL)
	a.person = a.browser.Client
	a.conversation = servertest.NewConversation(t, a.person)
	machine := node.ConnectMachine(a.person)
	p := principal{a, machine, machine.Root}
	servertest.Must[wire.Grant](t, a.person, "POST", "/grants", wire.GrantTerms{Kind: wire.GrantEditFolder, Pattern: p.root})
	return p
}

func (p principal) write(name, content string) string {
	p.t.Helper()
	path := filepath.Join(p.root, name)
	if err := os.WriteFile(path, []byte(content), 0o700); err != nil {
		p.t.Fatal(err)
	}
	return path
}

func (p principal) read(name string) string {
	content, _ := os.ReadFile(filepath.Join(p.root, name))
	return string(content)
}

func (p principal) agent(name, parser, script string) {
	p.t.Helper()
	path := p.write("."+name+".sh", script)
	servertest.Must[wire.ListedAdapter](p.t, p.person, "POST", "/adapters", wire.Adapter{Name: name, Command: "sh", Args: []string{path}, Parser: parser})
	servertest.Must[wire.Grant](p.t, p.person, "POST", "/grants", wire.GrantTerms{Kind: wire.GrantCommand, Pattern: "sh " + path})
}

// is returns a job that must have a status, and the texts in its output or error.
func (p principal) is(status wire.TaskStatus, wants ...string) func(wire.Job, error) wire.Job {
	return func(job wire.Job, err error) wire.Job {
		p.t.Helper()
		if err != nil || job.Status != status {
			p.t.Fatalf("want %s, got %s, %v: %s", status, job.Status, err, job.Text())
		}
		wantText(p.t, job.Text(), wants...)
		return job
	}
}

func (p principal) clink(request wire.Clink) (wire.Job, error) {
	return p.person.Clink(p.t.Context(), request, patience)
}

func (p principal) answer(job wire.Job, decision string) (wire.Job, error) {
	p.t.Helper()
	card := job.Waiting[0].Card
	servertest.Must[wire.Decided](p.t, p.person, "POST", decidePath(card), wire.Verdict{Decision: decision, Digest: card.OperationDigest})
	return p.person.Job(p.t.Context(), job.TaskID, patience)
}

func (p principal) log(in wire.ReadLog) (page wire.LogPage, text string) {
	p.t.Helper()
	page, err := p.person.Log(p.t.Context(), in)
	if err != nil {
		p.t.Fatal(err)
	}
	for _, event := range page.Events {
		text += event.Kind + ": " + event.Text + "\n"
	}
	return page, text
}

func logOf(job wire.Job) wire.ReadLog { return wire.ReadLog{TaskRef: wire.TaskRef{TaskID: job.TaskID}} }

func (p principal) workflow(source string) (wire.Job, error) {
	p.t.Helper()
	saved := servertest.Must[wire.Workflow](p.t, p.person, "POST", "/workflows", wire.WorkflowForm{YAML: strings.ReplaceAll(source, "ROOT", p.root)})
	return p.runWorkflow(saved.Name, nil)
}

func (p principal) runWorkflow(name string, inputs args) (wire.Job, error) {
	encoded, _ := json.Marshal(inputs)
	return p.person.RunWorkflow(p.t.Context(), wire.WorkflowCall{Name: name, WorkflowInputs: wire.WorkflowInputs{Inputs: encoded}}, patience)
}

func outputOf[T any](job wire.Job) (output T) {
	_ = json.Unmarshal(job.Output, &output)
	return output
}

// triaging is following, and also answers the triage workflow: first wrongly, and when told so, rightly.
func triaging(r scripted.Request) scripted.Reply {
	switch text := r.LastText(); {
	case strings.Contains(text, "An earlier answer was refused"):
		return scripted.Reply{scripted.Text("Here:\n```json\n" + `{"kind":"bug","severity":"low","title":"It sinks","missing":[],"search_terms":["sink"]}` + "\n```")}
	case strings.Contains(text, "Classify the report"):
		return scripted.Reply{scripted.Text(`{"kind":"gripe"}`)}
	}
	return following(r)
}

func TestHandingWorkOn(t *testing.T) {
	t.Parallel()
	node := servertest.Start(t, servertest.WithModel(t, triaging))
	for name, test := range map[string]func(principal){
		"a call is approved, continued and limited":    callsAndContinuations,
		"a failure is a failure":                       failingCalls,
		"progress is live, and a stop ends the group":  stoppedCalls,
		"agents only advise on a bundle":               curatedBundles,
		"Clark has the same tools":                     clarksOwnTools,
		"a resumed workflow repeats no finished stage": resumedWorkflows,
		"a workflow waits for the person":              waitingWorkflows,
		"a lost call is never replayed":                lostCalls,
		"the built-in workflows run":                   builtInWorkflows,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(newPrincipal(t, node))
		})
	}
}

func callsAndContinuations(p principal) {
	t, ctx := p.t, p.t.Context()
	servertest.Must[wire.Secret](t, p.person, "PUT", "/secrets/KEY", args{"value": "swordfish"})
	servertest.Must[wire.ListedAdapter](t, p.person, "POST", "/adapters", wire.Adapter{
		Name: "echo", Command: "sh", Args: []string{"-c", "cat; printenv KEY WHO; pwd"}, Secrets: []string{"KEY"}, Env: map[string]string{"WHO": "me"}, WorkingDir: "/workspace",
	})
	if listed := servertest.Must[wire.Adapters](t, p.user.Client, "GET", "/adapters", nil).Adapters; len(listed) != 6 || listed[0].Definition != nil {
		t.Errorf("a token is shown %+v", listed)
	}
	const sly = "it's $(touch x) `y`\n"
	asked := p.is(wire.TaskParked, wire.InboxItemPath)(p.user.Clink(ctx, wire.Clink{Prompt: sly}, patience))
	if card := asked.Waiting[0].Card; card.Operation.Prompt != sly || card.EffectCategory != wire.CategoryExternalWrite || len(asked.Lanes) > 0 {
		t.Errorf("the card is %+v", card)
	}
	first := outputOf[wire.ClinkResult](p.is(wire.TaskDone, sly+"[secret KEY]\nme\n/workspace")(p.answer(asked, wire.ApprovalGranted)))
	if first.Status != wire.ClinkContinues || first.ContinuationOffer.RemainingTurns != 49 || *first.Metadata.ReturnCode != 0 || first.Metadata.CLIName != "echo" {
		t.Errorf("got %+v", first)
	}
	p.is(wire.TaskStopped, "denied")(p.answer(p.is(wire.TaskParked)(p.clink(wire.Clink{Prompt: "no"})), wire.ApprovalDenied))
	if list, _ := p.person.Conversations(ctx, wire.Page{}); len(list.Conversations) != 1 {
		t.Errorf("jobs left conversations in the list: %+v", list)
	}

	p.agent("cat", "", "cat")
	file := p.write("a.txt", "not sent")
	next := wire.Clink{Prompt: "And then?", CLIName: "cat", Role: "planner", Cwd: p.root, AbsoluteFilePaths: []string{file}, ContinuationID: first.ContinuationOffer.ContinuationID}
	p.is(wire.TaskDone, "You plan", sly, `<answer by="echo">`, "And then?", file+`" (8 bytes`)(p.clink(next))
	if _, err := dbtest.Superuser(t, p.node.Config.DatabaseURL).Exec(ctx, "UPDATE delegated_turns SET created_at = now() - interval '181 minutes' WHERE user_id = $1", p.user.UserID); err != nil {
		t.Fatal(err)
	}
	p.is(wire.TaskFailed, "over 3 hours ago")(p.clink(next))

	long := strings.Repeat("é", 150_000) + "<SUMMARY>Short.</SUMMARY>"
	summed := p.is(wire.TaskDone)(p.clink(wire.Clink{Prompt: long, CLIName: "cat"}))
	if whole, err := p.person.JobArtifact(ctx, summed.TaskID, "main/answer.md"); summed.Text() != "Short." || whole.Content != long {
		t.Errorf("got %.100s and %d bytes: %v", summed.Text(), whole.Bytes, err)
	}
}

func failingCalls(p principal) {
	p.agent("sorry", wire.ParserClaude, `echo '{"type":"result","is_error":true,"result":"Not logged in"}'`)
	p.agent("crash", "", "echo partial; echo boom >&2; exit 3")
	p.agent("mute", wire.ParserCodex, "echo Usage")
	p.agent("silent", "", "echo; echo 'quota used up' >&2")
	p.agent("absent", "", "exec no-such-agent")
	p.agent("slow", "", "sleep 60")
	var failed wire.Job
	for want, request := range map[string]wire.Clink{
		"sorry failed: Not logged in": {CLIName: "sorry"}, "exited with code 3: boom": {CLIName: "crash"}, "without the result": {CLIName: "mute"},
		"silent gave an empty answer: quota used up": {CLIName: "silent"},
		"is not installed on laptop":                 {CLIName: "absent"}, "its timeout of 1s": {CLIName: "slow", TimeoutSeconds: 1},
		"cli_name is needed": {}, "The adapters: absent, agy, claude, codex, crash": {CLIName: "other"}, "Its roles: codereviewer": {CLIName: "crash", Role: "other"},
		"does not exist": {CLIName: "crash", Images: []string{p.root + "/gone.png"}}, "is outside": {CLIName: "crash", AbsoluteFilePaths: []string{"/etc/passwd"}},
	} {
		request.Prompt = "hi"
		failed = p.is(wire.TaskFailed, want)(p.clink(request))
	}
	again := servertest.Must[wire.Task](p.t, p.person, "POST", "/tasks/"+failed.TaskID+"/retry", nil)
	if job, _ := p.person.Job(p.t.Context(), again.TaskID, 0); again.TaskID == failed.TaskID || string(job.Input) != string(failed.Input) {
		p.t.Errorf("the retry is %+v", job)
	}
	chatter := p.node.Client(newToken(p.t, p.browser, wire.ScopeChat).Secret)
	if _, err := client.Call[wire.Task](p.t.Context(), chatter, client.Request{Method: "POST", Path: "/tasks/" + failed.TaskID + "/retry"}); wire.CodeOf(err) != wire.CodeScopeMissing {
		p.t.Errorf("a retry by a token that cannot act: %v", err)
	}
}

func stoppedCalls(p principal) {
	t := p.t
	p.agent("busy", wire.ParserCodex, `sleep 60 & echo $! > child
		for i in $(seq 600); do echo '{"type":"item.started","item":{"type":"command_execution","command":"ls"}}'; done
		echo '{"type":"item.completed","item":{"type":"agent_message","text":"I found ghp_a1b2c3d4e5f6g7h8i9j0a1b2c3d4e5f6g7h8"}}'; wait`)
	job := p.is(wire.TaskRunning)(p.person.Clink(t.Context(), wire.Clink{Prompt: "Work."}, 0))
	in := logOf(job)
	in.View, in.Wait = wire.ViewConversation, patience
	prompt, said := p.log(in)
	if in.After = prompt.Next; len(prompt.Events) == 1 {
		_, more := p.log(in)
		said += more
	}
	if said != "prompt: Work.\nmessage: I found [redacted]\n" {
		t.Errorf("the conversation so far: %s", said)
	}
	servertest.Must[wire.Stopped](t, p.person, "POST", "/tasks/"+job.TaskID+"/cancel", nil)
	p.is(wire.TaskStopped)(p.person.Job(t.Context(), job.TaskID, patience))
	child, _ := strconv.Atoi(strings.TrimSpace(p.read("child")))
	if state, _ := os.ReadFile(fmt.Sprintf("/proc/%d/stat", child)); syscall.Kill(child, 0) == nil && !strings.Contains(string(state), ") Z ") {
		t.Errorf("its child %d lives on: %s", child, state)
	}

	in = logOf(job)
	page, _ := p.log(in)
	in.After, in.Lane = page.Next, "main"
	if rest, text := p.log(in); len(page.Events) != 500 || !page.More || len(rest.Events) != 104 || rest.More || !strings.HasSuffix(text, "It was stopped.\n") {
		t.Errorf("pages of %d and %d events", len(page.Events), len(rest.Events))
	}
}

func curatedBundles(p principal) {
	t, ctx := p.t, p.t.Context()
	p.write("a.txt", "anchor one")
	p.write("b.txt", "anchor two")
	p.write("c.txt", "other")
	p.agent("picks", "", `echo '{"files": ["b.txt", "c.txt", "/etc/passwd"]}'`)
	p.agent("scores", "", `echo '{"score": 8}'`)
	p.agent("rambles", "", `echo RAW REPLY`)
	p.agent("reads", "", `grep -o '/[^"]*bundle.md' | xargs cat`)
	build := func(curator string, minScore float64, policy string) (wire.Job, error) {
		return p.person.Bundle(ctx, wire.BundleRequest{
			BundleTerms: wire.BundleTerms{Task: "Look", Roots: []string{p.root}, SearchTerms: []string{"anchor"}},
			Delegate: &wire.BundleDelegate{
				Enabled: true, FailurePolicy: policy, Curator: &wire.BundleCurator{CLIName: curator},
				Finalizer: &wire.BundleFinalizer{BundleCurator: wire.BundleCurator{CLIName: "scores"}, MinScore: minScore},
			},
		}, patience)
	}
	p.is(wire.TaskFailed, "No bundle was written", "under the min_score of 8.5")(build("picks", 8.5, wire.FailureFail))
	if _, err := os.Stat(filepath.Join(p.root, ".clark")); err == nil {
		t.Error("the policy fail published something")
	}
	p.is(wire.TaskDone, `"status":"partial","files":2`, "the curator gave no advice")(build("rambles", 0, ""))
	var kept int
	err := dbtest.Superuser(t, p.node.Config.DatabaseURL).QueryRow(ctx,
		"SELECT (SELECT count(*) FROM effects WHERE effects::text LIKE $1) + (SELECT count(*) FROM log_events WHERE text LIKE $1) + (SELECT count(*) FROM delegated_turns WHERE answer LIKE $1)", "%RAW REPLY%").Scan(&kept)
	if err != nil || kept > 0 {
		t.Errorf("a raw reply is in %d rows: %v", kept, err)
	}
	curated := p.is(wire.TaskDone, `"status":"complete","files":1`, `"applied":true,"score":8,"ignored_paths":2`)(build("picks", 8, ""))

	refinement := wire.BundleRequest{Refine: outputOf[wire.BundleReceipt](curated).BundleID, BundleTerms: wire.BundleTerms{FocusPaths: []string{"c.txt"}, ExcludeGlobs: []string{"a.*"}}}
	refined := p.is(wire.TaskDone, `"files":2`)(p.person.Bundle(ctx, refinement, patience))
	manifest, _ := p.person.JobArtifact(ctx, refined.TaskID, "main/manifest.json")
	wantText(t, manifest.Content, `"refines": "`+refinement.Refine, `"task": "Look"`)
	handoff := outputOf[wire.BundleReceipt](refined).RecommendedClink
	p.is(wire.TaskDone, "## c.txt", "anchor two")(p.clink(wire.Clink{Prompt: "Read.", CLIName: "reads", AbsoluteFilePaths: handoff.AbsoluteFilePaths}))

	if _, err := p.person.Bundle(ctx, wire.BundleRequest{BundleTerms: wire.BundleTerms{Task: "t", SearchTerms: []string{" "}, IncludeGlobs: []string{"*"}}}, 0); !strings.Contains(fmt.Sprint(err), "needs an anchor") {
		t.Errorf("without an anchor: %v", err)
	}
}

func clarksOwnTools(p principal) {
	t := p.t
	p.agent("shout", "", "tr a-z A-Z")
	wantText(t, p.result(toolCall{"clink", args{"prompt": "hello"}}), "HELLO", "continuation_id thread_")
	wantText(t, p.result(toolCall{"run_command", args{"command": "echo hay > a.txt"}}, toolCall{"context_builder", args{"task": "t", "focus_paths": []string{"a.txt"}}}), "/workspace/.clark/context/ctx_")
	made := func(c *client.Client, query string) wire.TaskArtifactsPage {
		return servertest.Must[wire.TaskArtifactsPage](t, c, "GET", "/task-artifacts"+query, nil)
	}
	if bundled := made(p.user.Client, "?q=BUNDLE").Tasks; len(bundled) != 1 || len(bundled[0].Artifacts) != 2 || bundled[0].Artifacts[0].Bytes == 0 {
		t.Errorf("a turn's bundle is listed as %+v", bundled)
	}
	wantText(t, p.result(toolCall{"list_adapters", args{}}), `"name":"shout"`)
	wantText(t, p.result(toolCall{"list_workflows", args{}}), `"name":"triage"`)
	wantText(t, p.result(toolCall{"run_workflow", args{"name": "triage"}}), "the input report is required")
	p.do(toolCall{"run_workflow", args{"name": "triage", "inputs": args{"report": "It sinks"}}})
	started := p.cards(wire.BlockTask)[0].TaskID
	p.is(wire.TaskDone, "context: skipped")(p.person.Job(t.Context(), started, patience))
	wantText(t, p.cards(wire.BlockTask)[1].Detail, `"severity": "low"`)
	wantText(t, p.result(toolCall{"read_job", args{"taskId": started}}), "classify: done")
	wantText(t, p.result(toolCall{"resume_workflow", args{"taskId": started}}), "only a workflow's run that failed")

	newest := made(p.person, "?limit=1")
	older := made(p.person, "?limit=1&cursor="+newest.NextCursor)
	if newest.Tasks[0].TaskID != started || !strings.HasSuffix(older.Tasks[0].Artifacts[0].Name, "bundle.md") || older.NextCursor != "" {
		t.Errorf("the pages of artifacts are %+v and %+v", newest, older)
	}
	if none := slices.Concat(made(p.person, "?q=%25").Tasks, made(p.node.AddUser("Other").Client, "").Tasks); len(none) > 0 {
		t.Errorf("a wildcard or another person finds %+v", none)
	}
}

func resumedWorkflows(p principal) {
	t, ctx := p.t, p.t.Context()
	servertest.SaveRoutine(t, p.person, "double", "Doubles a number", "")
	p.agent("flaky", "", "echo flaky >> ran; test -e fixed && cat")
	failed := p.is(wire.TaskFailed, "aside: done", "last: pending", "The stage flaky failed")(p.workflow(`name: w
inputs: { sly: { type: string, default: "a; echo $HOME '" } }
stages:
  - { id: count, command: { run: "echo x >> rounds; wc -l < rounds" }, schema: { type: integer }, loop: { until: stages.count.json == 2, max: 3 } }
  - { id: twice, needs: [count], routine: { name: double, input: { n: "{{ stages.count.json }}" } } }
  - { id: flaky, needs: [twice], retries: 1, delegate: { prompt: "got {{ stages.twice.json }}" } }
  - { id: aside, command: { args: [echo, "{{ inputs.sly }}"] } }
  - { id: last, needs: [flaky, aside], command: { args: [echo, "{{ stages.flaky.text }}", "{{ stages.aside.text }}"] } }`))
	p.write("fixed", "")
	servertest.Must[wire.Removed](t, p.person, "DELETE", "/workflows/w", nil)

	// On another node, and by a token: the run is then a machine's.
	elsewhere := p.node.Peer().Client(p.user.Token)
	resumed := p.is(wire.TaskDone, "got 4 a; echo $HOME '")(elsewhere.ResumeWorkflow(ctx, failed.TaskID, patience))
	var ran []string
	for _, stage := range resumed.Workflow.Stages {
		for _, attempt := range stage.Attempts {
			ran = append(ran, fmt.Sprint(attempt.Lane, attempt.TaskID == resumed.TaskID))
		}
	}
	if got := strings.Join(ran, " "); got != "count.1.1false count.2.1false twice.1.1false flaky.1.1true aside.1.1false last.1.1true" ||
		strings.Count(p.read("ran"), "flaky") != 3 || resumed.Origin != wire.OriginAPI || resumed.Workflow.Resumes != failed.TaskID {
		t.Errorf("got %s, %q, %s", got, p.read("ran"), resumed.Origin)
	}
	if again, err := p.person.ResumeWorkflow(ctx, failed.TaskID, 0); again.TaskID != resumed.TaskID {
		t.Errorf("a second resumption is %s: %v", again.TaskID, err)
	}
	if artifact, err := p.person.JobArtifact(ctx, failed.TaskID, "count.2.1/result.json"); artifact.Content != "2" {
		t.Errorf("got %+v, %v", artifact, err)
	}
}

func waitingWorkflows(p principal) {
	t, ctx := p.t, p.t.Context()
	risky, _ := json.Marshal(plan(command("rm -f x; echo removed")))
	source := `name: w
stages:
  - { id: turn, model: { prompt: ` + string(risky) + ` } }
  - { id: ask, needs: [turn], continue_on_error: true, approval: { message: "Heard {{ stages.turn.text }}" } }
  - { id: brief, needs: [ask], if: stages.ask.status == "failed", timeout: 1s, approval: { message: Quick } }
  - { id: slow, needs: [ask], timeout: 1s, command: { run: "echo begun; sleep 60" } }`
	job := p.is(wire.TaskParked, "turn: waiting")(p.workflow(source))
	for job, _ = p.answer(job, wire.ApprovalGranted); job.Workflow.Stages[1].Status != wire.StageWaiting; {
		job = p.is(wire.TaskParked)(p.person.Job(ctx, job.TaskID, patience))
	}
	wantText(t, job.Waiting[0].Card.Operation.Prompt, "Heard removed")
	for job, _ = p.answer(job, wire.ApprovalDenied); job.Pending(); {
		job, _ = p.person.Job(ctx, job.TaskID, patience)
	}
	wantText(t, job.Text(), "ask: failed", "The stage brief failed: nobody approved it within its timeout of 1s", "The stage slow failed: it did not finish within its timeout of 1s\nbegun")

	stopped := p.is(wire.TaskParked)(p.runWorkflow("w", nil))
	servertest.Must[wire.Stopped](t, p.person, "POST", "/tasks/"+stopped.TaskID+"/cancel", nil)
	p.is(wire.TaskStopped, "turn: stopped")(p.person.Job(ctx, stopped.TaskID, patience))
	for child := stopped.Waiting[0].TaskID; !servertest.Must[wire.Task](t, p.person, "GET", "/tasks/"+child, nil).Status.Ended(); {
		p.follow(child)
	}

	// A token's words are no stronger for being run by the person.
	if _, err := p.user.SaveWorkflow(ctx, wire.WorkflowForm{YAML: source}); wire.CodeOf(err) != wire.CodePersonOnly {
		t.Errorf("a token replaced the person's workflow: %v", err)
	}
	servertest.Must[wire.Workflow](t, p.user.Client, "POST", "/workflows", wire.WorkflowForm{YAML: "name: theirs\nstages: [{id: s, command: {run: pwd, cwd: " + p.root + "}}]"})
	if theirs := p.is(wire.TaskParked)(p.runWorkflow("theirs", nil)); theirs.Waiting[0].Card.Reason != "machine" {
		t.Errorf("got %+v", theirs.Waiting)
	}
}

func lostCalls(p principal) {
	t, ctx := p.t, p.t.Context()
	p.agent("busy", "", "echo x >> ran; echo begun; sleep 60")
	servertest.Must[wire.Workflow](t, p.person, "POST", "/workflows", wire.WorkflowForm{YAML: "name: w\nstages: [{id: s, retries: 3, delegate: {prompt: Work.}}]"})
	job := p.is(wire.TaskRunning)(p.person.RunWorkflow(ctx, wire.WorkflowCall{Name: "w"}, 0))
	for in, said := logOf(job), ""; !strings.Contains(said, "output: begun"); {
		_, said = p.log(in)
	}
	p.machine.Disconnect()
	p.node.DialRunner(runner.Config{Roots: []string{p.root}}, p.machine.Credential)
	p.is(wire.TaskParked, "s: waiting", "[outcome unknown]")(p.person.Job(ctx, job.TaskID, patience))
	servertest.Must[wire.Stopped](t, p.person, "POST", "/tasks/"+job.TaskID+"/cancel", nil)
	p.is(wire.TaskStopped)(p.person.Job(ctx, job.TaskID, patience))
	if _, err := p.person.ResumeWorkflow(ctx, job.TaskID, 0); wire.CodeOf(err) != wire.CodeNotResumable || p.read("ran") != "x\n" {
		t.Errorf("got %v, and it ran as %q", err, p.read("ran"))
	}
}

func builtInWorkflows(p principal) {
	p.write("ship.txt", "it may sink")
	p.agent("cat", "", "cat")
	p.agent("writer", "", "cat > brief; echo x >> work; echo Wrote it")
	p.agent("critic", "", `if [ $(wc -l < work) = 1 ]; then echo '{"accepted":false,"findings":["too short"]}'; else echo '{"accepted":true,"findings":[]}'; fi`)
	p.is(wire.TaskDone, `"title":"It sinks"`, "bundle.md")(p.runWorkflow("triage", args{"report": "It sinks", "folder": p.root, "investigator": "cat"}))
	p.is(wire.TaskDone, "second: failed", "third: skipped", "merge: done", `status="done">`+"\nYou review code")(
		p.runWorkflow("multi-review", args{"folder": p.root, "first": "cat", "second": "nobody"}))
	p.is(wire.TaskFailed, "merge: failed")(p.runWorkflow("multi-review", args{"folder": p.root, "first": "nobody", "second": "nobody"}))

	planned := p.is(wire.TaskParked, "approve: waiting")(p.runWorkflow("plan-implement-review", args{
		"task": "Float", "folder": p.root, "check": "test -s work", "planner": "cat", "implementer": "writer", "reviewer": "critic",
	}))
	done := p.is(wire.TaskDone, `"check":"done"`, `"summary":"Wrote it"`)(p.answer(planned, wire.ApprovalGranted))
	if wantText(p.t, p.read("brief"), "Plan this change: Float", `["too short"]`); len(done.Workflow.Stages[2].Attempts) != 2 {
		p.t.Errorf("got %+v", done.Workflow.Stages[2])
	}
}

// BenchmarkTheLastPageOfAFullLane has an agent print more events than a lane holds.
func BenchmarkTheLastPageOfAFullLane(b *testing.B) {
	node := servertest.Start(b)
	person := node.Enrol(node.EnrolURL).Client
	servertest.Must[wire.Grant](b, person, "POST", "/grants", wire.GrantTerms{Kind: wire.GrantCommand, Pattern: "awk"})
	servertest.Must[wire.ListedAdapter](b, person, "POST", "/adapters", wire.Adapter{Name: "flood", Command: "awk", Parser: wire.ParserGemini, Args: []string{
		`BEGIN { for (i = 0; i < 110000; i++) print "{\"type\":\"error\",\"message\":\"e\"}"; print "{\"response\":\"done\"}" }`,
	}})
	job, err := person.Clink(b.Context(), wire.Clink{Prompt: "Go."}, patience)
	if err != nil || job.Text() != "done" || job.Lanes[0].Events != 100_000 {
		b.Fatal(job.Text(), job.Lanes, err)
	}
	in := logOf(job)
	in.Lane, in.After = "main", 99_500
	for b.Loop() {
		if page, err := person.Log(b.Context(), in); err != nil || len(page.Events) != 500 || page.More {
			b.Fatal(len(page.Events), err)
		}
	}
	b.ReportMetric(job.UpdatedAt.Sub(job.CreatedAt).Seconds(), "s/call")
}
