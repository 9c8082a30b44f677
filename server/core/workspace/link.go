package workspace

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/coder/websocket"

	"clark/db"
	"clark/server/core/workspace/internal/store"
	"clark/server/runner"
	"clark/server/wire"
)

const (
	// A node renews each of its links, which also finds one that was revoked unannounced.
	renewInterval = 15 * time.Second
	linkLife      = time.Minute
	linkTimeout   = 10 * time.Second // For a runner to describe itself, and for a row to be written.
	relinkPause   = time.Second

	maxWarnings = 10
	maxRemark   = 1000 // Characters of what a runner says about itself.
)

// link is a runner's connection to this node.
type link struct {
	*runner.Link
	id      string
	peer    peer
	claimed atomic.Bool // Its row names it, or once did.
}

// ServeLink serves runner.LinkPath until the link ends. A refusal is the caller's to write.
func (s *Service) ServeLink(w http.ResponseWriter, r *http.Request) error {
	from, err := s.identify(r.Context(), strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer "))
	if err != nil {
		return err
	}
	socket, err := websocket.Accept(w, r, nil)
	if err != nil {
		return nil //nolint:nilerr // Accept has answered.
	}
	defer socket.CloseNow() //nolint:errcheck // It may be closed already.
	conn := abrupt{websocket.NetConn(r.Context(), socket, websocket.MessageBinary), socket}
	if err := s.hold(r.Context(), conn, from, func() {}); err != nil && r.Context().Err() == nil {
		s.log.WarnContext(r.Context(), "a runner's link was refused", "runner", from.id, "error", err)
	}
	return nil
}

// abrupt closes without the handshake, for which a runner that has gone would be awaited.
type abrupt struct {
	net.Conn
	socket *websocket.Conn
}

func (a abrupt) Close() error { return a.socket.CloseNow() }

// Host links this node's own runner, whose end of a link serve runs, and keeps it
// linked until stop. The id must be the same whenever its workspaces are.
func (s *Service) Host(ctx context.Context, id string, serve func(context.Context, net.Conn) error) (stop func(), err error) {
	life, cancel := context.WithCancel(context.WithoutCancel(ctx))
	first := make(chan error, 1)
	var once sync.Once
	report := func(err error) { once.Do(func() { first <- err }) }
	var hosting sync.WaitGroup
	hosting.Go(func() {
		for life.Err() == nil {
			err := s.hostOnce(life, id, serve, func() { report(nil) })
			if report(err); err != nil && life.Err() == nil {
				s.log.ErrorContext(life, "the built-in runner could not be linked", "error", err)
			}
			select {
			case <-life.Done():
			case <-time.After(relinkPause):
			}
		}
	})
	stop = func() {
		cancel()
		hosting.Wait()
	}
	if err := <-first; err != nil {
		stop()
		return nil, fmt.Errorf("link the built-in runner: %w", err)
	}
	return stop, nil
}

func (s *Service) hostOnce(ctx context.Context, id string, serve func(context.Context, net.Conn) error, linked func()) error {
	if err := s.queries("").AddBuiltInRunner(ctx, id); err != nil {
		return err
	}
	near, far := net.Pipe()
	var serving sync.WaitGroup
	defer serving.Wait()
	defer near.Close()
	serving.Go(func() { _ = serve(ctx, far) }) // It ends with the link, which hold accounts for.
	return s.hold(ctx, near, peer{id: id}, linked)
}

// hold makes conn the runner's link, in place of any other, until it or ctx ends.
func (s *Service) hold(ctx context.Context, conn net.Conn, from peer, linked func()) error {
	accepted, err := runner.Accept(conn)
	if err != nil {
		return err
	}
	l := &link{Link: accepted, id: db.NewID("link"), peer: from}
	s.mu.Lock()
	s.links[l.id] = l
	s.mu.Unlock()

	ctx, cancel := context.WithCancel(ctx)
	var serving sync.WaitGroup
	defer func() {
		cancel()
		s.release(ctx, l)
		serving.Wait()
	}()
	if err := s.claim(ctx, l); err != nil {
		return err
	}
	l.claimed.Store(true)
	linked()
	serving.Go(func() { s.serveEgress(ctx, l) })
	if from.linkID != "" {
		serving.Go(func() { s.relay.recheck(ctx, from) })
	}
	renewal := time.NewTicker(renewInterval)
	defer renewal.Stop()
	for {
		select {
		case <-ctx.Done():
			return nil
		case <-l.Done():
			return nil
		case <-renewal.C:
			s.renew(ctx, l)
		}
	}
}

// claim asks the runner what it is, and if it is what was admitted, records the link.
func (s *Service) claim(ctx context.Context, l *link) error {
	ctx, cancel := context.WithTimeout(ctx, linkTimeout)
	defer cancel()
	from, q := l.peer, s.queries(l.peer.owner)
	info, err := (&runner.Client{Transport: l.Transport(), UserID: cmp.Or(from.owner, "node")}).Info(ctx)
	if err != nil {
		return err
	}
	remark := func(text string) string { return wire.Cut(text, maxRemark) }
	warnings := db.Map(info.Warnings[:min(len(info.Warnings), maxWarnings)], remark)
	unconfirmed := func(root string) bool { return rootOf(from.confirmedRoots, root) == "" }

	var claimed int64
	switch {
	case info.Own != (from.owner != ""):
		return errors.New("its credential is for the other kind of runner")
	case !info.Own:
		claimed, err = q.LinkHostedRunner(ctx, store.LinkHostedRunnerParams{
			RunnerID: from.id, SecretHash: from.secretHash, LinkID: l.id, NodeUrl: s.nodeURL, Unavailable: remark(info.Unavailable), Warnings: warnings,
		})
	case checkRoots(info.Roots) != nil || slices.ContainsFunc(info.Roots, unconfirmed):
		const reason = "it offered folders beyond those that were confirmed: run clark connect on it again, and confirm the new code"
		return errors.Join(errors.New(reason), q.NoteMachineRefused(ctx, store.NoteMachineRefusedParams{RunnerID: from.id, Unavailable: reason}))
	default:
		claimed, err = q.LinkMachine(ctx, store.LinkMachineParams{
			RunnerID: from.id, SecretHash: from.secretHash, LinkID: l.id, NodeUrl: s.nodeURL, Unavailable: remark(info.Unavailable), Warnings: warnings,
			Roots: info.Roots,
		})
	}
	if err == nil && claimed == 0 {
		return errBadCredential
	}
	return err
}

// renew closes a link that was revoked or replaced. An outage of Postgres closes none.
func (s *Service) renew(ctx context.Context, l *link) {
	ctx, cancel := context.WithTimeout(ctx, linkTimeout)
	defer cancel()
	var renewed int64
	var err error
	if q := s.queries(l.peer.owner); l.peer.owner == "" {
		renewed, err = q.RenewHostedLink(ctx, store.RenewHostedLinkParams{RunnerID: l.peer.id, LinkID: l.id})
	} else {
		renewed, err = q.RenewMachineLink(ctx, store.RenewMachineLinkParams{RunnerID: l.peer.id, LinkID: l.id})
	}
	if err == nil && renewed == 0 {
		_ = l.Close()
	}
}

// release ends a link. If its row cannot be written, that lapses by itself.
func (s *Service) release(ctx context.Context, l *link) {
	s.mu.Lock()
	delete(s.links, l.id)
	s.mu.Unlock()
	_ = l.Close()
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), relinkPause)
	defer cancel()
	if q := s.queries(l.peer.owner); l.peer.owner == "" {
		_ = q.UnlinkHostedRunner(ctx, store.UnlinkHostedRunnerParams{RunnerID: l.peer.id, LinkID: l.id})
	} else {
		_ = q.UnlinkMachine(ctx, store.UnlinkMachineParams{RunnerID: l.peer.id, LinkID: l.id})
	}
}

// held returns the link of that id, if this node has it.
func (s *Service) held(linkID string) *link {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.links[linkID]
}
