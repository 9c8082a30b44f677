package widget

import (
	"cmp"
	"encoding/csv"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"os/exec"
	"strings"
	"testing"

	"clark/db"
	"clark/server/wire"
)

// trial is a widget outside any conversation.
type trial struct {
	testing.TB
	wire.RawView
	kind kind
	h    *holdings
}

// try shows a widget. "rows" names a dataset of those rows, if there are any.
func try(t testing.TB, name, props string, rows ...string) (*trial, error) {
	t.Helper()
	k, err := catalogue().find(name)
	if err != nil {
		return nil, err
	}
	h, err := sampleHoldings(t.Context())
	var loose map[string]any
	if err := cmp.Or(err, json.Unmarshal([]byte(props), &loose)); err != nil {
		t.Fatalf("%s: %v", props, err)
	}
	h.canCall = func(tool string) bool { return tool == "run_command" }
	w := &trial{TB: t, kind: k, h: h}
	w.h.samples["rows"] = wire.NewDataset{Rows: db.Map(rows, func(row string) json.RawMessage { return json.RawMessage(row) })}
	w.RawView, err = prepare(t.Context(), w.h, k, loose, nil)
	return w, err
}

func show(t testing.TB, name, props string, rows ...string) *trial {
	t.Helper()
	w, err := try(t, name, props, rows...)
	if err != nil {
		t.Fatal(err)
	}
	return w
}

func (w *trial) send(event, input string) *trial {
	w.Helper()
	if _, err := react(w.Context(), w.h, w.kind, &w.RawView, event, json.RawMessage(input)); err != nil {
		w.Fatalf("%s %s: %v", event, input, err)
	}
	return w
}

func (w *trial) refuses(event, input, want string) {
	w.Helper()
	before := string(w.State)
	_, err := react(w.Context(), w.h, w.kind, &w.RawView, event, json.RawMessage(input))
	if wire.CodeOf(err) != wire.CodeInvalidInput || !strings.Contains(err.Error(), want) || string(w.State) != before {
		w.Errorf("%s %s = %v with the state %s, want a refusal with %q", event, input, err, w.State, want)
	}
}

// says checks the text alternative and the summary together.
func (w *trial) says(want string) *trial {
	w.Helper()
	if text, summary, err := w.kind.words(w.RawView); err != nil || !strings.Contains(text+"\n"+summary, want) {
		w.Errorf("got %q and %q (%v), want %q", text, summary, err, want)
	}
	return w
}

// many fills a format with each number below a count.
func many(count int, format string) string {
	items := make([]string, count)
	for i := range items {
		items[i] = strings.ReplaceAll(format, "#", fmt.Sprint(i))
	}
	return strings.Join(items, ",")
}

func TestEverySampleIsAcceptedAndHasWords(t *testing.T) {
	t.Parallel()
	for _, k := range catalogue() {
		w := show(t, k.describe().name, k.describe().sample)
		if text, summary, err := k.words(w.RawView); text == "" || summary == "" || err != nil || !json.Valid(k.propsSchema().document()) {
			t.Errorf("%s has the text %q and the summary %q: %v", k.describe().name, text, summary, err)
		}
	}
}

