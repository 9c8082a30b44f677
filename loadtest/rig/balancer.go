package rig

import (
	"context"
	"io"
	"net"
	"sync"
	"sync/atomic"
)

// Balancer passes each connection to the next node that takes it.
type Balancer struct {
	Address string

	nodes []*Node
	next  atomic.Uint32

	mu   sync.Mutex
	open map[net.Conn]struct{}
	cut  bool
}

// Balance starts a balancer in front of the rig's nodes.
func (r *Rig) Balance(ctx context.Context) (*Balancer, error) {
	listener, err := Listen(ctx)
	if err != nil {
		return nil, err
	}
	b := &Balancer{Address: listener.Addr().String(), nodes: r.Nodes, open: map[net.Conn]struct{}{}}
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			go b.pass(ctx, conn)
		}
	}()
	r.closers = append(r.closers, func() {
		_ = listener.Close()
		b.Cut(true)
	})
	return b, nil
}

// Cut breaks every connection and refuses new ones, or with false, takes them again.
func (b *Balancer) Cut(cut bool) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.cut = cut; cut {
		for conn := range b.open {
			_ = conn.Close()
		}
	}
}

func (b *Balancer) track(conn net.Conn, open bool) (admitted bool) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if delete(b.open, conn); open {
		b.open[conn] = struct{}{}
	}
	return !b.cut
}

func (b *Balancer) pass(ctx context.Context, conn net.Conn) {
	defer conn.Close()
	defer b.track(conn, false)
	if !b.track(conn, true) {
		return
	}
	first := int(b.next.Add(1))
	for i := range b.nodes {
		node, err := new(net.Dialer).DialContext(ctx, "tcp", b.nodes[(first+i)%len(b.nodes)].Address)
		if err != nil {
			continue
		}
		go func() {
			_, _ = io.Copy(node, conn)
			_ = node.Close()
		}()
		_, _ = io.Copy(conn, node)
		return
	}
}
