// Package telemetry tells an operator what a node is doing, in log lines and
// Prometheus metrics. Neither holds a secret or anybody's text.
package telemetry

import (
	"context"
	"log/slog"
)

type requestIDKey struct{}

// WithRequestIDs returns a logger that names the request of each line's context.
func WithRequestIDs(log *slog.Logger) *slog.Logger { return slog.New(identifying{log.Handler()}) }

type identifying struct{ slog.Handler }

func (h identifying) Handle(ctx context.Context, record slog.Record) error {
	if id, ok := ctx.Value(requestIDKey{}).(string); ok {
		record = record.Clone()
		record.AddAttrs(slog.String("request", id))
	}
	return h.Handler.Handle(ctx, record)
}

func (h identifying) WithAttrs(attrs []slog.Attr) slog.Handler {
	return identifying{h.Handler.WithAttrs(attrs)}
}

func (h identifying) WithGroup(name string) slog.Handler {
	return identifying{h.Handler.WithGroup(name)}
}
