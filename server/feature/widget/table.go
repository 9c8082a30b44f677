package widget

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"clark/db"
	"clark/server/platform/locale"
	"clark/server/wire"
)

const (
	maxTableColumns = 40
	maxShownCell    = 500 // An export has the whole of it.
	maxRowID        = 120
	maxToldRows     = 5 // Of those selected.
	maxToldCell     = 60
)

type rowSelection struct {
	RowIDs []string `json:"rowIds" maxItems:"200" maxLength:"120"`
}

func table() kind {
	return define(definition[wire.TableProps, wire.TableState, wire.TablePage]{
		about: about{name: "table", family: familyData, use: "a dataset with sort, search, totals and CSV export", sample: `{
			"title": "Orders", "datasetRef": "sample:orders", "pageSize": 5, "rowIdField": "Order", "selection": "multi",
			"columns": ["Order", "Item", "City", "Boxes", {"key": "Total", "format": "decimal"}],
			"totals": [{"column": "Boxes", "fn": "sum"}, {"column": "Total", "fn": "sum"}]}`},
		tidy: func(props map[string]any) {
			columns, _ := props["columns"].([]any)
			for i, column := range columns {
				if key, ok := column.(string); ok {
					columns[i] = map[string]any{"key": key}
				}
			}
		},
		check: checkTable,
		restore: func(t *wire.Table) {
			if !shows(t.Props, t.State.Sort.Column) {
				t.State.Sort = wire.TableSort{}
			}
			if !*t.Props.Searchable {
				t.State.Query = ""
			}
			if t.State.SelectedIn != numberedIn(t.Props) {
				t.State.SelectedIDs, t.State.SelectedIn = nil, ""
			}
		},
		events: []event[wire.Table]{
			on("table.sort", sortTable),
			on("table.page", func(t *wire.Table, in turning) error { return in.within(t.Data.Paging, &t.State.Page) }),
			on("query.change", func(t *wire.Table, in wire.Search) error {
				if !*t.Props.Searchable {
					return refuse("this table is not searchable")
				}
				t.State.Query, t.State.Page = in.Query, 0
				return nil
			}),
			onFully("row.select", func(ctx context.Context, h *holdings, t *wire.Table, in rowSelection) (effect, error) {
				d, err := h.dataset(ctx, t.Props.DatasetRef)
				if err != nil {
					return effect{}, err
				}
				t.State.SelectedIDs, t.State.SelectedIn = in.RowIDs, numberedIn(t.Props)
				return effect{}, checkPicks(t.Props.Selection, in.RowIDs, rowIDSet(d, t.Props))
			}),
		},
		derive: deriveTable,
		takes: func(ctx context.Context, h *holdings, props *wire.TableProps, feed wire.Feed) error {
			d, err := h.dataset(ctx, props.DatasetRef)
			if err != nil || feed.Op == feedQuery {
				return err
			}
			return d.takes(feed)
		},
		text: func(t *wire.Table) string {
			lines := []string{strings.Join(db.Map(t.Props.Columns, func(c wire.TableColumn) string { return c.Label }), " | ")}
			for _, row := range t.Data.Rows {
				lines = append(lines, strings.ReplaceAll(strings.Join(row.Cells, " | "), "\n", " "))
			}
			return joined("\n", wordPaging(t.Data.Paging, "rows"), wordTotals(t), strings.Join(lines, "\n"))
		},
		summary: func(t *wire.Table) string {
			return joined(" ", wordPaging(t.Data.Paging, "rows"), labelled("Dataset", t.Props.DatasetRef), labelled("Search", t.State.Query),
				labelled("Sorted by", t.State.Sort.Column, t.State.Sort.Direction), wordTotals(t),
				labelled("Selected, by "+cmp.Or(t.Props.RowIDField, "row number in the dataset"), t.State.SelectedIDs...),
				joined(" ", db.Map(t.Data.Selected, func(row wire.TableRow) string { return labelled("Row "+row.ID, strings.Join(row.Cells, " | ")) })...))
		},
	})
}

func wordTotals(t *wire.Table) string {
	return labelled("Totals", db.Map(t.Data.Totals, func(total wire.TableTotal) string {
		return fmt.Sprintf("%s of %s = %s", total.Fn, total.Column, cmp.Or(total.Value, "none"))
	})...)
}

