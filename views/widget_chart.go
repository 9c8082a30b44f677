package views

import (
	"context"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/a-h/templ"

	"clark/server/wire"
)

// A chart is laid out in percent of its plot, so that it fits any width while its text keeps its size.

const (
	wantedTicks = 4
	maxXLabels  = 8 // A narrow chart shows every other one.
	maxAxisName = 11
	maxDots     = 40
	maxSideways = 60 // Bars.
)

// scale maps values onto 0 to 100, between round numbers.
type scale struct{ least, most, step float64 }

func scaleOf(values []float64, fromZero bool) scale {
	least, most := math.Inf(1), math.Inf(-1)
	if fromZero || len(values) == 0 {
		least, most = 0, 0
	}
	for _, value := range values {
		least, most = min(least, value), max(most, value)
	}
	// A range that is lost in the last digits has no round step.
	if span := most - least; span <= max(math.Abs(most)*1e-9, 1e-300) {
		if most += max(1, math.Abs(most)/10); !fromZero {
			least -= max(1, math.Abs(least)/10)
		}
	}
	rough := (most - least) / wantedTicks
	step := math.Pow(10, math.Floor(math.Log10(rough)))
	for _, factor := range []float64{1, 2, 5, 10} {
		if step*factor >= rough {
			step *= factor
			break
		}
	}
	return scale{math.Floor(least/step) * step, math.Ceil(most/step) * step, step}
}

func (s scale) at(value float64) float64 { return (value - s.least) / (s.most - s.least) * 100 }

func (s scale) ticks() (ticks []float64) {
	for i := range int(math.Round((s.most-s.least)/s.step)) + 1 {
		ticks = append(ticks, (math.Round(s.least/s.step)+float64(i))*s.step)
	}
	return ticks
}

// label is short enough for the margin.
func (s scale) label(ctx context.Context, tick float64) string {
	for i, suffix := range []string{"T", "B", "M", "k"} {
		if unit := math.Pow(1000, float64(4-i)); tick != 0 && max(-s.least, s.most) >= max(unit, 1e4) && s.step >= unit/10 && math.Abs(tick) < 1e16 {
			return amount(ctx, tick/unit) + suffix
		}
	}
	return amount(ctx, tick+0) // Adding zero drops the sign of a negative one.
}

func percent(value float64) string { return strconv.FormatFloat(value, 'f', 2, 64) + "%" }

// graph is a plot on its axes.
type graph struct {
	wire.Plot
	kind        string
	unit, xUnit string
	x, y        scale // Only a scatter chart has x.
	// floors and tops are where each value of each series begins and ends.
	floors, tops [][]float64
}

func graphOf(kind string, plot wire.Plot, unit string, stacked bool) *graph {
	c := &graph{Plot: plot, kind: kind, unit: unit, x: scaleOf(plot.X, false)}
	var all []float64
	for s, series := range plot.Series {
		floors, tops := make([]float64, len(series.Values)), make([]float64, len(series.Values))
		for i, value := range series.Values {
			if stacked && s > 0 {
				floors[i] = c.tops[s-1][i]
			}
			if tops[i] = floors[i]; value != nil {
				tops[i] += *value
				all = append(all, tops[i])
			}
		}
		c.floors, c.tops = append(c.floors, floors), append(c.tops, tops)
	}
	c.y = scaleOf(all, kind == "bar" || kind == "area")
	return c
}

// band is the width of one row.
func (c *graph) band() float64 { return 100 / float64(len(c.Names)) }

func (c *graph) left(row int) float64 {
	if c.X != nil {
		return c.x.at(c.X[row])
	}
	return (float64(row) + 0.5) * c.band()
}

func (c *graph) top(value float64) float64 { return 100 - c.y.at(value) }

// path is a series' line, broken where it has no value, or else the area beneath that.
func (c *graph) path(s int, filled bool) string {
	var out strings.Builder
	values := c.Series[s].Values
	for start := 0; start < len(values); start++ {
		end := start
		for command := 'M'; end < len(values) && values[end] != nil; end, command = end+1, 'L' {
			fmt.Fprintf(&out, "%c%.2f %.2f", command, c.left(end), c.top(c.tops[s][end]))
		}
		for i := end - 1; filled && i >= start; i-- {
			fmt.Fprintf(&out, "L%.2f %.2f", c.left(i), c.top(c.floors[s][i]))
		}
		start = end
	}
	return out.String()
}

