package workspace

import (
	"context"
	"fmt"
	"io"
	"sync"

	"clark/db"
	"clark/server/core/workspace/internal/store"
	"clark/server/core/workspace/proxy"
	"clark/server/runner"
)

const (
	maxConnections  = 256 // Of one person through the proxy at once.
	maxBlockedHosts = 20  // Remembered for one process.
)

// Blocked is what the proxy refused a process.
type Blocked struct {
	Hosts []string
	Push  bool
}

// Blocked returns what the proxy refused a process, which is recorded before the process learns of it.
func (s *Service) Blocked(ctx context.Context, userID, processID string) (Blocked, error) {
	row, err := s.queries(userID).ProcessEgress(ctx, processID)
	if db.NoRows(err) {
		return Blocked{}, nil
	}
	return Blocked{Hosts: row.BlockedHosts, Push: row.BlockedPush}, err
}

// AllowPush lets a sandboxed command or terminal push with git, for as long as it runs.
func (s *Service) AllowPush(ctx context.Context, userID, processID string) error {
	return note(ctx, s.queries(userID), store.NoteEgressParams{ProcessID: processID, MayPush: true})
}

func note(ctx context.Context, q *store.Queries, what store.NoteEgressParams) error {
	what.BlockedHosts, what.MostHosts = append([]string{}, what.BlockedHosts...), maxBlockedHosts // Nil would be NULL.
	return q.NoteEgress(ctx, what)
}

// serveEgress serves a link's proxy connections until it ends.
func (s *Service) serveEgress(ctx context.Context, l *link) {
	var serving sync.WaitGroup
	defer serving.Wait()
	for {
		conn, from, err := l.AcceptEgress()
		if err != nil {
			return
		}
		if !s.speaksFor(ctx, l.peer, from.UserID) {
			_ = conn.Close()
			continue
		}
		release, admitted := s.connections.Take(from.UserID, maxConnections)
		serving.Go(func() {
			if admitted {
				defer release()
				s.proxy.Serve(ctx, conn, rules{s, from})
				return
			}
			_, _ = io.WriteString(conn, tooManyConnections)
			_ = conn.Close()
		})
	}
}

var tooManyConnections = fmt.Sprintf("HTTP/1.1 429 Too Many Requests\r\nConnection: close\r\n\r\nClark's proxy: a person may have %d connections at once.\n", maxConnections)

// speaksFor reports whether a runner keeps the person's workspace, which a machine never does.
func (s *Service) speaksFor(ctx context.Context, from peer, userID string) bool {
	if from.owner != "" {
		return false
	}
	row, err := s.queries(userID).WorkspaceRunner(ctx)
	return err == nil && row.RunnerID == from.id && !revoked(row)
}

// rules are the proxy's rules for one process. They are read anew for each request.
type rules struct {
	*Service
	from runner.EgressSource
}

func (r rules) Reach(ctx context.Context, target proxy.Host, origin string) (proxy.Token, bool, error) {
	q := r.queries(r.from.UserID)
	rows, err := q.AllowedHosts(ctx)
	if err != nil {
		return proxy.Token{}, false, err
	}
	for _, row := range rows {
		if row.GitOrigin == origin {
			token, err := r.gitToken(row)
			return token, true, err
		}
	}
	allowed := covered(rows, target)
	if !allowed {
		err = note(ctx, q, store.NoteEgressParams{ProcessID: r.from.ProcessID, BlockedHosts: []string{target.String()}})
	}
	return proxy.Token{}, allowed, err
}

func (r rules) Push(ctx context.Context) (bool, error) {
	q := r.queries(r.from.UserID)
	row, err := q.ProcessEgress(ctx, r.from.ProcessID)
	if row.MayPush || err != nil && !db.NoRows(err) {
		return row.MayPush, err
	}
	return false, note(ctx, q, store.NoteEgressParams{ProcessID: r.from.ProcessID, BlockedPush: true})
}
