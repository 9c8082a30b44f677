package server_test

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"clark/server/client"
	"clark/server/servertest"
	"clark/server/wire"
)

// planted returns a sentence with a credential and a personal detail that name their source.
func planted(source string) (sentence, secret, detail string) {
	secret, detail = "sk-"+source+"0123456789abcdef", source+".owner@example.org"
	return fmt.Sprintf("The zebra %s uses %s and belongs to %s today", source, secret, detail), secret, detail
}

func plant(source string) string {
	sentence, _, _ := planted(source)
	return sentence
}

func writeFiles(t *testing.T, root string, files map[string]string) {
	t.Helper()
	for name, content := range files {
		path := filepath.Join(root, name)
		if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
	}
}

var plantedSources = []string{"personal", "earlier", "history", "elsewhere", "note", "attachment", "file", "command", "agents", "rule", "skill", "message"}

// exposeEverything plants text in every source, and has a turn draw on them all.
func exposeEverything(t *testing.T, a *actor, picture []byte) wire.Reply {
	t.Helper()
	root := a.node.ConnectMachine(a.person).Root
	writeFiles(t, root, map[string]string{
		"file.txt": plant("file"), "command.txt": plant("command"), "AGENTS.md": plant("agents"), ".agents/skills/zebra/SKILL.md": plant("skill"),
		".clarkcant/instructions.json": `{"rules": [{"include": ["all"]}]}`, ".clarkcant/instructions/all.md": plant("rule"),
	})
	servertest.Must[wire.Project](t, a.person, "POST", "/projects", args{"name": "app", "path": root})
	a.setPolicy(args{"mode": "autonomous"})
	a.prefer("instructions.personal", plant("personal"))
	a.prefer("context.decider", "selector")
	a.note(plant("note"))
	elsewhere := a.conversation
	a.node.Store(t, a.user.UserID, elsewhere, time.Now(), plant("elsewhere"))
	a.node.Store(t, a.user.UserID, a.anew().conversation, time.Now(), slices.Concat(
		slices.Repeat([]string{"A zebra came by.", "Yes."}, 4), []string{plant("earlier"), "Yes."}, slices.Repeat([]string{"And?", "Nothing."}, 55), []string{plant("history"), "Yes."})...)
	a.ended(a.send(wire.NewMessage{
		Text: plant("message"), Sensitive: wire.SendRedacted,
		AttachmentIDs: []string{
			servertest.Attach(t, a.person, a.conversation, "a.txt", []byte(plant("attachment"))).AttachmentID,
			servertest.Attach(t, a.person, a.conversation, "a.png", picture).AttachmentID,
		},
		References: wire.Referring(
			wire.Reference{Kind: "file", Path: "app:file.txt"}, wire.Reference{Kind: "skill", Name: "zebra"}, wire.Reference{Kind: "conversation", ConversationID: elsewhere}),
	}))
	a.tell("Which zebra came earlier?")
	return a.do(toolCall{"run_command", args{"command": "cat command.txt", "cwd": root}}, toolCall{"search_history", args{"query": "zebra"}},
		toolCall{"read_context", args{"ref": a.conversation + "#9"}})
}

