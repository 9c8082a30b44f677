package widget

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"clark/db"
	"clark/server/wire"
)

const maxMetrics = 24

func metrics() kind {
	return define(definition[wire.MetricsProps, wire.None, []wire.Metric]{
		about:  about{name: "metrics", family: familyData, use: "a dataset's few key figures", sample: `{"title": "This month", "datasetRef": "sample:figures"}`},
		derive: deriveMetrics,
		text: func(m *wire.Metrics) string {
			return strings.Join(db.Map(m.Data, func(metric wire.Metric) string {
				text := metric.Label + ": " + joined(" ", metric.Value, metric.Unit)
				if metric.Change != "" {
					text += " (change: " + metric.Change + "%)"
				}
				return text
			}), "\n")
		},
	})
}

func deriveMetrics(ctx context.Context, h *holdings, m *wire.Metrics, _ narrowing) error {
	d, err := h.dataset(ctx, m.Props.DatasetRef)
	if err != nil {
		return err
	}
	// A column of that name, or else the first of that type.
	find := func(name, columnType string) int {
		if at := d.named(name); at >= 0 {
			return at
		}
		return slices.IndexFunc(d.Columns, func(c wire.Column) bool { return c.Type == columnType })
	}
	label, value, unit, change := find("label", wire.ColumnText), find("value", wire.ColumnNumber), d.named("unit"), d.named("change")
	rows := d.Rows
	if label < 0 && len(rows) == 1 { // One row of figures, named by their columns.
		rows, label, value, unit, change = nil, 0, 1, -1, -1
		for i, column := range d.Columns {
			rows = append(rows, []string{column.Key, d.Rows[0][i]})
		}
	}
	switch {
	case label < 0 || value < 0:
		return refuse("the dataset needs the columns label and value")
	case len(rows) == 0 || len(rows) > maxMetrics:
		return refuse("the dataset has %d figures, and metrics shows 1 to %d", len(rows), maxMetrics)
	case change >= 0:
		if err := d.requireNumbers(d.Columns[change].Key); err != nil {
			return err
		}
	}
	m.Data = db.Map(rows, func(row []string) wire.Metric {
		cell := func(at int) string {
			if at < 0 {
				return ""
			}
			return shorten(row[at], maxName)
		}
		return wire.Metric{Label: cell(label), Value: cell(value), Unit: cmp.Or(cell(unit), m.Props.Unit), Change: cell(change)}
	})
	return nil
}
