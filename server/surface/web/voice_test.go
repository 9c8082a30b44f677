package web_test

import (
	"bytes"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/cdproto/browser"

	"clark/loadtest/scripted"
	"clark/server/servertest"
	"clark/server/wire"
)

// voiceRig is a conversation whose microphone beeps, and whose transcription model hears
// in that whatever the test has queued.
type voiceRig struct {
	*widgetPage
	hears  chan scripted.Step
	spoken chan string
}

func (v *voiceRig) script(r scripted.Request) scripted.Reply {
	switch {
	case r.Model == "transcription":
		select {
		case step := <-v.hears:
			return scripted.Reply{step}
		default:
			return scripted.Reply{scripted.Refuse(http.StatusBadRequest, "No recording was due.")}
		}
	case r.Model == "speech":
		v.spoken <- r.LastText()
		return nil
	case r.Results() != nil:
		return obedient(r)
	case r.LastLine() == "Clean up":
		name, args, _ := strings.Cut(risky, " ")
		return scripted.Reply{scripted.Call(name, args)}
	case r.LastLine() == "Open the inbox":
		return scripted.Reply{scripted.Call("control_app", `{"screen":"inbox"}`)}
	case r.LastLine() == "Which picture is this?" && bytes.Contains(r.Raw, []byte("picture 2 of 3")):
		return scripted.Reply{scripted.Text("The second.")}
	case r.LastLine() == "Explain":
		return scripted.Reply{scripted.Text("Run **this**.\n\n```sh\nls\n```\n\n" + strings.Repeat("It lists files. ", 50))}
	case strings.HasPrefix(r.LastLine(), "{"):
		return toolCaller(r)
	}
	return scripted.Reply{scripted.Text("You said: " + r.LastLine())}
}

// listen starts a dictation, in which the model will hear a step's text.
func (v *voiceRig) listen(step scripted.Step) {
	v.t.Helper()
	v.hears <- step
	v.click("#dictate", "")
	v.see("#dictation[data-heard]", "Listening")
}

// speak dictates a message and sends it.
func (v *voiceRig) speak(words string) {
	v.t.Helper()
	v.listen(scripted.Text(words))
	v.enter()
}

func (v *voiceRig) nextSpoken() string {
	v.t.Helper()
	select {
	case text := <-v.spoken:
		return text
	case <-time.After(patience):
		v.t.Fatalf("nothing was read aloud: %s", evaluate[string](v.tab, `shown("#composer")[0].innerText`))
		return ""
	}
}

func TestVoice(t *testing.T) {
	t.Parallel()
	v := &voiceRig{hears: make(chan scripted.Step, 1), spoken: make(chan string, 8)}
	node := servertest.Start(t, servertest.WithModel(t, v.script))
	person := node.Enrol(node.EnrolURL)
	p := whole.newBrowser(t).as(node, person)
	v.widgetPage = &widgetPage{p, &widgetRig{node, person, p}, servertest.NewConversation(t, person.Client)}
	if _, header, _ := stranger(t, node).get("/app/sign-in"); !strings.Contains(header.Get("Permissions-Policy"), "microphone=(self), camera=()") {
		t.Errorf("the permissions policy is %q", header.Get("Permissions-Policy"))
	}
	v.showPictures("carousel")
	v.byTheBrowser()

	for _, role := range []wire.ModelRole{wire.ModelTranscription, wire.ModelSpeech} {
		servertest.Must[any](t, person.Client, "POST", "/model-profiles", wire.ModelForm{AllowLocal: true, ModelSettings: wire.ModelSettings{
			Provider: "openai", Model: string(role), Roles: []wire.ModelRole{role}, BaseURL: node.Config.Model.BaseURL,
		}})
	}
	v.reopen()
	v.seeNo("select.model", "speech")
	v.failures()
	v.spokenTurns()
	v.readingAloud()

	v.speak("Open the inbox")
	v.see("h1", "Inbox")
}

