package web_test

import (
	"fmt"
	"os"
	"strings"

	"clark/server/servertest"
)

func (p *widgetPage) attach(name string, content []byte) string {
	p.t.Helper()
	return servertest.Attach(p.t, p.rig.person.Client, p.conversation, name, content).AttachmentID
}

// sampleFile attaches a file of the kind that a sample of the library names.
func (p *widgetPage) sampleFile(ref string) string {
	p.t.Helper()
	switch ref {
	case "sample:guide":
		return p.attach("guide.txt", []byte("Steep for two minutes."))
	case "sample:briefing":
		return p.attach("briefing.wav", servertest.WAV(2, 8000))
	case "sample:harbour":
		clip, err := os.ReadFile("../../platform/media/testdata/clip.webm")
		if err != nil {
			p.t.Fatal(err)
		}
		return p.attach("harbour.webm", clip)
	}
	return p.attach(strings.TrimPrefix(ref, "sample:")+".png", servertest.PNG(300, 200, 0))
}

func (p *widgetPage) showPictures(widget string) {
	p.t.Helper()
	p.show(widget, fmt.Sprintf(`{"title": "Swatches", "imageRefs": [%q, %q, %q], "alts": ["Blue", "Violet", "Pink"]}`,
		p.attach("a.png", servertest.PNG(300, 200, 0)), p.attach("b.png", servertest.PNG(120, 200, 120)), p.attach("c.png", servertest.PNG(300, 200, 250))))
}

// inspected is what Clark is told of the conversation's widgets.
func (p *widgetPage) inspected(want string) {
	p.t.Helper()
	if got := p.callTool("inspect_ui", "{}").Answers()[0].Blocks[0].Result; !strings.Contains(got, want) {
		p.t.Errorf("Clark is told %q, want %q", got, want)
	}
}

func fileTest(p *widgetPage) {
	p.show("file", fmt.Sprintf(`{"name": "other.pdf", "summary": "March's orders.", "artifactRef": %q}`, p.attach("orders.csv", []byte("a,b\n"))))
	p.see(".file-card", "orders.csv")
	p.tabTo("Download")
}

func imageTest(p *widgetPage) {
	p.show("image", fmt.Sprintf(`{"alt": "A gradient", "imageRef": %q}`, p.attach("a.png", servertest.PNG(900, 400, 0))))
	p.keys("Tab")
	p.until(`document.activeElement.querySelector("img[alt='A gradient']")?.naturalWidth === 900`)
}

func galleryTest(p *widgetPage) {
	p.showPictures("gallery")
	p.tabTo("Blue")
	p.keys("End", "ArrowLeft", "Enter")
	p.announced("Picture 2 of 3: Violet")
	p.reload()
	p.tabTo("Violet")
	p.see(":focus[aria-pressed=true]", "")
	p.inspected("showing picture 2 of 3: Violet")
}

func carouselTest(p *widgetPage) {
	p.showPictures("carousel")
	p.tabTo("Next picture")
	p.keys("Enter")
	p.announced("Picture 2 of 3")
	p.keys("ArrowRight")
	p.announced("Picture 3 of 3")
	p.see(":focus[aria-disabled=true]", "")
	p.reload()
	p.announced("Picture 3 of 3: Pink")
	// The second press comes before the first is answered.
	evaluate[bool](p.tab, `((back) => (back.click(), back.click(), true))(shown("[data-key=ArrowLeft]")[0])`)
	p.announced("Picture 1 of 3")
}

func documentTest(p *widgetPage) {
	text := "<b>Tea</b>\u202e\n" + strings.Repeat("Steep for two minutes.\n", 130) + "The end"
	p.show("document", fmt.Sprintf(`{"attachmentId": %q}`, p.attach("guide.md", []byte(text))))
	p.tabTo("guide.md, Page 1 of 2")
	p.see(".sheet", "<b>Tea</b>⟨U+202E⟩")
	p.see(".caution", "hidden characters")
	p.keys("End")
	p.until(`document.activeElement.scrollTop > 0`)
	p.tabTo("Next page")
	p.keys("Enter")
	p.announced("Page 2 of 2")
	p.until(`document.activeElement.ariaDisabled === "true" && document.querySelector(".sheet").scrollTop === 0`)
	p.reload()
	p.see(".sheet", "The end")
}

// playsOnlyWhenAsked plays from the keyboard, seeks, pauses and comes back.
func (p *widgetPage) playsOnlyWhenAsked(name string) {
	p.t.Helper()
	const (
		player   = `document.querySelector("audio, video")`
		unloaded = player + `.paused && ` + player + `.readyState === 0 && !performance.getEntriesByType("resource").some((r) => r.name.endsWith("/content"))`
	)
	p.until(unloaded)
	p.tabTo(name)
	p.keys(" ")
	p.until(player + `.currentTime > 0`)
	p.keys(" ")
	p.until(player + `.paused`)
	evaluate[bool](p.tab, `(`+player+`.addEventListener("seeked", () => window.sought = true), `+player+`.currentTime = 12, true)`)
	p.until(`window.sought`)
	p.reload()
	p.see("[data-resumes]", "Paused at 0:12")
	p.until(unloaded + ` && document.querySelector("clark-widget").dataset.revision === "1"`)
	p.inspected("paused at 12.0 s of 20.0 s")
	p.tabTo(name)
	p.keys(" ")
	p.until(player + `.readyState > 2 && !` + player + `.paused && !` + player + `.seeking`)
	if at := evaluate[float64](p.tab, player+`.currentTime`); at < 12 {
		p.t.Errorf("it goes on at %v s, want 12", at)
	}
	p.keys(" ")
}

func audioTest(p *widgetPage) {
	p.show("audio", fmt.Sprintf(`{"title": "Briefing", "transcript": "Good\u200b morning", "attachmentId": %q}`, p.attach("a.wav", servertest.WAV(20, 8000))))
	p.playsOnlyWhenAsked("Briefing")
	p.tabTo("Transcript")
	p.keys("Enter")
	p.see(".lines", "Good⟨U+200B⟩ morning")

	p.click("[data-pin]", "")
	p.click("#pins summary", "")
	p.until(`document.querySelector("#pins clark-widget[data-ready] audio")`)
	evaluate[bool](p.tab, `(document.querySelector("#messages audio").currentTime = 5, true)`)
	p.until(`document.querySelector("#pins audio").currentTime === 5`)
}

func videoTest(p *widgetPage) {
	p.show("video", fmt.Sprintf(`{"alt": "A test card", "videoRef": %q}`, p.sampleFile("sample:harbour")))
	p.playsOnlyWhenAsked("A test card")
}