func TestPropsAreRefusedWithTheReason(t *testing.T) {
	t.Parallel()
	nested := func(depth int, open, inner string) string {
		return strings.ReplaceAll(many(depth, open), "[,", "[") + inner + strings.Repeat("]}", depth)
	}
	node, column := `{"id": "n#", "label": "N"}`, `"columns": [{"id": "c", "title": "C", "limit": 1}]`
	field := func(fields string) string {
		return `{"submitLabel": "Go", "action": {"kind": "view"}, "fields": [{` + fields + `}]}`
	}
	command := func(line string) string {
		return `{"submitLabel": "Go", "fields": [{"name": "a", "label": "A", "kind": "text"}], "action": {"kind": "invoke", "tool": "run_command", "args": {"command": ` + string(encode(line)) + `}}}`
	}
	part := func(rest string) string {
		return `{"state": {"s": {"type": "string"}}, "layout": {"kind": "widget", "widget": "search", "props": {"label": "S"}, ` + rest + `}}`
	}
	for _, c := range []struct{ widget, props, want string }{
		{"pie", `{}`, `there is no widget "pie"`},
		{"tree", `{}`, "props.nodes is missing"},
		{"tree", `{"nodes": [` + many(200, node) + `]}`, ""},
		{"tree", `{"nodes": [` + many(201, node) + `]}`, "201 nodes, and the limit is 200"},
		{"tree", `{"nodes": [` + nested(11, `{"id": "b#", "label": "B", "children": [`, node) + `]}`, ""},
		{"tree", `{"nodes": [` + nested(12, `{"id": "b#", "label": "B", "children": [`, node) + `]}`, "13 deep"},
		{"tree", `{"nodes": [` + nested(900, `{"id": "b#", "label": "B", "children": [`, node) + `]}`, "nested too deeply"},
		{"tree", `{"nodes": [` + node + `], "initiallyExpanded": ["n#"]}`, "not a node with children"},
		{"tree", `{"nodes": [{"id": "a", "label": "A", "href": "x"}]}`, `props.nodes[0] has the unknown field "href"`},
		{"tree", `{"nodes": [{"id": "a", "label": "A", "icon": "cat"}]}`, `must be one of ["branch"`},
		{"tree", `{"nodes": [{"id": 1, "label": "A"}]}`, "props.nodes[0].id must be text"},
		{"tree", `{"nodes": [{"id": "a", "label": "a\u202eb"}]}`, "hidden character U+202E"},
		{"tree", `{"nodes": [{"id": "a", "label": "a\nb"}]}`, "one line"},
		{"tree", `{"nodes": [{"id": "a", "label": "👩\u200d💻\ufe0f\u200c", "secondary": null}]}`, ""},
		{"tree", `{"nodes": [{"id": "a", "label": "` + strings.Repeat("😀", 101) + `"}]}`, "202 characters, and the limit is 200"},
		{"board", `{` + column + `, "cards": [{"id": "c", "columnId": "c", "title": "T"}]}`, `"c" is used twice`},
		{"board", `{` + column + `, "cards": [{"id": "a", "columnId": "x", "title": "T"}]}`, "which the board does not have"},
		{"board", `{` + column + `, "cards": [` + many(2, `{"id": "a#", "columnId": "c", "title": "T"}`) + `]}`, "than its limit of 1"},
		{"board", `{` + column + `, "cards": [], "action": {"kind": "agent"}}`, "invoke or workflow"},
		{"table", `{"datasetRef": "sample:orders", "columns": ["Town"]}`, `no column "Town": it has ["Order"`},
		{"table", `{"datasetRef": "sample:orders", "pageSize": 4}`, "at least 5"},
		{"table", `{"datasetRef": "sample:orders", "rowIdField": "City"}`, "used twice"},
		{"table", `{"datasetRef": "sample:orders", "totals": [{"column": "City", "fn": "sum"}]}`, "must be numbers, but row 1"},
		{"table", `{"datasetRef": "sample:orders", "totals": [{"column": "Boxes", "fn": "sum", "value": "9"}]}`, `unknown field "value"`},
		{"bar", `{"datasetRef": "sample:events"}`, "no column of numbers"},
		{"donut", `{"datasetRef": "sample:figures", "series": ["change"]}`, "cannot draw -0.4"},
		{"scatter", `{"datasetRef": "sample:sales", "x": "Month", "y": ["Tea"]}`, `"Month" must be numbers`},
		{"calendar", `{"datasetRef": "sample:events", "month": "March"}`, "such as 2026-03"},
		{"calendar", `{"datasetRef": "sample:sales", "month": "2026-03"}`, "a column of dates"},
		{"timeline", `{"entries": [], "timezone": "Mars/Base"}`, "such as Europe/Lisbon"},
		{"timeline", `{"entries": [{"id": "a", "at": "today", "title": "T"}]}`, "ISO 8601"},
		{"progress", `{"value": 3}`, "either value and max, or steps"},
		{"progress", `{"value": 3, "max": 2}`, "no more than max"},
		{"code", `{"code": "` + strings.Repeat(`x\r\n`, 400) + `"}`, ""},
		{"code", `{"code": "` + strings.Repeat(`x\n`, 401) + `"}`, "401 lines"},
		{"diff", `{"files": [{"path": "p", "hunks": [{"oldStart": 1, "newStart": 1, "lines": [` + many(601, `{"kind": "add", "text": ""}`) + `]}]}]}`, "601 lines"},
		{"form", field(`"name": "apiKey", "label": "Yours", "kind": "text"`), "asks for a secret"},
		{"form", field(`"name": "a", "label": "Mật khẩu", "kind": "text"`), "asks for a secret"},
		{"form", field(`"name": "max_tokens", "label": "Passengers to pin down", "kind": "number"`), ""},
		{"form", field(`"name": "a", "label": "A", "kind": "select"`), "needs options"},
		{"form", field(`"name": "a", "label": "A", "kind": "slider", "value": 101`), "at most 100"},
		{"input", `{"label": "Password", "kind": "text"}`, "asks for a secret"},
		{"input", `{"label": "Enter your bank PIN:", "kind": "text"}`, "asks for a secret"},
		{"input", `{"label": "Token budget", "kind": "text"}`, ""},
		{"input", `{"label": "Token budget and token", "kind": "text"}`, "asks for a secret"},
		{"action", `{"label": "Go", "action": {"kind": "invoke", "tool": "launch"}}`, "which you do not have"},
		{"action", `{"label": "Go", "action": {"kind": "agent", "tool": "run_command"}}`, "only for the kind invoke"},
		{"form", command(`echo {{b}}`), `inputs are only ["a"]`},
		{"form", command(`cd x && echo --to={{a}} | wc`), ""},
		{"form", command(`echo "{{a}}"`), "outside any quotes"},
		{"form", command(`echo '{{a}}'`), "outside any quotes"},
		{"form", command("echo `echo {{a}}`"), "outside any quotes"},
		{"form", command(`echo \{{a}}`), "outside any quotes"},
		{"form", command("cat <<E\n{{a}}\nE"), "outside any quotes"},
		{"form", command(`{{a}} x`), "among the arguments"},
		{"overview", `{"layout": {"kind": "split", "children": [{"kind": "divider"}]}}`, "exactly 2"},
		{"overview", `{"layout": {"kind": "tabs", "children": [` + many(2, `{"kind": "divider"}`) + `]}}`, "each with a label"},
		{"overview", `{"layout": ` + nested(5, `{"kind": "stack", "children": [`, `{"kind": "divider"}`) + `}`, "more than 5 deep"},
		{"overview", `{"layout": {"kind": "row", "children": [` + many(4, `{"kind": "row", "children": [`+many(9, `{"kind": "divider"}`)+`]}`) + `]}}`, "41 nodes"},
		{"youtube", `{"title": "T", "videoId": "https://youtu.be/aqz-KE-bpKQ"}`, "the 11 letters"},
		{"youtube", `{"title": "T", "videoId": "aqz&list=pK"}`, "the 11 letters"},
		{"filter", `{"period": "year"}`, "week"},
		{"filter", `{"date": "2026-02-30"}`, "not a date"},
		{"filter", `{"timezone": "Mars/Base"}`, "timezone is"},
		{"overview", `{"layout": {"kind": "widget", "widget": "overview"}}`, "there is no widget"},
		{"overview", `{"layout": {"kind": "widget", "widget": "status"}}`, "in the part status0, props.label is missing"},
		{"overview", part(`"feed": [{"op": "query", "key": "s"}]`), "takes no feed"},
		{"overview", part(`"on": [{"event": "row.select", "steps": [{"op": "set", "key": "s"}]}]`), "a search has query.change"},
		{"overview", part(`"on": [{"event": "query.change", "steps": [{"op": "set", "key": "t"}]}]`), "not declared"},
		{"overview", part(`"on": [{"event": "query.change", "steps": [{"op": "count", "key": "s", "field": "query"}]}]`), "of the type number"},
	} {
		_, err := try(t, c.widget, c.props)
		if (err == nil) != (c.want == "") || err != nil && (wire.CodeOf(err) != wire.CodeInvalidInput || !strings.Contains(err.Error(), c.want)) {
			t.Errorf("%s %s = %v, want %q", c.widget, wire.Cut(c.props, 200), err, c.want)
		}
	}
}

