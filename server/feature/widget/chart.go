package widget

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"clark/db"
	"clark/server/wire"
)

const (
	maxPoints = 500
	maxSeries = 8
	maxSlices = 8
	maxName   = 80

	seriesField = "series"
)

func lineChart() kind {
	return seriesChart(about{name: "line", family: familyChart, use: "a dataset's trends", sample: `{
		"title": "Sales by month", "datasetRef": "sample:sales", "unit": "boxes"}`}, nil)
}

func barChart() kind {
	return seriesChart(about{name: "bar", family: familyChart, use: "a dataset's rows compared", sample: `{
		"title": "Tea and coffee", "datasetRef": "sample:sales", "series": ["Tea", "Coffee"], "unit": "boxes"}`}, nil)
}

func donutChart() kind {
	return seriesChart(about{name: "donut", family: familyChart, use: "a dataset's shares of a whole", sample: `{
		"title": "Where visits come from", "datasetRef": "sample:visits"}`}, slice)
}

// seriesChart defines a chart that finds its own columns. reshape, if set, turns all the rows into what is drawn.
func seriesChart(about about, reshape func(*wire.Plot) error) kind {
	axes := func(p *wire.SeriesProps) wire.AxesProps {
		return wire.AxesProps{DatasetRef: p.DatasetRef, X: p.X, Y: p.Series}
	}
	return define(definition[wire.SeriesProps, wire.None, wire.Plot]{
		about: about,
		check: func(ctx context.Context, h *holdings, props *wire.SeriesProps) error {
			d, err := h.dataset(ctx, props.DatasetRef)
			if err != nil {
				return err
			}
			names := append(d.keysWhere(func(t string) bool { return !isNumber(t) }), d.keysWhere(isNumber)...)
			if props.X == "" && len(d.Columns) > 1 {
				props.X = first(names, func(key string) bool { return !slices.Contains(props.Series, key) })
			}
			if len(props.Series) == 0 {
				props.Series = slices.DeleteFunc(d.keysWhere(isNumber), func(key string) bool { return key == props.X })
				props.Series = props.Series[:min(len(props.Series), maxSeries)]
			}
			if len(props.Series) == 0 {
				return refuse("the dataset has no column of numbers to draw")
			}
			return checkAxes(ctx, h, axes(props))
		},
		derive: func(ctx context.Context, h *holdings, c *wire.SeriesChart, narrow narrowing) (err error) {
			if reshape == nil {
				c.Data, _, err = plot(ctx, h, axes(&c.Props), narrow, maxPoints)
				return err
			}
			if c.Data, _, err = plot(ctx, h, axes(&c.Props), narrow, maxRows); err != nil {
				return err
			}
			return reshape(&c.Data)
		},
		takes: func(ctx context.Context, h *holdings, p *wire.SeriesProps, feed wire.Feed) error {
			return chartTakes(ctx, h, p.DatasetRef, feed)
		},
		text:    func(c *wire.SeriesChart) string { return wordPlot(c.Data, c.Props.Unit) },
		summary: func(c *wire.SeriesChart) string { return summarisePlot(c.Data, c.Props.DatasetRef) },
	})
}

func areaChart() kind {
	return define(definition[wire.AreaProps, wire.None, wire.Plot]{
		about: about{name: "area", family: familyChart, use: "a dataset's volumes, optionally stacked", sample: `{
			"title": "All sales", "datasetRef": "sample:sales", "x": "Month", "y": ["Tea", "Coffee", "Cocoa"], "stacked": true, "unit": "boxes"}`},
		check: func(ctx context.Context, h *holdings, props *wire.AreaProps) error {
			return checkAxes(ctx, h, props.AxesProps)
		},
		derive: func(ctx context.Context, h *holdings, c *wire.AreaChart, narrow narrowing) (err error) {
			if c.Data, _, err = plot(ctx, h, c.Props.AxesProps, narrow, maxPoints); err != nil || !c.Props.Stacked {
				return err
			}
			return requirePositive(c.Data, "a stacked area")
		},
		takes: func(ctx context.Context, h *holdings, p *wire.AreaProps, feed wire.Feed) error {
			return chartTakes(ctx, h, p.DatasetRef, feed)
		},
		text:    func(c *wire.AreaChart) string { return wordPlot(c.Data, c.Props.Unit) },
		summary: func(c *wire.AreaChart) string { return summarisePlot(c.Data, c.Props.DatasetRef) },
	})
}

