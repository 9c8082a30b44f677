package web_test

import (
	"net/netip"
	"slices"
	"strings"
	"testing"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/cdproto/input"
	"github.com/chromedp/chromedp"

	"clark/server"
	"clark/server/servertest"
	"clark/server/wire"
)

func mapByKeyboard(p *widgetPage) {
	p.showSample("map")
	p.see(".map-credit", "Natural Earth")
	p.tabTo("Tea route")
	before := p.mapWidget().StateRevision
	// Keys that the test sends one by one can be further apart than a run of them is.
	evaluate[bool](p.tab, `["ArrowRight", "ArrowRight", "ArrowLeft", "+", "-", "+"].every((key) => !document.activeElement.dispatchEvent(new KeyboardEvent("keydown", {key, cancelable: true})))`)
	p.announced("Zoom 6, centred on 16.274°\u00a0N, 116.228°\u00a0E.")
	if after := p.mapWidget().StateRevision; after != before+1 {
		p.t.Errorf("a run of keys took %d writes", after-before)
	}
	p.keys("Shift+ArrowLeft", "ArrowUp")
	p.announced("17.619°\u00a0N, 110.603°\u00a0E.")
	p.keys("n", "n")
	p.announced("Selected Manila, 2 of 4: 14.6°\u00a0N, 120.98°\u00a0E.")
	p.announced("Zoom 6, centred on 14.6°\u00a0N, 120.98°\u00a0E.") // It was out of view.
	p.focused("Tea route")

	p.reload()
	p.see("tr:has([aria-pressed=true])", "Manila")
	p.until(`Math.abs(` + centreOf(".map-mark.selected circle") + `[0] - ` + centreOf(".map-picture") + `[0]) < 1`)
	p.tabTo("Tea route")
	p.keys("Escape")
	p.announced("Nothing is selected.")
	p.keys("P", "0")
	p.announced("Selected Highlands, 4 of 4")
	p.announced("Zoom 5, centred on 16.274°\u00a0N, 113.415°\u00a0E.")
	p.tabTo("Zoom out")
	p.keys("Enter")
	p.announced("Zoom 4")
	p.keys("Tab", "Enter")
	p.tabTo("Select By sea")
	p.keys("Enter")
	p.see(".map-mark.selected", "By sea")
}

// mapWidget returns the conversation's first widget, once all is saved.
func (p *widgetPage) mapWidget() wire.WidgetInstance {
	p.t.Helper()
	p.settle()
	return servertest.Must[wire.Timeline](p.t, p.rig.person.Client, "GET", "/conversations/"+p.conversation+"/timeline", nil).Instances[0]
}

const centreScript = `((box) => [box.x + box.width / 2, box.y + box.height / 2])(document.querySelector(%s).getBoundingClientRect())`

func centreOf(selector string) string { return script(centreScript, selector) }

func (p *tab) middleOfMap() [2]float64 {
	p.t.Helper()
	return evaluate[[2]float64](p, centreScript, ".map-picture")
}