func TestBoardRefusesImpossibleMoves(t *testing.T) {
	t.Parallel()
	move := func(card, from, to string, position int) string {
		return string(encode(wire.BoardMove{CardID: card, FromColumnID: from, ToColumnID: to, Position: position}))
	}
	w := show(t, "board", board().describe().sample)
	w.refuses("board.move", move("tea", "done", "doing", 0), "not in the column")
	w.refuses("board.move", move("tea", "todo", "todo", 2), "past the end")
	w.send("board.move", move("tea", "todo", "doing", 1)).refuses("board.move", move("menu", "todo", "doing", 0), "is full")
	w.send("board.move", move("tea", "doing", "doing", 0)).says("Doing (2) | Order tea (id tea) | Paint the sign")
}

func TestTableSortsSearchesAndTotals(t *testing.T) {
	t.Parallel()
	w := show(t, "table", `{"datasetRef": "rows", "searchable": true, "selection": "single", "totals": [{"column": "n", "fn": "sum"}, {"column": "n", "fn": "count"}]}`,
		`{"name": "Đà Lạt", "n": 10}`, `{"n": 0.1, "name": "zebra"}`, `{"name": "Éclair"}`, `{"name": "apple", "n": 0.2}`)
	w.send("table.sort", `{"column": "name"}`).says("apple | 0.2\nĐà Lạt | 10\nÉclair | \nzebra").says("sum of n = 10.3, count of n = 3")
	w.send("table.sort", `{"column": "n", "direction": "desc"}`).says("Đà Lạt | 10\napple | 0.2\nzebra | 0.1\nÉclair")
	w.send("query.change", `{"query": "LAT da"}`).says("rows 1 to 1 of the 1 that match, out of 4").says("sum of n = 10,")
	w.refuses("row.select", `{"rowIds": ["5"]}`, "nothing with the id")
	w.refuses("row.select", `{"rowIds": ["1", "2"]}`, "only one")
	w.refuses("table.page", `{"page": 1}`, "no page 1")
	w.send("row.select", `{"rowIds": ["4"]}`).says("Row 4: apple | 0.2")

	// In another dataset, row 4 is another record.
	w.Props = json.RawMessage(strings.Replace(string(w.Props), `"datasetRef":"rows"`, `"datasetRef":"others"`, 1))
	if err := w.kind.renew(&w.RawView); err != nil || strings.Contains(string(w.State), "selected") {
		t.Errorf("the state is %s, %v", w.State, err)
	}
}