// dotted reports that a value is marked: when there are few, or when no line would show it.
func (c *graph) dotted(s, row int) bool {
	values := c.Series[s].Values
	alone := (row == 0 || values[row-1] == nil) && (row+1 == len(values) || values[row+1] == nil)
	return values[row] != nil && (c.X != nil || alone || len(values) <= maxDots)
}

func (c *graph) bar(s, row int) templ.Attributes {
	width, value := c.band()*0.8/float64(len(c.Series)), c.tops[s][row]
	return templ.Attributes{
		"x": percent(c.left(row) - c.band()*0.4 + width*(float64(s)+0.05)), "width": percent(width * 0.9),
		"y": percent(c.top(max(value, 0))), "height": percent(math.Abs(c.top(value) - c.top(0))),
	}
}

// labelledRows are those whose names fit under the plot.
func (c *graph) labelledRows() (rows []int) {
	for row := 0; row < len(c.Names); row += (len(c.Names) + maxXLabels - 1) / maxXLabels {
		rows = append(rows, row)
	}
	return rows
}

// axisName is a row's name, cut to the room between labels.
func (c *graph) axisName(row int) string {
	name := wire.Reveal(c.Names[row])
	if wire.Cut(name, maxAxisName) != name {
		return wire.Cut(name, maxAxisName-1) + "…"
	}
	return name
}

// crowded reports that a narrow chart has no room for all of its labels.
func (c *graph) crowded() bool {
	longest := 0
	for _, row := range c.labelledRows() {
		longest = max(longest, len([]rune(c.axisName(row))))
	}
	return (longest+1)*len(c.labelledRows()) > 38
}

// sideways reports bars whose names would not all fit beneath them. Dates and numbers can
// be thinned out instead, since the reader fills them in.
func (c *graph) sideways() bool {
	worded := slices.ContainsFunc(c.Names, func(name string) bool { return len([]rune(name)) > 3 && !strings.ContainsAny(name, "0123456789") })
	cut := slices.ContainsFunc(c.Names, func(name string) bool { return wire.Cut(name, maxAxisName) != name })
	return c.kind == "bar" && worded && len(c.Names)*len(c.Series) <= maxSideways && (cut || len(c.Names) > maxXLabels || c.crowded())
}

func (c *graph) sidewaysBar(s, row int) templ.Attributes {
	value := c.tops[s][row]
	return templ.Attributes{"x": percent(c.y.at(min(value, 0))), "width": percent(math.Abs(c.y.at(value) - c.y.at(0)))}
}

func (c *graph) rowName(ctx context.Context, row int) string {
	switch {
	case c.Rest && row == len(c.Names)-1:
		return t(ctx, "widget.rest")
	case c.X != nil:
		return strings.TrimPrefix(wire.Reveal(c.Names[row])+", "+c.XLabel+" "+withUnit(amount(ctx, c.X[row]), c.xUnit), ", ")
	}
	return wire.Reveal(c.Names[row])
}

func (c *graph) value(ctx context.Context, s, row int) string {
	if value := c.Series[s].Values[row]; value != nil {
		return withUnit(amount(ctx, *value), c.unit)
	}
	return "–"
}

// reading is what is shown and said for a row.
func (c *graph) reading(ctx context.Context, row int) string {
	parts := make([]string, len(c.Series))
	for s, series := range c.Series {
		parts[s] = series.Label + " " + c.value(ctx, s, row)
	}
	return c.rowName(ctx, row) + ": " + strings.Join(parts, " · ")
}

// arc is a donut's slice, in parts of the whole.
type arc struct{ start, share float64 }

func (c *graph) arcs() (arcs []arc) {
	var total, start float64
	for _, value := range c.tops[0] {
		total += value
	}
	for _, value := range c.tops[0] {
		share := value / max(total, math.SmallestNonzeroFloat64)
		arcs, start = append(arcs, arc{start, share}), start+share
	}
	return arcs
}

// dashes draws the arc on a circle of length 100, with a gap after it.
func (a arc) dashes() templ.Attributes {
	return templ.Attributes{
		"stroke-dasharray":  fmt.Sprintf("%.2f 100", max(a.share*100-0.6, a.share*50)),
		"stroke-dashoffset": fmt.Sprintf("%.2f", -a.start*100),
	}
}

func colour(series int) string { return "series-" + strconv.Itoa(series) }
