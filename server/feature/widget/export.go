package widget

import (
	"cmp"
	"context"
	"io"
	"slices"
	"strings"
	"unicode"

	"clark/auth"
	"clark/db"
	"clark/server/wire"
)

// Export returns all the rows of a table that match, as CSV that no spreadsheet runs.
func (s *Service) Export(ctx context.Context, caller auth.Caller, in wire.ExportTable) (wire.Download, error) {
	h := s.holdings(caller, in.ConversationID)
	defer h.close()
	w, err := load(ctx, h.querier, in.ConversationID, in.InstanceID)
	if err != nil {
		return wire.Download{}, err
	}
	t, narrow, err := tableIn(w, in.Body.Part)
	if err != nil {
		return wire.Download{}, err
	}
	d, err := h.dataset(ctx, t.Props.DatasetRef)
	if err != nil {
		return wire.Download{}, err
	}
	if in.Body.Sort != nil {
		if err := sortTable(&t, *in.Body.Sort); err != nil {
			return wire.Download{}, err
		}
	}
	t.State.Query = *cmp.Or(in.Body.Query, &t.State.Query)
	for key, value := range in.Body.Filters {
		if err := d.require(key); err != nil {
			return wire.Download{}, err
		}
		narrow.add(wire.Feed{Field: key}, value)
	}
	keys := db.Map(t.Props.Columns, columnKey)
	if len(in.Body.Columns) == 0 {
		in.Body.Columns = keys
	}
	places := db.Map(in.Body.Columns, func(key string) int { return slices.Index(keys, key) })
	if i := slices.Index(places, -1); i >= 0 {
		return wire.Download{}, refuse("the table has no column %s", quoted(in.Body.Columns[i]))
	}
	if err := distinct(in.Body.Columns); err != nil {
		return wire.Download{}, err
	}

	out := &strings.Builder{}
	out.WriteString("\uFEFF") // Without it, Excel takes UTF-8 for a legacy encoding.
	writeRecord(out, places, db.Map(t.Props.Columns, func(c wire.TableColumn) string { return c.Label }))
	for _, row := range matchingRows(d, &t, narrow) {
		writeRecord(out, places, row.Cells)
	}
	name := strings.NewReplacer("/", "-", `\`, "-").Replace(wire.Cut(cmp.Or(t.Props.Title, d.Name, "table"), 60))
	return wire.Download{Name: name + ".csv", MediaType: "text/csv; charset=utf-8", Content: io.NopCloser(strings.NewReader(out.String()))}, nil
}

// tableIn finds a widget's table: the widget itself, or a part of it.
func tableIn(w instance, part string) (t wire.Table, narrow narrowing, err error) {
	raw, found := w.RawView, w.row.Kind == "table"
	if w.row.Kind == overviewName {
		whole, err := wire.DecodeView[wire.OverviewProps, wire.OverviewState, partsData](raw)
		if err != nil {
			return t, narrow, err
		}
		if node := first(widgetNodes(&whole.Props), func(n *wire.LayoutNode) bool { return n.Widget == "table" && cmp.Or(part, n.ID) == n.ID }); node != nil {
			raw, narrow, found = wire.PartOf(&whole, node), narrowingOf(&whole, node), true
		}
	}
	if !found {
		return t, narrow, refuse("only a table can be exported")
	}
	t, err = wire.DecodeView[wire.TableProps, wire.TableState, wire.TablePage](raw)
	return t, narrow, err
}

// writeRecord also quotes at a semicolon or a tab, unlike encoding/csv: some spreadsheets split there.
func writeRecord(out *strings.Builder, places []int, cells []string) {
	for i, at := range places {
		if i > 0 {
			out.WriteByte(',')
		}
		cell := inert(cells[at])
		if strings.ContainsAny(cell, ",;\t\"\r\n") || cell == "" && len(places) == 1 {
			cell = `"` + strings.ReplaceAll(cell, `"`, `""`) + `"`
		}
		out.WriteString(cell)
	}
	out.WriteString("\r\n")
}

// inert puts an apostrophe before what a spreadsheet could take for a formula. It does so
// after each separator too, since one that splits at another character than the comma
// does not honour the quotes. A negative number is no formula.
func inert(cell string) string {
	if decimal.MatchString(cell) {
		return cell
	}
	var out strings.Builder
	start, atStart := 0, true // Of what is not yet written.
	for i, r := range cell {
		switch {
		case atStart && (strings.ContainsRune("=+-@＝＋－＠", r) || i == 0 && (r == '\t' || r == '\r')):
			out.WriteByte('\'')
			atStart = r == '\t' || r == '\r'
		case strings.ContainsRune(";\t\r\n", r):
			out.WriteString(cell[start : i+1])
			start, atStart = i+1, true
		case !unicode.IsSpace(r) && !wire.Hidden(r) && r != '"':
			atStart = false
		}
	}
	return out.String() + cell[start:]
}
