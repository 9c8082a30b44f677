package main

import (
	"encoding/json"
	"fmt"
	"io"
	"math"
	"slices"
	"strconv"
	"sync"
	"text/tabwriter"
	"time"
)

// figure is one thing that a scenario measured.
type figure struct {
	Measure string  `json:"measure"`
	Value   float64 `json:"value"`
	Unit    string  `json:"unit,omitempty"`
}

// report gathers a scenario's figures, and the promises that it saw broken.
type report struct {
	Scenario string   `json:"scenario"`
	Figures  []figure `json:"figures"`
	Broken   []string `json:"broken"`

	mu sync.Mutex
}

func (r *report) add(measure string, value float64, unit string) {
	r.Figures = append(r.Figures, figure{measure, math.Round(value*100) / 100, unit})
}

func (r *report) count(measure string, n int)              { r.add(measure, float64(n), "") }
func (r *report) duration(measure string, d time.Duration) { r.add(measure, d.Seconds()*1000, "ms") }
func (r *report) memory(measure string, bytes int64)       { r.add(measure, float64(bytes)/(1<<20), "MiB") }

func (r *report) latency(measure string, samples []time.Duration) {
	r.duration(measure+" p50", percentile(samples, 50))
	r.duration(measure+" p99", percentile(samples, 99))
}

// broke records a wrong result, which unlike a slow one fails the run. It is safe for concurrent use.
func (r *report) broke(format string, args ...any) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.Broken = append(r.Broken, fmt.Sprintf(format, args...))
}

// print writes a table, and then the same as one line of JSON.
func (r *report) print(w io.Writer) error {
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	for _, f := range r.Figures {
		fmt.Fprintf(table, "%s\t%s %s\n", f.Measure, strconv.FormatFloat(f.Value, 'f', -1, 64), f.Unit)
	}
	for _, broken := range r.Broken {
		fmt.Fprintln(table, "BROKEN:", broken)
	}
	fmt.Fprintln(table)
	if err := table.Flush(); err != nil {
		return err
	}
	return json.NewEncoder(w).Encode(r)
}

// percentile is by nearest rank.
func percentile(samples []time.Duration, p int) time.Duration {
	if len(samples) == 0 {
		return 0
	}
	return slices.Sorted(slices.Values(samples))[(len(samples)*p+99)/100-1]
}