func TestDataClasses(t *testing.T) {
	t.Parallel()
	picture := servertest.PNG(8, 8, 1)
	// received says which of the planted texts a model was sent.
	received := func(l *listener, name string) (secrets, details []string) {
		for _, source := range plantedSources {
			_, secret, detail := planted(source)
			if strings.Contains(l.all(name), secret) {
				secrets = append(secrets, source)
			}
			if strings.Contains(l.all(name), detail) {
				details = append(details, source)
			}
		}
		return secrets, details
	}
	each(t, servertest.Start(t, allowLoopback), map[string]func(*actor, *listener){
		"an untrusted model receives nothing that was planted": func(a *actor, l *listener) {
			t := a.t
			l.add(a, "helper", args{"trustClass": "untrusted", "roles": []string{"selector", "background", "fallback"}})
			l.add(a, "vectors", args{"trustClass": "untrusted", "roles": []string{"embedding"}})
			l.add(a, "m", args{"trustClass": "untrusted"})
			reply := exposeEverything(t, a, picture)
			a.ended(reply)
			for _, name := range []string{"m", "helper", "vectors"} {
				if secrets, details := received(l, name); len(secrets)+len(details) > 0 {
					t.Errorf("%s received the secrets of %v and the details of %v", name, secrets, details)
				}
			}
			wantText(t, l.all("m"), "The zebra command uses [redacted] and belongs to [redacted] today", "memory blocks withheld, as above what this model may receive: 1.")
			wantNone(t, l.all("m"), "The zebra note", "The zebra agents", "The zebra elsewhere", "data:image")

			record, _ := json.Marshal(a.sent(reply))
			wantText(t, string(record), `"model":"openai/m"`, `{"kind":"memory","ref":"mem_`, `"withheld":"class"`, `"masked":{"confidential":1,"secret":1}`)
			wantNone(t, string(record), "zebra u", "sk-", "@example")
		},
		"a local model receives it all, and the next model does not": func(a *actor, l *listener) {
			t := a.t
			l.add(a, "helper", args{"roles": []string{"selector", "background"}})
			l.add(a, "vectors", args{"roles": []string{"embedding"}})
			l.add(a, "m", args{"trustClass": "local"})
			a.ended(exposeEverything(t, a, picture))
			secrets, details := received(l, "m")
			// A note is stored without its credential.
			if want := slices.DeleteFunc(slices.Clone(plantedSources), func(s string) bool { return s == "note" }); !slices.Equal(secrets, want) || !slices.Equal(details, plantedSources) {
				t.Errorf("it received the secrets of %v and the details of %v", secrets, details)
			}
			wantText(t, l.all("m"), "data:image", base64.StdEncoding.EncodeToString(picture)[:8])
			<-l.summaries
			for _, name := range []string{"helper", "vectors"} {
				if secrets, _ := received(l, name); len(secrets) > 0 || len(l.requests(name)) == 0 {
					t.Errorf("in %d requests, %s received the secrets of %v", len(l.requests(name)), name, secrets)
				}
			}
			l.add(a, "next", args{"trustClass": "untrusted"})
			a.ended(a.tell("And now?"))
			if secrets, details := received(l, "next"); len(secrets)+len(details) > 0 {
				t.Errorf("the next model received the secrets of %v and the details of %v", secrets, details)
			}
		},
		"a message above the ceiling is held until the person chooses": func(a *actor, l *listener) {
			t := a.t
			sentence, secret, detail := planted("message")
			first := l.add(a, "m", nil)
			held := a.tell(sentence)
			if card := lastBlock(held); held.Resolution != wire.ResolutionHeld || card.Reason != "secret" || len(card.Actions) != 3 || l.all("m") != "" {
				t.Fatalf("the turn is %s with %+v, and sent %s", held.Resolution, card, l.all("m"))
			}
			wantNone(t, held.Timeline.Title, secret[:12])
			_, err := a.user.Ask(t.Context(), wire.SendMessage{ConversationRef: wire.ConversationRef{ConversationID: a.conversation}, Body: wire.NewMessage{Text: sentence, Sensitive: "send"}})
			wantRefusal(t, err, wire.CodePersonOnly)

			redacted := a.send(wire.NewMessage{Text: sentence, Replaces: held.MessageIDs[0], Sensitive: "redact"})
			wantText(t, a.ended(redacted), "uses [redacted] and belongs to "+detail)
			wantText(t, a.ended(a.send(wire.NewMessage{Text: sentence, Replaces: redacted.MessageIDs[0], Sensitive: "send"})), secret)
			l.add(a, "other", nil)
			a.tell("hi")
			wantNone(t, l.all("other"), secret)
			servertest.Must[wire.ModelProfiles](t, a.person, "POST", "/model-profiles/"+first+"/activate", nil)
			a.tell("hi")
			wantText(t, string(l.last("m").Raw), secret)
		},
		"a model that two profiles name receives what both permit": func(a *actor, l *listener) {
			t := a.t
			l.add(a, "m", args{"allowedDataClasses": []string{"internal", "secret"}})
			l.add(a, "m", args{"trustClass": "local"})
			if ceiling := a.sent(a.tell("hi"))[0].Ceiling; !slices.Equal(ceiling, wire.Ceiling{"internal", "secret"}) {
				t.Errorf("the ceiling is %v", ceiling)
			}
		},
		"an edit never writes a mask back": func(a *actor, l *listener) {
			t := a.t
			l.add(a, "m", nil)
			a.setPolicy(args{"mode": "autonomous"})
			root, content := a.node.ConnectMachine(a.person).Root, "port=1\npassword=hunter22\n"
			writeFiles(t, root, map[string]string{"app.ini": content})
			file := filepath.Join(root, "app.ini")
			wantText(t, a.result(toolCall{"read_file", args{"path": file}}), "1\tport=1\n2\tpassword=[redacted]")
			for _, change := range []toolCall{
				{"write_file", args{"path": file, "content": "port=2\npassword=[redacted]\n"}},
				{"edit_file", args{"path": file, "old": "password=[redacted]", "new": "pass=[redacted]"}},
				{"edit_file", args{"path": file, "old": "port=1", "new": "old=[redacted]"}},
			} {
				wantText(t, a.result(change), "must not be written")
			}
			a.result(toolCall{"edit_file", args{"path": file, "old": "port=1", "new": "port=2"}})
			if got, err := os.ReadFile(file); err != nil || string(got) != "port=2\npassword=hunter22\n" {
				t.Errorf("the file holds %q, %v", got, err)
			}
		},
		"fallbacks answer by priority, unless they may not have the message": func(a *actor, l *listener) {
			t := a.t
			l.add(a, "second", args{"roles": []string{"fallback"}, "priority": 1})
			l.add(a, "first", args{"roles": []string{"fallback"}, "priority": 2, "trustClass": "untrusted"})
			l.add(a, "down", nil)
			for text, want := range map[string]string{"hi": "openai/first", "write to someone@example.org": "openai/second"} {
				reply := a.anew().tell(text)
				if sends := a.sent(reply); len(sends) != 2 || sends[0].Fault != wire.FaultKey || sends[1].Model != want {
					t.Errorf("%q made the requests %+v, want the second to %s", text, sends, want)
				}
				wantText(t, reply.Text(), "You said: "+text, "openai/down failed, so "+want+" answered")
			}
		},
		"a switch that fails keeps the message, and never asks the old model": func(a *actor, l *listener) {
			t := a.t
			l.add(a, "m", nil)
			a.tell("one")
			l.add(a, "down", nil)
			reply := a.tell("two")
			wantText(t, reply.Text(), "Could not switch this conversation to openai/down", "no key in [path]. Your message is saved")
			if lines := transcript(reply.Timeline); lines[2] != "user: two" || len(l.requests("m")) != 1 {
				t.Errorf("the conversation is %q after %d requests to the old model", lines, len(l.requests("m")))
			}
		},
		"background work goes to the first model that may have it, or to none": func(a *actor, l *listener) {
			t := a.t
			l.add(a, "cheap", args{"roles": []string{"background"}, "priority": 2, "allowedDataClasses": []string{"internal"}})
			l.add(a, "careful", args{"roles": []string{"background"}, "priority": 1})
			l.add(a, "m", nil)
			_, secret, detail := planted("goal")
			for goal, want := range map[string]string{"count": "openai/cheap", detail: "openai/careful", secret: ""} {
				a.anew().send(wire.NewMessage{Text: plan(toolCall{"start_task", args{"goal": goal}}), Sensitive: "send"})
				task := a.follow(a.cards(wire.BlockTask)[0].TaskID)
				if sends := a.sent(task); want == "" {
					if wantText(t, task.Text(), "Its goal holds secret text"); len(sends) > 0 {
						t.Errorf("it made the requests %+v", sends)
					}
				} else if len(sends) != 1 || sends[0].Model != want {
					t.Errorf("%q made the requests %+v, want one to %s", goal, sends, want)
				}
			}
		},
		"an embedding model cannot answer": func(a *actor, l *listener) {
			t := a.t
			id := l.add(a, "vectors", args{"roles": []string{"embedding"}})
			wantRefusal(t, call(t, a.person, "POST", "/model-profiles/"+id+"/activate", nil), wire.CodeInvalid, "embedding")
			if reply, err := a.person.Ask(t.Context(), client.Message(a.conversation, "hi")); err != nil || reply.Resolution != wire.ResolutionManual {
				t.Errorf("the turn is %s, %v", reply.Resolution, err)
			}
		},
	})
}
