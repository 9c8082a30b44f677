package telemetry

import (
	"net/http"
	"strconv"
	"time"

	"github.com/VictoriaMetrics/metrics"
)

// Metrics are one node's. A nil one records nothing.
//
// Labels are given as name, value, name, value. Values must come from the program,
// never from a request, or the number of series would have no bound.
type Metrics struct{ set *metrics.Set }

// NewMetrics returns an empty set.
func NewMetrics() *Metrics { return &Metrics{metrics.NewSet()} }

// Count adds to a counter.
func (m *Metrics) Count(name string, n int64, labels ...string) {
	if m != nil {
		m.set.GetOrCreateCounter(series(name, labels)).AddInt64(n)
	}
}

// Time adds a duration to a histogram of seconds.
func (m *Metrics) Time(name string, took time.Duration, labels ...string) {
	if m != nil {
		m.set.GetOrCreatePrometheusHistogram(series(name, labels)).Update(took.Seconds())
	}
}

// Hold raises a gauge by one until release.
func (m *Metrics) Hold(name string, labels ...string) (release func()) {
	if m == nil {
		return func() {}
	}
	gauge := m.set.GetOrCreateGauge(series(name, labels), nil)
	gauge.Inc()
	return gauge.Dec
}

// Watch adds a value that is read at each scrape.
func (m *Metrics) Watch(name string, read func() float64, labels ...string) {
	if m != nil {
		m.set.NewGauge(series(name, labels), read)
	}
}

// ServeHTTP answers a scrape, with the Go runtime's and the process's metrics too.
func (m *Metrics) ServeHTTP(w http.ResponseWriter, _ *http.Request) {
	w.Header().Set("Content-Type", "text/plain; version=0.0.4; charset=utf-8")
	m.set.WritePrometheus(w)
	metrics.WriteProcessMetrics(w)
	metrics.WriteFDMetrics(w)
}

func series(name string, labels []string) string {
	if len(labels) == 0 {
		return name
	}
	text := append(make([]byte, 0, 160), name...)
	separator := byte('{')
	for i := 0; i+1 < len(labels); i += 2 {
		text = append(append(append(text, separator), labels[i]...), '=')
		text, separator = strconv.AppendQuote(text, labels[i+1]), ','
	}
	return string(append(text, '}'))
}