func TestMapsOnThePage(t *testing.T) {
	t.Parallel()
	rig := newWidgetRig(t, func(config *server.Config) {
		config.AllowPrivate = []netip.Prefix{netip.MustParsePrefix("127.0.0.0/8")}
	})
	const (
		view     = `document.querySelector("clark-map").dataset.view`
		requests = `performance.getEntriesByType("resource").map((file) => file.name)`
		lisbon   = `{"features": [{"id": "a", "label": "Lisboa", "geometry": {"type": "Point", "coordinates": [-9.14, 38.72]}}]}`
	)

	rig.run(t, "a line crosses the antimeridian", func(p *widgetPage) {
		p.showSample("tree")
		if files := evaluate[[]string](p.tab, requests); slices.ContainsFunc(files, func(name string) bool { return strings.Contains(name, "land.js") }) {
			p.t.Errorf("a page without a map loaded %v", files)
		}
		p.show("map", `{"title": "Pacific", "features": [
			{"id": "今週", "label": "東京", "geometry": {"type": "Point", "coordinates": [139.7, 35.7]}},
			{"id": "先週", "label": "San Francisco, where the route comes to its end", "geometry": {"type": "Point", "coordinates": [-122.4, 37.8]}},
			{"id": "route", "label": "Route", "geometry": {"type": "LineString", "coordinates": [[139.7, 35.7], [170, 47], [-160, 49], [-122.4, 37.8]]}},
			{"id": "sea", "label": "Reserve", "geometry": {"type": "Polygon", "coordinates": [[[170, 18], [-165, 18], [-165, 30], [170, 30], [170, 18]], [[-178, 21], [-170, 21], [-170, 27], [-178, 21]]]}}]}`)
		p.see(".drawn", "")
		// The line runs from one point to the other, and is no wider.
		p.until(`((line, [west], [east]) => east - west > 400 && Math.abs(line.left - west) < 4 && Math.abs(line.right - east) < 4)(
			document.querySelector("[data-kind=LineString] path").getBoundingClientRect(), ` + centreOf(`[data-feature="0"] circle`) + `, ` + centreOf(`[data-feature="1"] circle`) + `)`)
		for _, name := range evaluate[[]string](p.tab, requests) {
			if !strings.HasPrefix(name, rig.node.Origin) || strings.Contains(name, "/map-tiles/") {
				p.t.Errorf("an offline map asked for %s", name)
			}
		}
		p.click(`[data-feature="1"] circle`, "")
		p.see("tr:has([aria-pressed=true])", "San Francisco")
		p.audit("-fitted")
		p.click(".map-picture", "")
		p.keys("-", "-", "-", "-")
		p.see(`[data-key="-"][aria-disabled=true]`, "")
		p.keys("+", "Shift+ArrowLeft")
		// Now the edge of the world cuts the line, and its copy is exactly one world away.
		p.until(`(([path, west], picture) => Math.abs(path.left - west.left - picture.width * 512 / 640) < 2)(
			[...document.querySelector(".map-shape[data-kind=LineString]").children].map((e) => e.getBoundingClientRect()),
			document.querySelector(".map-picture svg").getBoundingClientRect())`)
	})

	rig.run(t, "a far corner is exact at the closest zoom", func(p *widgetPage) {
		p.show("map", `{"view": {"center": [151.2153, -33.8568], "zoom": 18}, "features": [
			{"id": "far", "label": "Lisboa", "geometry": {"type": "Point", "coordinates": [-9.14, 38.72]}},
			{"id": "way", "label": "Way", "geometry": {"type": "LineString", "coordinates": [[-9.14, 38.72], [151.2153, -33.8568]]}},
			{"id": "end", "label": "End", "geometry": {"type": "Point", "coordinates": [151.2153, -33.8568]}},
			{"id": "hall", "label": "Hall", "geometry": {"type": "Polygon", "coordinates": [[[151.2153, -33.8568], [151.216, -33.8568], [151.216, -33.8574], [151.2153, -33.8568]]]}}]}`)
		p.see(`[data-key="+"][aria-disabled=true]`, "")
		p.until(`((box, [x, y]) => Math.hypot(box.left - x, box.top - y) < 4)(document.querySelector("[data-kind=Polygon] path").getBoundingClientRect(), ` + centreOf(`[data-feature="2"] circle`) + `)`)
		// The middle of the picture is over Sydney on the basemap too.
		p.until(`((land, [x, y]) => Math.abs(new DOMPoint(x, y).matrixTransform(land.getScreenCTM().inverse()).x - 8192 * (0.5 + 151.2153 / 360)) < 1)(
			document.querySelector(".map-land path"), ` + centreOf(".map-picture") + `)`)
	})

	rig.run(t, "pointers pan, and other tabs follow", func(p *widgetPage) {
		p.show("map", lisbon)
		p.see(".drawn", "")
		other := p.another()
		other.open(evaluate[string](p.tab, "location.href"))
		other.see(".drawn", "")
		at, held := p.middleOfMap(), chromedp.ButtonLeft
		p.do(chromedp.MouseEvent("mousePressed", at[0], at[1], held), chromedp.MouseEvent("mouseMoved", at[0]+90, at[1], held), chromedp.MouseEvent("mouseReleased", at[0]+90, at[1], held))
		for _, page := range []*tab{p.tab, other} {
			page.until(`Math.abs(` + centreOf(".map-mark circle") + `[0] - ` + centreOf(".map-picture") + `[0] - 90) < 1`)
		}
		if state := string(p.mapWidget().State); strings.Contains(state, "selectedId") {
			p.t.Errorf("a drag selected: %s", state)
		}

		call(other, emulation.SetTouchEmulationEnabled, emulation.SetTouchEmulationEnabledParams{Enabled: true})
		at = other.middleOfMap()
		touch := func(downs ...float64) {
			event := input.DispatchTouchEventParams{Type: "touchStart"}
			for _, down := range downs {
				event.TouchPoints = []*input.TouchPoint{{X: at[0] - 100, Y: at[1] + down}}
				call(other, input.DispatchTouchEvent, event)
				event.Type = "touchMove"
			}
			call(other, input.DispatchTouchEvent, input.DispatchTouchEventParams{Type: "touchEnd", TouchPoints: []*input.TouchPoint{}})
		}
		before := evaluate[string](other, view)
		if touch(0, -8, -40); evaluate[string](other, view) != before {
			p.t.Error("a swipe panned a map that was not tapped")
		}
		touch(0)
		other.focused("Map")
		touch(0, -8, -40)
		other.until(view+` !== %s`, before)
		other.settle()

		// With reduced motion, a pan is done by the time that its key is.
		const moved = `((mark, key) => { const before = mark.getAttribute("transform");
			document.querySelector(".map-picture").dispatchEvent(new KeyboardEvent("keydown", {key})); return mark.getAttribute("transform") !== before; })(document.querySelector(".map-mark"), "ArrowLeft")`
		for _, motion := range []string{"no-preference", "reduce"} {
			call(other, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{Features: []*emulation.MediaFeature{{Name: "prefers-reduced-motion", Value: motion}}})
			if atOnce := evaluate[bool](other, moved); atOnce != (motion == "reduce") {
				p.t.Errorf("with the motion %s, moving at once is %v", motion, atOnce)
			}
		}
		other.settle()
		if !evaluate[bool](p.tab, `shown(".map-controls")[0].getBoundingClientRect().top >= shown(".map-picture")[0].getBoundingClientRect().bottom`) {
			p.t.Error("the controls lie over the picture")
		}
		if sizes := evaluate[[]int](p.tab, `shown(".map-controls button").flatMap((b) => [b.offsetWidth, b.offsetHeight])`); !slices.Equal(sizes, slices.Repeat([]int{44}, 6)) {
			p.t.Errorf("the buttons measure %v", sizes)
		}
	})

	rig.run(t, "tiles are chosen in settings", func(p *widgetPage) {
		const key = "the-tile-key"
		provider := servertest.NewTileServer(p.t)
		p.open(rig.node.Origin + wire.ExtensionsPath)
		p.see("#map-tiles", "Tiles are off.")
		p.press("Choose a provider")
		for name, value := range map[string]string{"origin": provider.URL + "/", "template": "/{z}/{x}.png", "attribution": "© <b>Example</b>", "maxZoom": "11"} {
			p.fill("#tile-policy [name="+name+"]", value)
		}
		p.choose("[name=place]", "In a header")
		p.fill("[name=keyName]", "X-Key")
		p.fill("[name=tileKey]", key)
		p.click("#tile-policy button", "Save")
		p.announced("each of {z}, {x} and {y} once")
		p.fill("[name=template]", "/{z}/{x}/{y}.png")
		p.click("#tile-policy button", "Save")
		p.see("#map-tiles", "Maps draw tiles from "+provider.URL+".")
		p.until(`document.querySelector("[name=tileKey]").value === "" && !document.documentElement.outerHTML.includes(%s)`, key)
		p.press("Try a tile")
		p.see("#toast", "sent a tile")
		p.press("Turn tiles off")
		p.see("#map-tiles", "Tiles are off.")
		p.press("Undo last change")
		p.see("#map-tiles", "Maps draw tiles")
		if *screenshots != "" {
			p.photograph("tile-settings.png")
		}

		p.show("map", lisbon)
		p.see(".map-credit", "Tiles from "+provider.URL+": © <b>Example</b>")
		p.see(`image.loaded[href^="/map-tiles/11/972/784"]`, "") // Zoom 12 enlarges the provider's closest.
		p.until(`!document.querySelector("image:not(.loaded)")`)
		if sent := provider.Requests(); len(sent) > 7 || sent[len(sent)-1].Header.Get("X-Key") != key {
			p.t.Errorf("the provider got %d requests, the last with %v", len(sent), sent[len(sent)-1].Header)
		}
		p.audit("-on")
		p.callTool("set_map_tiles", `{"action": "clear"}`)
		p.until(`(document.querySelector("clark-map").scrollIntoView(), // The reply may push it out of sight.
			!document.querySelector(".map-tiles image") && !document.querySelector(".map-credit bdi").textContent)`)
	})
}