func TestDatasetsKeepTheirValues(t *testing.T) {
	t.Parallel()
	var in wire.NewDataset
	_ = json.Unmarshal([]byte(`{"rows": [{"id": 12345678901234567891, "zip": "007", "on": "2026-03-10", "ok": true}, {"late": "1.5", "id": null}]}`), &in)
	d, err := parseDataset(in)
	want := "[{id number} {zip text} {on date} {ok boolean} {late number}] [[12345678901234567891 007 2026-03-10 true ] [    1.5]]"
	if got := fmt.Sprint(d.Columns, d.Rows); got != want || err != nil {
		t.Errorf("got %s, %v", got, err)
	}
	for document, want := range map[string]string{
		`{"rows": []}`:                                 "at least one column",
		`{"rows": [[1]]}`:                              "rows[0] has more cells",
		`{"rows": [7]}`:                                "an array or an object",
		`{"rows": [{"a": {"b": 1}}]}`:                  `under "a"`,
		`{"columns": ["a", " a"], "rows": []}`:         "a name of its own",
		`{"rows": [{` + many(201, `"c#": 1`) + `}]}`:   "200 columns",
		`{"rows": [` + many(50_001, `{"a": 1}`) + `]}`: "50000 rows",
	} {
		var in wire.NewDataset
		_ = json.Unmarshal([]byte(document), &in)
		if _, err := parseDataset(in); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s = %v, want %q", wire.Cut(document, 80), err, want)
		}
	}
}