// numberedIn is the dataset outside which a table's row ids mean nothing, if there is one.
func numberedIn(props wire.TableProps) string {
	if props.RowIDField != "" {
		return ""
	}
	return props.DatasetRef
}

func columnKey(column wire.TableColumn) string { return column.Key }

func shows(props wire.TableProps, key string) bool { return idsOf(props.Columns, columnKey)[key] }

func checkTable(ctx context.Context, h *holdings, props *wire.TableProps) error {
	d, err := h.dataset(ctx, props.DatasetRef)
	if err != nil {
		return err
	}
	if len(props.Columns) == 0 {
		props.Columns = db.Map(d.Columns[:min(len(d.Columns), maxTableColumns)], func(c wire.Column) wire.TableColumn { return wire.TableColumn{Key: c.Key} })
	}
	keys := db.Map(props.Columns, columnKey)
	if err := cmp.Or(d.require(keys...), distinct(keys)); err != nil {
		return err
	}
	for i, column := range props.Columns {
		if isNumber(column.Type) {
			if err := d.requireNumbers(column.Key); err != nil {
				return err
			}
		}
		props.Columns[i].Label, props.Columns[i].Type = cmp.Or(column.Label, column.Key), cmp.Or(column.Type, d.Columns[d.index(column.Key)].Type)
	}
	for _, total := range props.Totals {
		if !shows(*props, total.Column) {
			return refuse("totals names %s, which is not among the table's columns", quoted(total.Column))
		}
		if err := d.requireNumbers(total.Column); err != nil && total.Fn != "count" {
			return err
		}
	}
	props.PageSize = cmp.Or(props.PageSize, 25)
	props.Searchable = cmp.Or(props.Searchable, new(len(d.Rows) > props.PageSize))
	return checkRowIDs(d, *props)
}

func checkRowIDs(d *dataset, props wire.TableProps) error {
	if props.RowIDField == "" {
		return nil
	}
	if err := d.require(props.RowIDField); err != nil {
		return err
	}
	ids := rowIDs(d, props)
	for i, id := range ids {
		if id == "" || checkLine("", id, maxRowID) != nil {
			return refuse("row %d has %s under rowIdField, and needs one line of 1 to %d characters", i+1, quoted(id), maxRowID)
		}
	}
	return distinct(ids)
}

func rowIDs(d *dataset, props wire.TableProps) []string {
	ids, at := make([]string, len(d.Rows)), d.index(props.RowIDField)
	for i, row := range d.Rows {
		if at >= 0 {
			ids[i] = row[at]
		} else {
			ids[i] = strconv.Itoa(i + 1)
		}
	}
	return ids
}

func rowIDSet(d *dataset, props wire.TableProps) idSet {
	return idsOf(rowIDs(d, props), func(id string) string { return id })
}

func sortTable(t *wire.Table, in wire.TableSort) error {
	if t.State.Sort, t.State.Page = (wire.TableSort{}), 0; in.Column == "" {
		return nil
	}
	if !shows(t.Props, in.Column) {
		return refuse("the table has no column %s", quoted(in.Column))
	}
	t.State.Sort = wire.TableSort{Column: in.Column, Direction: cmp.Or(in.Direction, "asc")}
	return nil
}

func deriveTable(ctx context.Context, h *holdings, t *wire.Table, narrow narrowing) error {
	d, err := h.dataset(ctx, t.Props.DatasetRef)
	if err != nil {
		return err
	}
	rows := matchingRows(d, t, narrow)
	t.Data = wire.TablePage{Totals: db.Map(t.Props.Totals, func(total wire.TableTotal) wire.TableTotal {
		total.Value = totalOf(rows, slices.Index(db.Map(t.Props.Columns, columnKey), total.Column), total.Fn)
		return total
	})}
	t.Data.Rows, t.Data.Paging = pageOf(rows, len(d.Rows), t.Props.PageSize, &t.State.Page)
	for _, row := range t.Data.Rows {
		for i, cell := range row.Cells {
			row.Cells[i] = shorten(strings.ReplaceAll(cell, "\r\n", "\n"), maxShownCell)
		}
	}
	if len(t.State.SelectedIDs) > 0 {
		t.State.SelectedIDs = keepPicks(t.Props.Selection, t.State.SelectedIDs, rowIDSet(d, t.Props))
		t.Data.Selected = selectedRows(d, t)
	}
	return nil
}

