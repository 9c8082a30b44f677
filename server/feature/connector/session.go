package connector

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"clark/auth"
	"clark/server/feature/connector/internal/store"
	"clark/server/wire"
)

// lastWithHandshake is the newest revision of MCP that starts with initialize.
const lastWithHandshake = "2025-11-25"

var errEnded = errors.New("the connection was closed")

// session is one node's connection to one connector, shared by the calls that overlap.
type session struct {
	pool  *sessions
	key   string
	terms string // All that it was opened with. Once that differs, it no longer stands.

	life  context.Context // It lasts as long as the connection.
	end   context.CancelCauseFunc
	ready chan struct{}
	peer  *mcp.ClientSession // Set before ready is closed.
	link  link

	users int // Guarded by the pool's mutex, as is idle.
	idle  *time.Timer
}

// link is one way to a server.
type link interface {
	// connect returns a peer that lasts until life ends. end ends that.
	connect(life context.Context, end context.CancelCauseFunc, client *mcp.Client) (*mcp.ClientSession, error)
	// explain returns what else is known of a failure, or "".
	explain(ctx context.Context) string
	// hide removes the link's own secrets from what the server said.
	hide(text string) string
}

// sessions holds a node's sessions, by connector.
type sessions struct {
	idle    time.Duration
	running sync.WaitGroup

	mu     sync.Mutex
	open   map[string]*session
	closed bool
}

func newSessions(idle time.Duration) *sessions {
	return &sessions{idle: idle, open: map[string]*session{}}
}

// session returns the connector's session, which may still be connecting. The caller releases it.
func (s *Service) session(ctx context.Context, row store.Connector) (_ *session, fresh bool, err error) {
	var way link = &program{workspace: s.config.Workspace, row: row}
	terms := fmt.Sprint(row.Revision)
	if row.Command == "" {
		way, err = s.remoteOf(row)
	} else if len(row.Secrets) > 0 {
		var stored wire.Secrets
		stored, err = s.config.Workspace.Secrets(ctx, auth.Caller{UserID: row.UserID}, wire.None{})
		terms += secretVersions(stored.Secrets, row.Secrets)
	}
	if err != nil {
		return nil, false, err
	}
	session, fresh := s.sessions.acquire(row.ConnectorID, terms, way, s.config.Version)
	return session, fresh, nil
}

func (p *sessions) acquire(key, terms string, way link, version string) (_ *session, fresh bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	s := p.open[key]
	if s != nil && s.terms != terms {
		s.end(errEnded)
	}
	if fresh = s == nil || s.life.Err() != nil; fresh {
		s = &session{pool: p, key: key, terms: terms, link: way, ready: make(chan struct{})}
		if s.life, s.end = context.WithCancelCause(context.Background()); p.closed {
			s.end(errEnded)
		} else {
			p.open[key] = s
			p.running.Go(func() { s.run(version) })
		}
	}
	if s.users++; s.idle != nil {
		s.idle.Stop()
	}
	return s, fresh
}

func (s *session) run(version string) {
	// Clark offers a server nothing: no roots, no sampling and no questions.
	client := mcp.NewClient(&mcp.Implementation{Name: "clark", Title: "Clark", Version: version}, &mcp.ClientOptions{Capabilities: &mcp.ClientCapabilities{}})
	peer, err := s.link.connect(s.life, s.end, client)
	if err == nil {
		s.peer = peer
		close(s.ready)
		<-s.life.Done()
		_ = peer.Close() // The server may be gone.
	}
	s.end(err)

	s.pool.mu.Lock()
	defer s.pool.mu.Unlock()
	if s.pool.open[s.key] == s {
		delete(s.pool.open, s.key)
	}
}

// do runs fn once the session is connected. If the session or ctx ends first, the error says why.
func (s *session) do(ctx context.Context, fn func(context.Context, *mcp.ClientSession) error) error {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	defer context.AfterFunc(s.life, func() { cancel(context.Cause(s.life)) })()
	var err error
	select {
	case <-ctx.Done():
	case <-s.ready:
		if err = fn(ctx, s.peer); err == nil {
			return nil
		}
	}
	for _, cause := range []error{context.Cause(ctx), context.Cause(s.life)} {
		if cause != nil {
			return cause
		}
	}
	return err
}

func (s *session) release() {
	s.pool.mu.Lock()
	defer s.pool.mu.Unlock()
	if s.users--; s.users == 0 && s.life.Err() == nil {
		s.idle = time.AfterFunc(s.pool.idle, func() {
			s.pool.mu.Lock()
			defer s.pool.mu.Unlock()
			if s.users == 0 {
				s.end(errEnded)
			}
		})
	}
}

func (p *sessions) drop(key string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if s := p.open[key]; s != nil {
		s.end(errEnded)
	}
}

func (p *sessions) close() {
	p.mu.Lock()
	p.closed = true
	for _, s := range p.open {
		s.end(errEnded)
	}
	p.mu.Unlock()
	p.running.Wait()
}
