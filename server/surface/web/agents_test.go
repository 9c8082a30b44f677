package web_test

import (
	"testing"

	"clark/server/servertest"
	"clark/views"
)

const relay = `name: relay
inputs: { dataset: { type: string, description: What to say. }, loud: { type: boolean, default: true } }
stages:
  - { id: write, command: { args: [sh, -c, 'echo "$0" > a.txt; seq 3', "{{ inputs.dataset }}"] } }
  - { id: context, needs: [write], bundle: { task: Look, focus_paths: [a.txt] } }
  - { id: quiet, needs: [write], if: "!inputs.loud", command: { run: "true" } }
  - { id: approve, needs: [context, quiet], approval: { message: "Send {{ inputs.dataset }}?" } }
output: "Sent {{ inputs.dataset }}"`

func TestWorkIsHandedOnFromTheDashboard(t *testing.T) {
	t.Parallel()
	node := servertest.Start(t)
	p, _ := signedIn(t, node)
	write := func(selector, text string) { evaluate[string](p, `shown(%s).at(-1).value = %s`, selector, text) }

	p.open(node.Origin + views.AdaptersPath)
	p.click("summary", "Add an adapter")
	write("#new-adapter .source", `{"name": "echo",}`)
	p.click("#new-adapter button", "Save")
	p.see("#new-adapter .problem", "This is not JSON")
	write("#new-adapter .source", `{"name": "echo", "command": "cat"}`)
	p.click("#new-adapter button", "Save")
	p.see("#adapter-saved-echo", "Saved")

	p.open(node.Origin + views.NewJobPath)
	p.fill("[name=prompt]", "Say <b>hi</b>")
	p.click("#new-call button", "Start")
	p.see(".request pre", "Say <b>hi</b>")
	p.press("Allow once")
	p.see("#output .prose", "Say <b>hi</b>")
	p.click("#log a", "Conversation")
	p.see("#log [aria-current]", "Conversation")
	p.seeNo("#events", "answered in")
	p.click("summary", "Copy as an MCP call")
	p.see("#mcp-call pre", `"prompt": "Say <b>hi</b>"`)
	p.click("#delete-run", "")
	p.click("#confirm button", "Delete")
	p.see("#runs ul:empty", "")

	p.open(node.Origin + views.WorkflowsPath)
	p.click("summary", "Write a workflow")
	write(".source", relay+"\ncolour: red")
	p.press("Check")
	p.see(".problem", "line 9: colour")
	p.until(`((e) => e.value.slice(e.selectionStart, e.selectionEnd))(shown(".source")[0]) === "colour: red"`)
	write(".source", relay)
	p.click("#new-workflow button", "Save")
	p.see("#workflow h1", "relay")
	p.fill("[data-run] textarea", "<i>it</i>")
	p.click("[data-run] button", "Start")
	p.see("#node-approve[data-status=waiting]", "Waits for you")
	p.see(".request pre", "Send <i>it</i>?")
	p.see("#stage-quiet", "Skipped")
	p.click("#cancel-run", "")
	p.see("#node-approve[data-status=stopped]", "")
	p.click("#artifacts a", "bundle.md")
	p.see("#artifacts pre", "<i>it</i>")
	p.click("#resume-run", "")
	p.see(".facts a", "The run that it resumes")
	p.click("#stage-write summary", "")
	p.see("#stage-write pre", "1\n2\n3")
	p.see("#node-approve[data-status=waiting]", "")
	p.auditWithin("#run", "-run")
	p.press("Allow once")
	p.see("#output", "Sent <i>it</i>")

	p.click(`a[href="/app/artifacts"]`, "")
	p.click(".tabs a", "From runs")
	p.see("#run-artifacts li", "manifest.json")
	p.auditWithin("main", "-artifacts")
	p.click("#run-artifacts a.name", "bundle.md")
	p.see("#artifacts pre", "<i>it</i>")
}