func scatterChart() kind {
	return define(definition[wire.ScatterProps, wire.None, wire.Plot]{
		about: about{name: "scatter", family: familyChart, use: "a dataset's points by two numbers", sample: `{
			"title": "Order size and value", "datasetRef": "sample:orders", "x": "Boxes", "y": ["Total"], "pointLabel": "Order", "unit": "USD"}`},
		check: func(ctx context.Context, h *holdings, props *wire.ScatterProps) error {
			d, err := h.dataset(ctx, props.DatasetRef)
			if err != nil {
				return err
			}
			return cmp.Or(d.requireNumbers(props.X), d.require(cmp.Or(props.PointLabel, props.X)), checkAxes(ctx, h, props.AxesProps))
		},
		derive: deriveScatter,
		takes: func(ctx context.Context, h *holdings, p *wire.ScatterProps, feed wire.Feed) error {
			return chartTakes(ctx, h, p.DatasetRef, feed)
		},
		text:    func(c *wire.ScatterChart) string { return wordPlot(c.Data, c.Props.Unit) },
		summary: func(c *wire.ScatterChart) string { return summarisePlot(c.Data, c.Props.DatasetRef) },
	})
}

func checkAxes(ctx context.Context, h *holdings, axes wire.AxesProps) error {
	d, err := h.dataset(ctx, axes.DatasetRef)
	if err != nil {
		return err
	}
	return cmp.Or(d.requireNumbers(axes.Y...), d.require(cmp.Or(axes.X, axes.Y[0])), d.require(slices.Sorted(maps.Keys(axes.Labels))...), distinct(axes.Y))
}

func chartTakes(ctx context.Context, h *holdings, datasetRef string, feed wire.Feed) error {
	d, err := h.dataset(ctx, datasetRef)
	switch {
	case feed.Op == feedQuery:
		return refuse("a chart takes only filter-equals and filter-period")
	case err != nil || feed.Field == seriesField && feed.Op != feedPeriod:
		return err
	}
	return d.takes(feed)
}

// plot returns the values of the first rows that match, and those rows.
func plot(ctx context.Context, h *holdings, axes wire.AxesProps, narrow narrowing, limit int) (wire.Plot, [][]string, error) {
	d, err := h.dataset(ctx, axes.DatasetRef)
	if err != nil {
		return wire.Plot{}, nil, err
	}
	keeps := d.filtering(slices.DeleteFunc(slices.Clone(narrow.filters), func(f filter) bool { return f.field == seriesField }))
	rows := slices.DeleteFunc(slices.Clone(d.Rows), func(row []string) bool { return !keeps(row) })
	p := wire.Plot{XLabel: cmp.Or(axes.Labels[axes.X], axes.X, "#"), Total: len(rows)}
	rows, x := rows[:min(len(rows), limit)], d.index(axes.X)
	for i, row := range rows {
		if p.Names = append(p.Names, strconv.Itoa(i+1)); x >= 0 {
			p.Names[i] = shorten(row[x], maxName)
		}
	}
	for i, key := range axes.Y {
		if slices.ContainsFunc(narrow.filters, func(f filter) bool { return f.field == seriesField && !f.keeps(key) }) {
			continue
		}
		at := d.index(key)
		p.Series = append(p.Series, wire.Series{Label: cmp.Or(axes.Labels[key], key), Colour: i, Values: db.Map(rows, func(row []string) *float64 {
			if value, ok := number(row[at]); ok {
				return &value
			}
			return nil
		})})
	}
	return p, rows, nil
}

