package widget

import (
	"strings"
	"testing"
	"time"
)

func TestAFilterNarrowsDatedRowsInItsZone(t *testing.T) {
	t.Parallel()
	view := func(key, field string) string {
		feed := `"feed": [{"op": "filter-period", "key": "` + key + `", "field": "` + field + `"}]`
		return `{"state": {"p": {"type": "string"}, "other": {"type": "string"}}, "layout": {"kind": "stack", "children": [
			{"kind": "widget", "widget": "table", "props": {"datasetRef": "rows"}, ` + feed + `},
			{"kind": "widget", "widget": "bar", "props": {"datasetRef": "rows"}, ` + feed + `},
			{"kind": "widget", "widget": "canvas.filter@1", "props": {"timezone": "Asia/Ho_Chi_Minh", "date": "2026-03-10"},
				"on": [{"event": "period.change", "steps": [{"op": "select-field", "key": "p", "field": "period"}]}]}]}}`
	}
	rows := []string{
		`{"day": "2026-02-28", "n": 1}`, `{"day": "2026-03-08", "n": 2}`, `{"day": "2026-03-08T18:00:00Z", "n": 3}`, `{"day": "2026-03-15", "n": 4}`,
		`{"day": "2026-03-31T18:00:00Z", "n": 5}`, `{"day": null, "n": 6}`,
	}
	w := show(t, "overview", view("p", "day"), rows...).says("the 2 that match").says("2026-03-08T18:00:00Z | 3\n2026-03-15 | 4").says("The week from 2026-03-09 to 2026-03-15.")
	w.send("state.event", `{"event": "period.change", "payload": {"period": "month"}}`).says("the 3 that match").says("The month from 2026-03-01 to 2026-03-31.")
	w.refuses("state.event", `{"event": "period.change", "payload": {"period": "year"}}`, "week")
	for want, props := range map[string]string{"a column of dates": view("p", "n"), "needs a filter": view("other", "day")} {
		if _, err := try(t, "overview", props, rows...); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}

	before := time.Now().UTC().Format(time.DateOnly)
	if props := string(show(t, "filter", `{}`).Props); !strings.Contains(props, before) && !strings.Contains(props, time.Now().UTC().Format(time.DateOnly)) {
		t.Errorf("a filter without a date has the props %s", props)
	}
}
