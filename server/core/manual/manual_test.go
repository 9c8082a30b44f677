package manual_test

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
	"testing"

	"clark/docs"
	"clark/server/core/manual"
)

const origin = "https://clark.example"

func open(t *testing.T) *manual.Manual {
	t.Helper()
	m, err := manual.New(docs.Pages, origin)
	if err != nil {
		t.Fatal(err)
	}
	return m
}

// With no model, Clark quotes only the best passage, so that one must be right.
func TestQuestionsFindTheirPassage(t *testing.T) {
	t.Parallel()
	m := open(t)
	for question, heading := range map[string]string{
		"How do I connect Cursor to you?":                                   "Connect Cursor",
		"How do I use a local model with Ollama?":                           "local model with Ollama",
		"How do I add my Anthropic API key?":                                "Connect a model",
		"I lost my phone, how do I sign in again?":                          "Lost passkey",
		"How do I add a second passkey?":                                    "another passkey",
		"How do I make a token for a script?":                               "Create an API token",
		"How do I let Clark work on files on my laptop?":                    "Connect my own computer",
		"How do I stop Clark asking me for approval all the time?":          "the modes",
		"How do I stop everything that is running?":                         "Stop everything",
		"How do I get a notification on my phone?":                          "Notifications on a phone",
		"How do I run something every morning?":                             "Make a schedule",
		"How do I trigger Clark from a webhook?":                            "webhook",
		"How do I import my ChatGPT history?":                               "Import from",
		"How do I delete my account?":                                       "Delete your account",
		"How do I make Clark forget something?":                             "remember or forget",
		"How do I find an old conversation?":                                "search my old conversations",
		"How do I keep my secrets from being sent to a model?":              "Keep secrets from a model",
		"How do I see how much I have spent?":                               "usage",
		"How do I invite a colleague?":                                      "Invite",
		"How do I back up the server?":                                      "Back up and restore",
		"How do I put Clark behind nginx?":                                  "reverse proxy",
		"How do I run more than one node?":                                  "more than one node",
		"How do I connect my GitHub issues?":                                "Connect GitHub Issues",
		"How do I get Codex to review my code?":                             "another agent",
		"How do I write a workflow?":                                        "Write a workflow",
		"How do I use the OpenAI Python SDK with Clark?":                    "Use an OpenAI SDK",
		"How do I add an MCP server as a tool?":                             "MCP server",
		"How do I upload a PDF?":                                            "Attach or upload",
		"How do I switch to dark mode?":                                     "dark mode",
		"How do I find out why a file was written this way?":                "why a file was written",
		"How do I hook up Claude Code?":                                     "Claude Code",
		"How do I change which model answers?":                              "Switch the model",
		"How do I revoke a token?":                                          "API token",
		"How do I rename a chat?":                                           "Rename",
		"How do I download all my data?":                                    "Export everything",
		"How do I clone a private repo?":                                    "private git",
		"How do I install npm packages in the sandbox?":                     "reach a host",
		"How do I mute notifications at night?":                             "Quiet hours",
		"How do I see what commands Clark ran?":                             "audit trail",
		"How do I change the port?":                                         "flags",
		"How do I deploy with docker?":                                      "Docker Compose",
		"How do I limit how much each user can spend?":                      "quotas",
		"How do I ban a user?":                                              "Suspend",
		"How do I make a chart from a spreadsheet?":                         "CSV or xlsx",
		"How do I open a shell?":                                            "open a terminal",
		"How do I stream a response from the API?":                          "Stream a reply",
		"How do I log in from the CLI?":                                     "Log in with the CLI",
		"How do I set a custom system prompt?":                              "own instructions",
		"How do I cancel a background task?":                                "Cancel",
		"How do I pin a widget?":                                            "keep a widget",
		"How do I scrape metrics?":                                          "Prometheus",
		"How do I use an external database?":                                "own Postgres",
		"How do I edit a message I already sent?":                           "edit a message",
		"How do I change the language?":                                     "language",
		"How do I approve a command?":                                       "approve a command",
		"How do I save a task as a reusable routine?":                       "Learn a routine",
		"How do I give a command an environment variable with my password?": "Give a command a secret",
		"How do I log out of another device?":                               "Sign out",
		"How do I turn on thinking?":                                        "reasoning",
		"How do I see street tiles on a map?":                               "tiles on",
		"I lost my laptop, how do I get back in?":                           "Lost passkey",
		"how do I sign out?":                                                "Sign out",
		"how do I log out?":                                                 "Sign out",
		"how do I sign in on my phone?":                                     "another passkey",
		"how do I get notified when a task finishes?":                       "Turn on notifications",
		"how do I set up HTTPS?":                                            "HTTPS",
		"how do I let my wife use it?":                                      "Invite",
		"how do I change my name?":                                          "Change your name",
		"how do I update Clark?":                                            "Upgrade",
		"how do I uninstall Clark?":                                         "Uninstall",
		"how do I share a conversation with a colleague?":                   "Export one",
		"how do I give Clark access to the internet?":                       "reach a host",
		"how do I move Clark to a new server?":                              "Move to another",
		"how do I reset my password?":                                       "Lost passkey",
		"how do I make Clark start on boot?":                                "systemd",
		"how do I regenerate an answer?":                                    "Retry a reply",
		"how do I set a reminder?":                                          "Make a schedule",
		"how do I use OpenRouter?":                                          "base URL",
		"how do I make someone else an admin?":                              "an administrator",
		"làm sao để kết nối mô hình?":                                       "Connect a model",
		"Làm sao xóa tài khoản?":                                            "Delete your account",
		"como eu mudo o idioma?":                                            "language",
		"como faço para instalar o aplicativo?":                             "install Clark as an app",
	} {
		if found := m.Search(question, 1); len(found) == 0 {
			t.Errorf("%q finds nothing", question)
		} else if !strings.Contains(found[0].Heading, heading) {
			t.Errorf("%q finds %q, want the passage on %q", question, found[0].Heading, heading)
		}
	}
}

func TestLinksLeadToHeadings(t *testing.T) {
	t.Parallel()
	heading := regexp.MustCompile(`(?m)^#+ (.*)`)
	pages := open(t).Pages()
	var targets []string
	for _, page := range pages {
		targets = append(targets, page.Name)
		for _, match := range heading.FindAllStringSubmatch(page.Markdown, -1) {
			targets = append(targets, page.Name+"#"+manual.Anchor(match[1]))
		}
	}
	link := regexp.MustCompile(`\]\((?:` + origin + manual.Path + `([^)]+)|(#[^)]+))\)`)
	for _, page := range pages {
		for _, match := range link.FindAllStringSubmatch(page.Markdown, -1) {
			if target := cmp.Or(match[1], page.Name+match[2]); !slices.Contains(targets, target) {
				t.Errorf("%s links to %s, which is not there", page.Name, target)
			}
		}
	}
}