func deriveScatter(ctx context.Context, h *holdings, c *wire.ScatterChart, narrow narrowing) error {
	d, err := h.dataset(ctx, c.Props.DatasetRef)
	if err != nil {
		return err
	}
	all, rows, err := plot(ctx, h, c.Props.AxesProps, narrow, maxPoints)
	c.Data = all
	x, label := d.index(c.Props.X), d.index(c.Props.PointLabel)
	var order []int // Left to right, as the arrow keys go. A row without x has no place.
	xs := make([]float64, len(rows))
	for i, row := range rows {
		if value, ok := number(row[x]); ok {
			xs[i], order = value, append(order, i)
		}
	}
	slices.SortStableFunc(order, func(a, b int) int { return cmp.Compare(xs[a], xs[b]) })
	reorder(&c.Data, order)
	for at, i := range order {
		if c.Data.X = append(c.Data.X, xs[i]); label >= 0 {
			c.Data.Names[at] = shorten(rows[i][label], maxName)
		} else {
			c.Data.Names[at] = ""
		}
	}
	return err
}

// reorder keeps some of a plot's rows, in a new order.
func reorder(p *wire.Plot, order []int) {
	p.Names = db.Map(order, func(i int) string { return p.Names[i] })
	for s, series := range p.Series {
		p.Series[s].Values = db.Map(order, func(i int) *float64 { return series.Values[i] })
	}
}

func requirePositive(p wire.Plot, chart string) error {
	for _, series := range p.Series {
		if value := first(series.Values, func(v *float64) bool { return v != nil && *v < 0 }); value != nil {
			return refuse("%s cannot draw %s, which %s holds: use a bar or line chart", chart, plain(*value), quoted(series.Label))
		}
	}
	return nil
}

// slice keeps the first series, largest value first, and sums what is too small for a slice of its own.
func slice(p *wire.Plot) error {
	if p.Series = p.Series[:min(1, len(p.Series))]; len(p.Series) == 0 {
		p.Names, p.Total = nil, 0
		return nil
	}
	if err := requirePositive(*p, "a donut"); err != nil {
		return err
	}
	var order []int
	values := p.Series[0].Values
	for i, value := range values {
		if value != nil {
			order = append(order, i)
		}
	}
	slices.SortStableFunc(order, func(a, b int) int { return cmp.Compare(*values[b], *values[a]) })
	if p.Rest = len(order) > maxSlices; p.Rest {
		last := order[maxSlices-1]
		for _, i := range order[maxSlices:] {
			*values[last] += *values[i]
		}
		p.Names[last], order = "Other", order[:maxSlices]
	}
	reorder(p, order)
	p.Total = len(order)
	return nil
}

func wordValue(value *float64) string {
	if value == nil {
		return "none"
	}
	return rounded(*value)
}

func wordPlot(p wire.Plot, unit string) string {
	lines := []string{joined(" | ", append([]string{p.XLabel}, db.Map(p.Series, func(s wire.Series) string { return s.Label })...)...)}
	for i, name := range p.Names {
		if p.X != nil {
			name = joined(": ", name, plain(p.X[i]))
		}
		lines = append(lines, strings.Join(append([]string{name}, db.Map(p.Series, func(s wire.Series) string { return wordValue(s.Values[i]) })...), " | "))
	}
	if p.Total > len(p.Names) {
		lines[0] = fmt.Sprintf("%d of %d rows.\n%s", len(p.Names), p.Total, lines[0])
	}
	return joined("\n", labelled("Unit", unit), strings.Join(lines, "\n"))
}

func summarisePlot(p wire.Plot, datasetRef string) string {
	return joined(" ", fmt.Sprintf("%d of %d rows of %s, by %s.", len(p.Names), p.Total, datasetRef, p.XLabel),
		labelled("Series", db.Map(p.Series, func(s wire.Series) string {
			values := slices.DeleteFunc(slices.Clone(s.Values), func(v *float64) bool { return v == nil })
			if len(values) == 0 {
				return s.Label
			}
			slices.SortFunc(values, func(a, b *float64) int { return cmp.Compare(*a, *b) })
			return fmt.Sprintf("%s from %s to %s", s.Label, wordValue(values[0]), wordValue(values[len(values)-1]))
		})...))
}