// byTheBrowser stands in for the services of the browser's maker.
func (v *voiceRig) byTheBrowser() {
	v.t.Helper()
	evaluate[bool](v.tab, `(window.SpeechRecognition = class {
		start() { window.recognition = this; this.onstart() }
		stop() { this.onend() }
	}, speechSynthesis.speak = (utterance) => window.uttered = utterance.text, true)`)
	v.chord("D")
	v.see("#confirm", "may send what you say to its maker")
	v.until(`!shown("#dictation").length`)
	v.click("#confirm button", "Cancel")
	v.until(`!shown("#dictation").length && !window.recognition`)
	v.say("/dictate")
	v.press("Use the browser")
	v.see("#dictation", "Listening")
	evaluate[bool](v.tab, `(recognition.onresult({results: [[{transcript: "good"}], [{transcript: " morning"}]]}), true)`)
	v.click("#dictation button", "Done")
	v.seePrompt("good morning")
	v.chord("D")
	v.see("#dictation", "Listening")
	evaluate[bool](v.tab, `(recognition.onerror({error: "network"}), recognition.onend(), true)`)
	v.see("#composer .problem", "own dictation failed")

	v.say("/read")
	v.until(`window.uttered?.startsWith("Heard:")`)
	v.press("Stop reading")
	v.seeNo("#reading", "")
}

func (v *voiceRig) failures() {
	v.t.Helper()
	v.permit("microphone", browser.PermissionSettingDenied)
	v.click("#dictate", "")
	v.see("#composer .problem", "may not use the microphone")
	v.permit("microphone", browser.PermissionSettingGranted)

	evaluate[bool](v.tab, `(navigator.mediaDevices.getUserMedia = () => Promise.reject(new DOMException("", "NotFoundError")), true)`)
	v.click("#dictate", "")
	v.see("#composer .problem", "No microphone was found")
	evaluate[bool](v.tab, `(navigator.mediaDevices.getUserMedia = async () => new AudioContext().createMediaStreamDestination().stream, true)`)
	v.click("#dictate", "")
	v.click("#dictation button", "Done")
	v.see("#composer .problem", "Nothing was heard")

	// The test keeps the timer of five minutes, to run it early.
	evaluate[bool](v.tab, `(delete navigator.mediaDevices.getUserMedia, ((set) => window.setTimeout = (run, delay) => {
		if (delay === 300000) window.timeUp = run;
		return set(run, delay);
	})(setTimeout), true)`)
	v.fill("#prompt", "Typed,")
	v.listen(scripted.Refuse(http.StatusServiceUnavailable, "Back soon."))
	evaluate[bool](v.tab, `(timeUp(), true)`)
	v.see("#composer .problem", "Back soon.")
	v.see("#dictation", "Your recording is kept")
	v.auditWithin("#composer", "-failed")
	v.hears <- scripted.Text(" then spoken. ")
	v.press("Try again")
	v.seePrompt("Typed, then spoken.")
	v.see("#composer .problem", "ends after 5 minutes")
	v.enter()
	v.see(".prose", "Typed, then spoken.")
}

func (v *voiceRig) spokenTurns() {
	v.t.Helper()
	v.click("clark-widget button", "Next")
	v.settle()
	v.speak("Which picture is this?")
	v.see(".prose", "The second.")

	v.say("Clean up")
	v.see(".request[data-open] button", "Allow once")
	v.speak("Approve")
	v.see("[data-delivery=accepted] .prose", "You said: Approve")
	if inbox := servertest.Must[wire.Inbox](v.t, v.rig.person.Client, "GET", "/inbox", nil); len(inbox.Waiting) != 1 {
		v.t.Errorf("after a spoken approval, this waits: %+v", inbox.Waiting)
	}
	v.seeNo("#messages", "lines=1")
	v.press("Allow once")
	v.see("[data-delivery=accepted]", "lines=1")
	v.seeNo("#stop", "")
}

func (v *voiceRig) readingAloud() {
	v.t.Helper()
	v.say("/autoread")
	v.see("#toast", "will be read aloud")
	v.say("Explain")
	if got, want := strings.Fields(v.nextSpoken()+" "+v.nextSpoken()), strings.Fields("Run this. "+strings.Repeat("It lists files. ", 50)); strings.Join(got, " ") != strings.Join(want, " ") {
		v.t.Errorf("Clark read %q", got)
	}
	v.seeNo("#reading", "")
	v.until(`!shown("#composer .problem")[0].textContent`)
	v.say("/autoread")
	v.see("#toast", "no longer read aloud")
}
