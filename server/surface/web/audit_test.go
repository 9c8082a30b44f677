package web_test

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/chromedp/chromedp"
)

var screenshots = flag.String("screenshots", "", "a `folder` for pictures of each screen and widget, in both themes, narrow and wide")

const axeSource = "../../../.tools/node_modules/axe-core/axe.min.js"

// auditWithin checks what a selector matches in both themes, at 390 px and wide: axe-core
// finds nothing in it, and the page does not scroll sideways.
func (p *tab) auditWithin(selector, moment string) {
	p.t.Helper()
	source, err := os.ReadFile(axeSource)
	if err != nil {
		p.t.Fatalf("read axe-core (make test installs it, as does npm ci --prefix .tools): %v", err)
	}
	evaluate[bool](p, `window.axe ? true : ((0, eval)(%s), true)`, string(source))
	for _, view := range []struct {
		theme string
		width int64
	}{{"dark", 390}, {"light", 390}, {"dark", 1280}, {"light", 1280}} {
		checked := view.width < 400 == (view.theme == "dark") // Once in each theme, and at each width.
		if !checked && *screenshots == "" {
			continue
		}
		p.do(chromedp.EmulateViewport(view.width, 800))
		evaluate[bool](p, `(document.documentElement.dataset.theme = %s, shown(%s).at(-1).scrollIntoView(), true)`, view.theme, selector)
		p.until(`document.getAnimations().every((a) => !(a instanceof CSSTransition))`)
		if evaluate[bool](p, `shown("html, main, #scroller, #pins, #sidebar, .panel, .request, .widget-card").some((e) => e.scrollWidth > e.clientWidth)`) {
			p.t.Errorf("%s, %d px: something scrolls sideways", moment, view.width)
		}
		if checked {
			evaluate[bool](p, `(window.faults = undefined, axe.run(%s, {resultTypes: ["violations"], preload: false}).then(({violations}) => violations.flatMap(
				(v) => v.nodes.map((node) => v.id + ": " + node.html.slice(0, 200) + "\n" + node.failureSummary)), (e) => [String(e)]).then((found) => window.faults = found), true)`, selector)
			p.until(`window.faults`)
			for _, fault := range evaluate[[]string](p, `window.faults`) {
				p.t.Errorf("%s, %s, %d px: %s", moment, view.theme, view.width, fault)
			}
		}
		if *screenshots != "" {
			p.photograph(fmt.Sprintf("%s%s-%s-%d.png", strings.ReplaceAll(filepath.Base(p.t.Name()), "_", "-"), moment, view.theme, view.width))
		}
	}
}

// photograph takes the page at its full length, by making the window as tall as what scrolls in it.
func (p *tab) photograph(name string) {
	p.t.Helper()
	const tallest = 16000
	size := evaluate[[3]int64](p, `[innerWidth, innerHeight, Math.max(...shown("html, main, #scroller").map((e) => e.scrollHeight - e.clientHeight))]`)
	p.do(chromedp.EmulateViewport(size[0], min(size[1]+size[2], tallest)))
	defer p.do(chromedp.EmulateViewport(size[0], size[1]))
	picture, err := chromedp.Run(p.ctx, chromedp.CaptureScreenshot())
	if err == nil {
		err = os.WriteFile(filepath.Join(*screenshots, name), picture, 0o600)
	}
	if err != nil {
		p.t.Fatal(err)
	}
}
