package db

import (
	"context"
	"sync/atomic"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"
)

// maxQueueTime is how long work may wait for a connection before new work is turned away.
const maxQueueTime = 2 * time.Second

// queue watches those who wait for one of the pool's connections.
type queue struct {
	waiting  atomic.Int64
	lastWait atomic.Int64 // Of the last to stop waiting, in nanoseconds.
}

type queuedAtKey struct{}

func (q *queue) TraceAcquireStart(ctx context.Context, _ *pgxpool.Pool, _ pgxpool.TraceAcquireStartData) context.Context {
	q.waiting.Add(1)
	return context.WithValue(ctx, queuedAtKey{}, time.Now())
}

func (q *queue) TraceAcquireEnd(ctx context.Context, _ *pgxpool.Pool, _ pgxpool.TraceAcquireEndData) {
	queuedAt, _ := ctx.Value(queuedAtKey{}).(time.Time)
	q.lastWait.Store(int64(time.Since(queuedAt)))
	q.waiting.Add(-1)
}

// The pool takes its tracer only as a tracer of queries.

func (*queue) TraceQueryStart(ctx context.Context, _ *pgx.Conn, _ pgx.TraceQueryStartData) context.Context {
	return ctx
}

func (*queue) TraceQueryEnd(context.Context, *pgx.Conn, pgx.TraceQueryEndData) {}

// Overloaded reports a standing queue for connections, which more work would only lengthen.
func (d *DB) Overloaded() bool {
	return d.queue.waiting.Load() > 0 && time.Duration(d.queue.lastWait.Load()) > maxQueueTime
}