func TestChartsAndTimes(t *testing.T) {
	t.Parallel()
	var rows []string
	for i := range 501 {
		rows = append(rows, fmt.Sprintf(`{"k": "k%d", "v": %d}`, i, i))
	}
	show(t, "line", `{"datasetRef": "rows"}`, rows...).says("500 of 501 rows")
	show(t, "donut", `{"datasetRef": "rows"}`, rows...).says("k494 | 494\nOther | 121771")
	show(t, "metrics", `{"datasetRef": "rows", "unit": "kg"}`, `{"Tea": 4, "Cocoa": 2}`).says("Tea: 4 kg\nCocoa: 2 kg")
	show(t, "calendar", `{"datasetRef": "rows", "month": "2026-03", "timezone": "Asia/Ho_Chi_Minh"}`,
		`{"start": "2026-02-28T18:30:00Z", "title": "Late", "end": "2026-03-03T00:00"}`).
		says("2026-03-01: 01:30 Late\n2026-03-02: Late\nThe month view").
		refuses("date.select", `{"date": "2026-02-30"}`, "not a date")
}

func TestPartsMeetThroughSharedState(t *testing.T) {
	t.Parallel()
	picker := `{"kind": "widget", "widget": "choice", "props": {"label": "Drink", "kind": "radio", "options": [{"value": "Tea", "label": "T"}, {"value": "Cocoa", "label": "C"}]},
		"on": [{"event": "choice.change", "steps": [{"op": "select-field", "key": "drink", "field": "value"}]}]}`
	w := show(t, "overview", `{"state": {"drink": {"type": "string", "initial": "Cocoa"}}, "layout": {"kind": "row", "children": [`+picker+`,`+picker+`,
		{"kind": "widget", "widget": "line", "props": {"datasetRef": "sample:sales"}, "feed": [{"op": "filter-equals", "field": "series", "key": "drink"}]}]}}`)
	w.says("choice1: Drink: Cocoa").says("Month | Cocoa\n")
	w.send("state.event", `{"event": "choice.change", "payload": {"value": "Tea"}}`).says("choice2: Drink: Tea").says("Month | Tea\n")
	w.refuses("state.event", `{"event": "choice.change", "payload": {"value": "Gin"}}`, "one of its options")
	w.refuses("state.event", `{"part": "line3", "event": "choice.change"}`, "no such part")

	w = show(t, "overview", overview(nil).describe().sample).send("state.event", `{"event": "table.page", "payload": {"page": 1}}`).says("rows 6 to 10 of 14")
	w.send("state.event", `{"event": "query.change", "payload": {"query": "A-10"}}`).says("rows 1 to 5 of the 9 that match")
	clear(w.h.datasets)
	if w.send("tab.select", `{"part": "tabs4", "index": 1}`).says("Open tab: Chart"); len(w.h.datasets) > 0 {
		t.Error("opening a tab read a dataset")
	}

	for _, c := range []struct{ key, step, want string }{
		{`"number"`, `"op": "set", "value": 7`, `7`},
		{`"boolean"`, `"op": "toggle"`, `true`},
		{`"string"`, `"op": "copy", "from": "other"`, `"x"`},
		{`"number"`, `"op": "count", "field": "selected"`, `2`},
		{`"string-list"`, `"op": "take", "field": "selected", "count": 1`, `["i0"]`},
		{`"string-list", "initial": ["i1", "z"]`, `"op": "toggle", "field": "selected"`, `["z","i0"]`},
		{`"string-list", "initial": ["i1", "z"]`, `"op": "append", "field": "selected"`, `["i1","z","i0"]`},
		{`"string-list", "initial": ["i1", "z"]`, `"op": "remove", "field": "selected"`, `["z"]`},
		{`"string"`, `"op": "map-field", "field": "selected", "map": {"i0": "one"}, "fallback": "more"`, `"more"`},
	} {
		show(t, "overview", `{"state": {"k": {"type": `+c.key+`}, "other": {"type": "string", "initial": "x"}}, "layout": {"kind": "widget", "widget": "list",
			"props": {"selection": "multi", "items": [`+many(2, `{"id": "i#", "title": "I"}`)+`]}, "on": [{"event": "selection.change", "steps": [{"key": "k", `+c.step+`}]}]}}`).
			send("state.event", `{"event": "selection.change", "payload": {"selected": ["i0", "i1"]}}`).says(`{"k":` + c.want + `,`)
	}
}

