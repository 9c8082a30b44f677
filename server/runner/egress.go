package runner

import (
	"context"
	"io"
	"net"
	"sync"
)

// maxProxyConnections bounds one process's open connections. More are closed at once.
const maxProxyConnections = 256

// forward carries a sandbox's proxy connections to the node, until the listener is closed.
func (d *Daemon) forward(listener net.Listener, from EgressSource) {
	var carrying sync.WaitGroup
	defer carrying.Wait()
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	slots := make(chan struct{}, maxProxyConnections)
	for {
		inside, err := listener.Accept()
		if err != nil {
			return
		}
		select {
		case slots <- struct{}{}:
			carrying.Go(func() {
				d.carry(ctx, inside.(*net.TCPConn), from)
				<-slots
			})
		default:
			inside.Close()
		}
	}
}

func (d *Daemon) carry(ctx context.Context, inside *net.TCPConn, from EgressSource) {
	defer inside.Close()
	outside, err := d.openEgress()
	if err != nil {
		return
	}
	defer outside.Close()
	defer context.AfterFunc(ctx, func() { outside.Close() })()
	if writeSource(outside, from) != nil {
		return
	}
	// Either end sees a failed copy as its connection closing.
	var sending sync.WaitGroup
	sending.Go(func() {
		_, _ = io.Copy(outside, inside)
		_ = outside.CloseWrite()
	})
	_, _ = io.Copy(inside, outside)
	inside.Close()
	outside.Close()
	sending.Wait()
}

func (d *Daemon) openEgress() (stream, error) {
	d.mu.Lock()
	if len(d.links) == 0 {
		d.mu.Unlock()
		return stream{}, net.ErrClosed
	}
	link := d.links[len(d.links)-1]
	d.mu.Unlock()
	opened, err := link.OpenStream()
	return stream{opened}, err
}
