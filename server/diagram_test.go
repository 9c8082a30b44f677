package server_test

import "testing"

func TestAMermaidFlowchartBecomesADiagram(t *testing.T) {
	t.Parallel()
	a := act(t)
	reply := a.do(toolCall{"show_view", args{"mermaid": "graph TD; a[Plan] -->|then| b{Ready?}", "title": "Steps", "layout": "tree"}})
	wantText(t, reply.Text(), "Steps\n- Plan: leads to Ready? (then)\n- Ready?")
	a.shownIn(reply)
	wantText(t, a.result(toolCall{"inspect_ui", args{}}), "2 nodes and 1 edges, tree, TB.")
	wantText(t, a.result(toolCall{"show_view", args{"mermaid": "graph\na-->b\nstyle a fill:red"}}), "mermaid line 3: style", "Nothing was shown")
	wantText(t, a.result(toolCall{"show_view", args{"mermaid": "graph; a-->c; b-->c", "layout": "tree"}}), "two parents")
}
