package web_test

import (
	"encoding/json"
	"fmt"

	"clark/server/servertest"
)

const wideFlow = `flowchart LR
	order((Đơn hàng mới)) --> stock{Is everything in stock?}
	stock -->|yes, all of it| pack[WWW MMM Pack the boxes and print the labels] --> post(発送する 🚚)
	stock -->|no| wait[Wait for the supplier] -->|a week later| stock
	subgraph Accounts
		bill[Send the invoice] <--> bank[Bank]
	end
	order --- bill; bill -->|paid| post`

func diagramTest(p *widgetPage) {
	p.showSample("diagram")
	p.tabTo("Merge")
	p.keys("ArrowDown", "ArrowDown", "Enter")
	p.announced("Selected: Green?; diamond; in Checks; leads to Ship (yes), Fix what failed (no); comes from Run the tests")
	p.reload()
	p.until(`document.querySelectorAll(".diagram-node[data-beside]").length === 3`)
	p.audit("-selected")
	p.tabTo("Green?")
	p.keys("ArrowDown")
	p.focused("Ship")
	p.keys("ArrowLeft", "ArrowRight", "End", "ArrowLeft", "ArrowRight")
	p.until(`document.activeElement === [...document.querySelectorAll(".diagram-node")].at(-1)`)
	p.keys("ArrowUp")
	p.focused("Green?")
	p.keys("Home", " ", "Escape")
	p.announced("Nothing is selected.")

	p.conversation = servertest.NewConversation(p.t, p.rig.person.Client)
	source, _ := json.Marshal(wideFlow)
	p.callTool("show_view", fmt.Sprintf(`{"mermaid": %s, "title": "Orders"}`, source))
	p.reopen()
	p.until(`document.querySelector("[data-flow=LR]")?.closest("clark-widget[data-ready]")`)
	p.tabTo("Đơn hàng mới")
	p.keys("ArrowRight")
	p.focused("Is everything in stock?")
	if !evaluate[bool](p.tab, `[...document.querySelectorAll("svg[data-flow] text")].every((text) => text.getBBox().width <= text.parentNode.querySelector("path, rect").getBBox().width)`) {
		p.t.Error("a text is wider than its shape")
	}
}