func noise(random *rand.Rand, alphabet string) string {
	letters, text := []rune(alphabet), make([]rune, random.IntN(8))
	for i := range text {
		text[i] = letters[random.IntN(len(letters))]
	}
	return string(text)
}

func TestExportedCellsCannotBecomeFormulas(t *testing.T) {
	t.Parallel()
	random := rand.New(rand.NewPCG(1, 2))
	for range 20_000 {
		cells := []string{noise(random, "=+-@＝ \t\r\n;,\"a1.\u200b"), noise(random, "=-;,\" a1")}
		var out strings.Builder
		writeRecord(&out, []int{0, 1}, cells)
		// As spreadsheets read it that split at commas, at semicolons and at tabs.
		for _, separator := range ",;\t" {
			reader := csv.NewReader(strings.NewReader(out.String()))
			reader.Comma, reader.LazyQuotes, reader.FieldsPerRecord = separator, true, -1
			records, err := reader.ReadAll()
			if err != nil || separator == ',' && (len(records) != 1 || len(records[0]) != 2) {
				t.Fatalf("%q reads as %q: %v", out.String(), records, err)
			}
			for _, record := range records {
				for _, cell := range record {
					start, _, _ := strings.Cut(strings.TrimLeft(cell, " \t\r\n\u200b"), ",")
					if strings.IndexAny(start, "=+-@＝") == 0 && !decimal.MatchString(start) {
						t.Fatalf("%q has the formula %q, split at %q", out.String(), cell, separator)
					}
				}
			}
		}
	}
}

func TestInputsStayText(t *testing.T) {
	t.Parallel()
	random := rand.New(rand.NewPCG(3, 4))
	var script, want strings.Builder
	for range 500 {
		text := noise(random, "'\"`$(){}\\;|&*~ \na")
		fmt.Fprintln(&script, fill(commandArg, "printf [%s] {{a}}", map[string]any{"a": text}))
		want.WriteString("[" + text + "]")
	}
	shell := exec.CommandContext(t.Context(), "bash", "-c", script.String())
	shell.Dir = t.TempDir()
	if got, err := shell.CombinedOutput(); string(got) != want.String() {
		t.Errorf("bash printed %q: %v", got, err)
	}
	got := encode(fill("", map[string]any{"url": "https://example.com/?q={{a}}", "n": "{{n}}"}, map[string]any{"a": "x&y {{n}}", "n": 2.0}))
	if string(got) != `{"n":2,"url":"https://example.com/?q=x%26y%20%7B%7Bn%7D%7D"}` {
		t.Errorf("got %s", got)
	}
}

// BenchmarkTableEvent is a sort of the longest dataset, from its stored form.
func BenchmarkTableEvent(b *testing.B) {
	rows := make([]string, maxRows)
	for i := range rows {
		rows[i] = fmt.Sprintf(`{"id": %d, "city": "Đà Nẵng %d", "item": "Green tea", "boxes": %d, "total": %d.25}`, i, i*7919%1000, i%40, i%900)
	}
	w := show(b, "table", `{"datasetRef": "rows", "totals": [{"column": "total", "fn": "sum"}]}`, rows...)
	d := w.h.datasets["rows"]
	stored := encode(d.Rows)
	for b.Loop() {
		if d.Rows = nil; json.Unmarshal(stored, &d.Rows) != nil {
			b.Fatal("the rows cannot be read")
		}
		w.send("table.sort", `{"column": "city"}`)
	}
}

func TestPageWithoutWidgetsMakesNoQuery(t *testing.T) {
	t.Parallel()
	page := wire.Timeline{Messages: []wire.Message{{Blocks: []wire.Block{wire.TextBlock(wire.FormatPlain, "hi")}}}}
	if err := Join(t.Context(), nil, &page, false); err != nil { // A query would panic.
		t.Error(err)
	}
}
