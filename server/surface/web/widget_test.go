package web_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/chromedp/cdproto/input"
	"github.com/chromedp/chromedp"

	"clark/server/servertest"
	"clark/server/wire"
)

// widgetTests has one for each kind of widget, by its name. Each uses only the keyboard.
var widgetTests = map[string]func(p *widgetPage){
	"tree": func(p *widgetPage) {
		p.showSample("tree")
		p.tabTo("Website")
		p.keys("ArrowDown", "ArrowDown", "ArrowRight", "ArrowRight", "Enter")
		p.focused("Payments")
		p.keys("ArrowLeft", "ArrowUp")
		p.focused("Copy")
		p.keys("End")
		p.focused("Team")
		p.keys("Home", "s")
		p.focused("Shop")
		p.audit("-open")
		p.reload()
		p.tabTo("Payments")
		p.see(`:focus[aria-selected=true][aria-level="3"][aria-posinset="1"][aria-setsize="1"]`, "")
		p.keys("Home", "ArrowLeft", " ")
		p.reload()
		p.see("[aria-selected=true][aria-expanded=false]", "Website")
	},
	"map": mapByKeyboard,
	"board": func(p *widgetPage) {
		p.showSample("board")
		p.tabTo("Order tea")
		p.keys(" ")
		p.announced("Lifted Order tea: To do, 1 of 2.")
		p.keys("ArrowRight", "ArrowRight", "Escape")
		p.announced("Order tea is back in To do.")
		p.keys(" ", "ArrowRight", "ArrowDown", " ")
		p.announced("Dropped Order tea: Doing, 2 of 2.")
		p.see(".board-head", "2 / 2")
		p.keys("ArrowLeft", " ", "ArrowRight")
		p.announced("Done, 1 of 2.") // Past the full column.
		p.keys(" ", "Enter")
		p.reload()
		p.see("[data-column=doing] > :last-child", "Order tea")
		p.see("[data-column=done] > [aria-pressed=true]", "Print the menu")
	},
	"diagram": diagramTest,
	"table": func(p *widgetPage) {
		p.showSample("table")
		p.tabTo("Boxes")
		p.keys("Enter")
		p.announced("Sorted by Boxes, ascending.")
		p.keys("Enter")
		p.see("[aria-sort=descending]", "Boxes")
		p.tabTo("Select A-109")
		p.keys(" ", "Tab", " ")
		p.tabTo("Next page")
		p.keys("Enter")
		p.announced("6–10 of 14")
		p.reload()
		p.announced("2 selected")
		p.audit("-paged")
		p.tabTo("Search")
		p.keys(strings.Split("da nang", "")...)
		p.announced("1–2 of 2")
		p.see("tfoot", "Sum 23")
		evaluate[bool](p.tab, `(HTMLAnchorElement.prototype.click = async function () { window.saved = this.download }, true)`)
		p.keys("Tab", "Enter")
		p.until(`window.saved === "Orders.csv"`)
	},
	"line":    chartTest("line", "Feb: Tea 48 boxes · Coffee 29 boxes · Cocoa 22 boxes"),
	"bar":     barTest,
	"area":    chartTest("area", "Feb: Tea 48 boxes"),
	"scatter": chartTest("scatter", "A-112, Boxes 4: Total 46 USD"),
	"donut": func(p *widgetPage) {
		p.showSample("donut")
		p.see(".series-list", "49.5%")
		p.tabTo("Values")
		p.keys("Enter")
		p.see("td", "5200")
	},
	"file":     fileTest,
	"image":    imageTest,
	"gallery":  galleryTest,
	"carousel": carouselTest,
	"video":    videoTest,
	"audio":    audioTest,
	"document": documentTest,
	"metrics":  stillTest("metrics", "48,200", "Down 0.4%"),
	"status":   stillTest("status", "All checks pass"),
	"details":  stillTest("details", "Cần Thơ"),
	"progress": func(p *widgetPage) {
		p.show("progress", `{"value": 3, "max": 8}`)
		p.see("small", "3 of 8 · 37.5%")
		stillTest("progress", "In progress")(p)
	},
	"code": func(p *widgetPage) {
		p.showSample("code")
		p.tabTo("shop/price.go")
		p.show("code", `{"code": "if admin /*\u202e <b>*/ {", "truncated": true}`)
		p.see("pre", "/*⟨U+202E⟩ <b>*/")
		p.see(".caution", "hidden characters")
	},
	"diff": func(p *widgetPage) {
		p.showSample("diff")
		p.tabTo("shop/price.go")
		p.keys("Enter")
		p.seeNo("[data-kind=add]", "")
		p.keys("Enter")
		p.see("[data-kind=add]", "14")
	},
	"timeline": func(p *widgetPage) {
		p.showSample("timeline")
		p.tabTo("Delivered")
		p.keys("Tab", "Enter")
		p.reload()
		p.see("[aria-pressed=true]", "10 March 2026, 14:40")
	},
	"calendar": func(p *widgetPage) {
		p.showSample("calendar")
		p.tabTo("Sun, 1 March")
		p.keys("ArrowDown", "ArrowRight", "ArrowRight")
		p.focused("Tue, 10 March 2026, 2 events")
		p.keys("Enter")
		p.announced("16:00 Tasting")
		p.audit("-month")
		p.keys("Shift+Tab", "Shift+Tab", "Enter")
		p.announced("Week of 9 March 2026")
		p.keys("Shift+Tab", "Shift+Tab", "Enter")
		p.reload()
		p.see(".days", "Supplier call")
	},
	"list": func(p *widgetPage) {
		p.showSample("list")
		p.tabTo("Select Coffee")
		p.keys(" ", "Tab", "Enter")
		p.see(".prose", "Reorder: Coffee")
		p.reload()
		p.see("[data-pick=coffee]:checked", "")
	},
	"form": func(p *widgetPage) {
		p.showSample("form")
		p.tabTo("Guests")
		p.keys("ArrowRight", "Tab", "ArrowDown", "Tab", " ", "Tab", "Enter")
		p.focused("Name of the party") // It is required.
		p.keys("S", "i", "x")
		p.reload()
		p.tabTo("Name of the party")
		p.keys("Enter")
		p.announced("Sent")
		p.see(".prose", "Name of the party: Six")
		p.see(".plain", "Guests: 5\nDrink: tea\nSend a reminder: Yes")
	},
	"choice": func(p *widgetPage) {
		p.showSample("choice")
		p.tabTo("North")
		p.keys("ArrowRight")
		p.reload()
		p.see("label:has(:checked)", "Central")
	},
	"input": func(p *widgetPage) {
		p.showSample("input")
		p.tabTo("Boxes")
		p.keys("ArrowUp", "ArrowUp")
		p.reload()
		p.see("[type=number]", "14")
	},
	"search": func(p *widgetPage) {
		p.showSample("search")
		p.tabTo("Find")
		p.keys("t", "r", "à")
		p.reload()
		p.see("[data-search]", "trà")
	},
	"filter": func(p *widgetPage) {
		p.showSample("filter")
		p.tabTo("Month")
		p.keys("Enter")
		p.announced("March 2026")
		p.reload()
		p.see("[data-event][aria-pressed=true]", "Month")
	},
	"youtube": func(p *widgetPage) {
		p.showSample("youtube")
		p.tabTo("Watch on YouTube")
		p.see(`clark-widget a[href="https://www.youtube.com/watch?v=aqz-KE-bpKQ"][rel~=noreferrer]`, "")
	},
	"action": func(p *widgetPage) {
		p.show("action", `{"label": "Greet", "emphasis": "primary", "icon": "send", "action": {"kind": "invoke", "tool": "run_command", "args": {"command": "echo hello"}}}`)
		p.tabTo("Greet")
		p.keys("Enter", "Tab", "Enter")
		p.see("clark-widget pre", "command: echo hello")
		p.announced("Done")
		p.see(".activity[data-status=done]", "echo hello")
	},
	"overview": func(p *widgetPage) {
		p.showSample("overview")
		p.tabTo("Region")
		p.keys("ArrowDown")
		p.announced("1–5 of 5")
		p.keys("Shift+Tab", "h", "a", "i")
		p.announced("1–2 of 2")
		p.audit("-rows")
		p.tabTo("Rows")
		p.keys("ArrowRight", "Enter")
		p.reload()
		p.until(`shown(".plot [data-reading]").length === 5`)
		p.see("[data-search]", "hai")
		if seen := p.callTool("inspect_ui", "{}").Answers()[0].Blocks[0].Result; !strings.Contains(seen, `{"region":"North","words":"hai"}. Open tab: Chart.`) {
			p.t.Errorf("Clark sees %q", seen)
		}
	},
}