func selectedRows(d *dataset, t *wire.Table) []wire.TableRow {
	ids := rowIDs(d, t.Props)
	return db.Map(t.State.SelectedIDs[:min(len(t.State.SelectedIDs), maxToldRows)], func(id string) wire.TableRow {
		row := d.Rows[slices.Index(ids, id)]
		return wire.TableRow{ID: id, Cells: db.Map(t.Props.Columns, func(c wire.TableColumn) string { return shorten(row[d.index(c.Key)], maxToldCell) })}
	})
}

// matchingRows returns the table's columns of all the rows that match, in its order.
func matchingRows(d *dataset, t *wire.Table, narrow narrowing) []wire.TableRow {
	places := db.Map(t.Props.Columns, func(c wire.TableColumn) int { return d.index(c.Key) })
	ids, keeps, matches := rowIDs(d, t.Props), d.filtering(narrow.filters), matcher(joined(" ", t.State.Query, narrow.query))
	rows := []wire.TableRow{}
	for i, row := range d.Rows {
		if !keeps(row) {
			continue
		}
		if cells := db.Map(places, func(at int) string { return row[at] }); matches(cells...) {
			rows = append(rows, wire.TableRow{ID: ids[i], Cells: cells})
		}
	}
	if at := slices.Index(db.Map(t.Props.Columns, columnKey), t.State.Sort.Column); at >= 0 {
		return sortedRows(rows, at, t.Props.Columns[at].Type, t.State.Sort.Direction == wire.Descending)
	}
	return rows
}

// filtering reports whether a row passes filters, each of which names a column.
func (d *dataset) filtering(filters []filter) func(row []string) bool {
	places := db.Map(filters, func(f filter) int { return d.index(f.field) })
	return func(row []string) bool {
		for i, f := range filters {
			if !f.keeps(row[places[i]]) {
				return false
			}
		}
		return true
	}
}

// sortedRows keeps the order of equal rows, and puts empty cells last either way.
func sortedRows(rows []wire.TableRow, at int, columnType string, descending bool) []wire.TableRow {
	type key struct {
		value float64
		text  string
		row   int
	}
	keys := make([]key, len(rows))
	for i, row := range rows {
		keys[i] = key{text: locale.Fold(row.Cells[at]), row: i}
		if isNumber(columnType) {
			keys[i].value, _ = number(row.Cells[at])
		} else if moment, _, ok := wire.ParseMoment(row.Cells[at], time.UTC); ok && columnType == wire.ColumnDate {
			keys[i].value = float64(moment.UnixMilli())
		}
	}
	slices.SortFunc(keys, func(a, b key) int {
		if a.text == "" || b.text == "" {
			return cmp.Or(len(b.text)-len(a.text), a.row-b.row)
		}
		order := cmp.Or(cmp.Compare(a.value, b.value), strings.Compare(a.text, b.text))
		if descending {
			order = -order
		}
		return cmp.Or(order, a.row-b.row)
	})
	return db.Map(keys, func(k key) wire.TableRow { return rows[k.row] })
}

func totalOf(rows []wire.TableRow, at int, fn string) string {
	var values []float64
	filled, sum, lost := 0, 0.0, 0.0
	for _, row := range rows {
		if row.Cells[at] != "" {
			filled++
		}
		if value, ok := number(row.Cells[at]); ok {
			// Kahan's summation, so that 50,000 prices still add up to the cent.
			next := sum + (value - lost)
			values, sum, lost = append(values, value), next, next-sum-(value-lost)
		}
	}
	switch {
	case fn == "count":
		return strconv.Itoa(filled)
	case fn == "sum":
		return rounded(sum)
	case len(values) == 0:
		return ""
	case fn == "avg":
		return rounded(sum / float64(len(values)))
	case fn == "min":
		return plain(slices.Min(values))
	default:
		return plain(slices.Max(values))
	}
}

// rounded drops the noise that binary arithmetic leaves in the last digits.
func rounded(value float64) string {
	value, _ = strconv.ParseFloat(strconv.FormatFloat(value, 'g', 15, 64), 64)
	return plain(value)
}
