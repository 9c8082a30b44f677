package web_test

import (
	"encoding/base64"
	"testing"

	"github.com/chromedp/chromedp"

	"clark/server/servertest"
)

func TestAttachingFiles(t *testing.T) {
	t.Parallel()
	rig := newWidgetRig(t)
	p := rig.tab
	// bring gives the page a file in one of the three ways that a person can.
	bring := func(how, name string, content []byte) {
		t.Helper()
		evaluate[bool](p, `((how, name, content) => {
			const files = new DataTransfer(), prompt = document.querySelector("#prompt"), chooser = document.querySelector("#attach-chooser");
			files.items.add(new File([Uint8Array.from(atob(content), (c) => c.charCodeAt(0))], name));
			if (how === "pick") return (chooser.files = files.files, chooser.dispatchEvent(new Event("change")));
			const init = {bubbles: true, cancelable: true, dataTransfer: files, clipboardData: files};
			return prompt.dispatchEvent(how === "drop" ? new DragEvent(how, init) : new ClipboardEvent(how, init));
		})(%s, %s, %s)`, how, name, base64.StdEncoding.EncodeToString(content))
	}
	look := func(name string) {
		t.Helper()
		for theme, width := range map[string]int64{"dark": 390, "light": 1280} {
			p.do(chromedp.EmulateViewport(width, 800))
			evaluate[bool](p, `(document.documentElement.dataset.theme = %s, true)`, theme)
			p.until(`document.getAnimations().every((a) => !(a instanceof CSSTransition)) && !shown("html, main, #scroller").some((e) => e.scrollWidth > e.clientWidth)`)
			if *screenshots != "" {
				p.photograph(name + "-" + theme + ".png")
			}
		}
	}
	p.open(rig.node.Origin + "/app")
	p.until(`document.body.dataset.live`)
	bring("pick", "今週 & <b>.txt", []byte("sunny"))
	bring("drop", "unwanted.csv", []byte("a,b\n"))
	bring("paste", "image.png", servertest.PNG(300, 200, 40))
	bring("drop", "program", []byte("\x7fELF\x02\x01\x01\x00\x00\x00"))
	p.see("#composer .problem", `"program" cannot be attached`)

	p.open(evaluate[string](p, `location.href`))
	p.until(`shown("#attached li").length === 3 && document.body.dataset.live`)
	look("composer")
	p.keys("Shift+Tab", "Shift+Tab")
	p.focused("Remove “unwanted.csv”")
	p.keys("Enter", "h", "i", "Enter")
	p.see("[data-role=user] .file-chip", "今週 & <b>.txt")
	p.until(`shown("[data-role=user] img")[0]?.naturalWidth === 300 && !shown("#attached li").length && shown("[data-action=retry]").length`)
	look("message")

	evaluate[bool](p, `(window.first = shown("[data-role=user]")[0].id, shown("[data-action=retry]")[0].click(), true)`)
	p.until(`!document.getElementById(window.first) && shown("[data-role=user] [data-attachment]").length === 2`)

	p.open(rig.node.Origin + "/app/artifacts")
	p.until(`shown("#artifacts li").length === 2`)
	look("artifacts")
	evaluate[bool](p, `(shown("#artifacts li button")[0].click(), true)`)
	p.see("#confirm", "image.png")
	p.tabTo("Delete")
	p.keys("Enter")
	p.seeNo("#artifacts li", "image.png")
}