func chartTest(name, second string) func(*widgetPage) {
	return func(p *widgetPage) {
		p.showSample(name)
		p.keys("Tab", "End", "Home", "ArrowRight")
		p.announced(second)
	}
}

func barTest(p *widgetPage) {
	chartTest("bar", "Feb: Tea 48 boxes · Coffee 29 boxes")(p)
	p.audit("-upright")
	p.show("bar", fmt.Sprintf(`{"datasetRef": %q}`, p.dataset(`{"name": "Results", "columns": ["Department", "Result", "Plan"],
		"rows": [["Research and development", -120, -100], ["Customer support", 45, 60], ["Sales", 310, 280]]}`)))
	p.see(".bar-row", "Research and development")
	p.keys("Tab", "End")
	p.announced("Sales: Result 310")
}

// stillTest is for a widget that only shows something, and can be pinned.
func stillTest(name string, texts ...string) func(*widgetPage) {
	return func(p *widgetPage) {
		p.showSample(name)
		for _, text := range texts {
			p.see("clark-widget", text)
		}
		p.tabTo("Pin")
		p.keys("Enter")
		p.see("#pins summary", "")
	}
}

func TestEachWidgetByKeyboard(t *testing.T) {
	t.Parallel()
	rig := newWidgetRig(t)
	for _, definition := range servertest.Must[wire.WidgetDefinitions](t, rig.person.Client, "GET", "/widgets", nil).Widgets {
		if test := widgetTests[definition.Name]; test != nil {
			rig.run(t, definition.Name, test)
		} else {
			t.Errorf("%s has no test", definition.Name)
		}
	}
}

func TestWidgetsOnThePage(t *testing.T) {
	t.Parallel()
	rig := newWidgetRig(t)
	const loaded = `performance.getEntriesByType("resource").map((file) => file.name.split("/widgets/")[1] ?? "").filter((name) => /\.(js|css)$/.test(name))`

	rig.run(t, "arrives live, and follows other tabs", func(p *widgetPage) {
		p.open(rig.node.Origin + "/app/c/" + p.conversation)
		p.until(`document.body.dataset.live`)
		if files := evaluate[[]string](p.tab, loaded); len(files) > 0 {
			p.t.Errorf("a page without widgets loaded %v", files)
		}
		instanceID := p.callTool("show_view", `{"widget": "tree", "props": `+p.sample("tree")+`}`).Timeline.Instances[0].InstanceID
		p.see("clark-widget[data-ready]", "Copy")
		if files := evaluate[[]string](p.tab, loaded); !slices.Contains(files, "tree.js") || slices.Contains(files, "board.js") {
			p.t.Errorf("a page with a tree loaded %v", files)
		}

		other := p.another()
		other.open(evaluate[string](p.tab, "location.href"))
		other.see("clark-widget[data-ready]", "")
		other.click(".tree-label", "Copy")
		other.press("Pin above")
		p.see("#messages [aria-selected=true]", "Copy")
		p.click("#pins summary", "Launch plan")
		p.see("#pins [data-ready] [aria-selected=true]", "Copy")
		p.click("#pins .tree-label", "Shop")
		other.see("#messages [aria-selected=true]", "Shop")

		p.callTool("show_view", fmt.Sprintf(`{"widget": "tree", "instanceId": %q, "props": {"title": "Launch plan", "nodes": [{"id": "shop", "label": "Store"}]}}`, instanceID))
		p.see("#pins [aria-selected=true]", "Store")
		p.see("#messages summary", "Launch plan was updated later")
		// Until the other tab has drawn all this too, its button is still moving.
		other.see("#messages summary", "Launch plan was updated later")
		other.see("#messages [data-ready] [aria-selected=true]", "Store")
		other.until(`shown("#messages .prose", "Here it is.").length === 2 && !shown("#stop").length`)
		other.click("#messages .pin", "")
		p.seeNo("#pins", "")
	})

	rig.run(t, "a dragged card waits for its approval", func(p *widgetPage) {
		p.show("board", `{"columns": [{"id": "todo", "title": "To do"}, {"id": "done", "title": "Done"}], "cards": [{"id": "tea", "columnId": "todo", "title": "Tea"}],
			"action": {"kind": "invoke", "tool": "run_command", "args": {"command": "rm -rf {{cardId}}"}}}`)
		from, to := p.centre(".board-card"), p.centre("[data-column=done]")
		held := chromedp.ButtonLeft
		p.do(chromedp.MouseEvent("mousePressed", from[0], from[1], held), chromedp.MouseEvent("mouseMoved", to[0], to[1], held), chromedp.MouseEvent("mouseReleased", to[0], to[1], held))
		p.see("[data-column=done]", "Pending")
		p.announced("Needs your decision")
		p.audit("-pending")
		p.press("Deny")
		p.see("[data-column=todo]", "Tea")
		p.announced("It did not go through")
	})

	rig.run(t, "a finger moves a card, and answers get lost", func(p *widgetPage) {
		p.showSample("board")
		// The next answers to an action never arrive, though the server has had the request.
		evaluate[bool](p.tab, `(window.lose = 1, ((real) => window.fetch = async (...args) => {
			const response = await real(...args);
			if (window.lose-- > 0) throw new TypeError("lost");
			return response;
		})(fetch), true)`)
		from, to := p.centre("[data-id=tea] .grip"), p.centre("[data-id=lease] .grip")
		touch := func(kind input.DispatchTouchEventType, at ...[2]float64) {
			event := input.DispatchTouchEventParams{Type: kind, TouchPoints: []*input.TouchPoint{}}
			for _, point := range at {
				event.TouchPoints = append(event.TouchPoints, &input.TouchPoint{X: point[0], Y: point[1] - 8})
			}
			call(p.tab, input.DispatchTouchEvent, event)
		}
		touch("touchStart", from)
		touch("touchMove", [2]float64{from[0] + 40, from[1]})
		touch("touchMove", to)
		touch("touchEnd")
		p.see("clark-widget[data-revision='2']:not([data-working]) [data-column=done]", "Order tea")
		p.seeNo(".widget-card > .problem:not(:empty)", "")

		evaluate[bool](p.tab, `(window.lose = Infinity, shown("[data-id=menu]")[0].focus(), true)`)
		p.keys(" ", "ArrowRight", " ")
		p.see("[data-column=doing] > [data-uncertain]", "Print the menu")
		p.reload()
		p.see("clark-widget[data-revision='3'] [data-column=doing]", "Print the menu")
	})

	rig.run(t, "every kind of field, and long texts", func(p *widgetPage) {
		options := `"options": [{"value": "a", "label": "Assam"}, {"value": "b", "label": "Bancha"}]`
		p.show("form", `{"submitLabel": "Save", "action": {"kind": "view", "operation": "pin"}, "fields": [
			{"name": "a", "label": "Notes", "kind": "textarea"}, {"name": "b", "label": "Stay", "kind": "date-range", "value": ["2026-03-01", "2026-03-04"]},
			{"name": "c", "label": "Hour", "kind": "time", "value": "09:30"}, {"name": "d", "label": "Teas", "kind": "multiselect", `+options+`},
			{"name": "e", "label": "First", "kind": "radio", `+options+`}, {"name": "f", "label": "Next", "kind": "chips", "value": "a", `+options+`},
			{"name": "g", "label": "Agreed", "kind": "checkbox", "required": true}]}`)
		p.keys("Tab", "x", "Enter", "y")
		p.tabTo("Assam")
		p.keys(" ", "Tab", " ", "Tab", "ArrowDown")
		p.click("[data-kind=chips] label", "Assam")
		p.tabTo("Agreed")
		p.keys(" ", "Tab", "Enter")
		p.see("#pins summary", "Form")
		state := servertest.Must[wire.Timeline](p.t, rig.person.Client, "GET", "/conversations/"+p.conversation+"/timeline", nil).Instances[0].State
		if want := `{"values":{"a":"x\ny","b":["2026-03-01","2026-03-04"],"c":"09:30","d":["a","b"],"e":"b","f":null,"g":true},"submitted":true}`; string(state) != want {
			p.t.Errorf("the state is %s", state)
		}
		p.audit("-form")

		long := strings.Repeat("W", 60)
		var rows []string
		for i := range 30 {
			rows = append(rows, fmt.Sprintf(`["%d%s", %d, %d]`, i, long, (i-8)*123456, i*i*999))
		}
		ref := p.dataset(`{"name": "Long", "columns": ["` + long + `", "Up", "Down"], "rows": [` + strings.Join(rows, ",") + `]}`)
		p.show("overview", strings.NewReplacer("LONG", long, "REF", ref).Replace(`{"title": "LONG", "layout": {"kind": "grid", "children": [
			{"kind": "widget", "widget": "bar", "props": {"datasetRef": "REF"}},
			{"kind": "widget", "widget": "table", "props": {"datasetRef": "REF", "pageSize": 5}},
			{"kind": "widget", "widget": "list", "props": {"itemActionLabel": "LONG", "items": [{"id": "a", "title": "LONG", "meta": "LONG"}]}},
			{"kind": "widget", "widget": "choice", "props": {"label": "LONG", "kind": "chips", "options": [{"value": "a", "label": "LONG"}]}},
			{"kind": "widget", "widget": "details", "props": {"items": [{"label": "LONG", "value": "LONG"}]}}]}}`))
	})

	rig.run(t, "every widget is a part", func(p *widgetPage) {
		library := servertest.Must[wire.WidgetDefinitions](p.t, rig.person.Client, "GET", "/widgets", nil).Widgets
		for group := range slices.Chunk(library[:len(library)-1], 12) {
			var parts []string
			for _, definition := range group {
				parts = append(parts, fmt.Sprintf(`{"kind": "widget", "widget": %q, "props": %s}`, definition.Name, p.sample(definition.Name)))
			}
			p.callTool("show_view", `{"widget": "overview", "props": {"layout": {"kind": "stack", "children": [{"kind": "divider"},
				{"kind": "collapsible", "label": "More", "open": true, "children": [{"kind": "grid", "children": [`+strings.Join(parts, ",")+`]}]}]}}}`)
		}
		p.reopen()
		p.until(`shown("[data-node]").length === %s`, len(library)-1)
		p.click(".tree-label", "Copy")
		p.reload()
		p.see("[aria-selected=true]", "Copy")
	})

	rig.run(t, "library", func(p *widgetPage) {
		p.open(rig.node.Origin + "/app/settings/widgets")
		p.see("#entry-table", "Built-in")
		p.see("#entry-table", "Stable")
		p.see("#system-cards", "An illustration")
		p.see("#sample-table[data-ready]", "")
		p.click("#sample-table [aria-label='Next page']", "")
		p.see("#sample-table", "6–10 of 14")
		p.see("#sample-action[data-ready]", "")
		p.press("Run the tests")
		p.announced("nothing ran")
		p.choose("[name=family]", "Charts")
		p.seeNo("#system-cards, #entry-table", "")
		p.fill("[name=q]", "DÔNUT")
		p.until(`shown(".library-entry").length === 1`)
	})
}
