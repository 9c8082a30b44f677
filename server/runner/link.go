package runner

import (
	"context"
	"encoding/binary"
	"encoding/json"
	"io"
	"net"
	"net/http"
	"time"

	"github.com/hashicorp/yamux"
)

// sourceTimeout bounds the wait for the tag that opens a proxy stream.
const sourceTimeout = 5 * time.Second

// EgressSource says whose traffic a proxy connection carries. The runner sets
// it, never the sandbox.
type EgressSource struct {
	UserID    string `json:"userId"`
	ProcessID string `json:"processId"`
}

// Link is a node's end of its connection to a runner.
type Link struct {
	session   *yamux.Session
	transport *http.Transport
}

// linkConfig is patient, for machines on poor connections.
func linkConfig() *yamux.Config {
	config := yamux.DefaultConfig()
	config.KeepAliveInterval = 15 * time.Second
	config.ConnectionWriteTimeout = 20 * time.Second
	config.MaxStreamWindowSize = 1 << 20
	config.LogOutput = io.Discard
	return config
}

// linkConfig of a hosted runner leaves a frozen node within five seconds, because
// everyone's commands wait for that.
func (d *Daemon) linkConfig() *yamux.Config {
	config := linkConfig()
	if !d.info.Own {
		config.KeepAliveInterval, config.ConnectionWriteTimeout = time.Second, 4*time.Second
	}
	return config
}

// Accept takes over a connection that a runner made.
func Accept(conn net.Conn) (*Link, error) {
	session, err := yamux.Client(conn, linkConfig())
	if err != nil {
		return nil, err
	}
	return &Link{session, &http.Transport{
		DialContext: func(context.Context, string, string) (net.Conn, error) {
			opened, err := session.OpenStream()
			if err != nil {
				return nil, err
			}
			return stream{opened}, nil
		},
		// A stream costs no round trip, so none is kept for a second request.
		DisableKeepAlives:      true,
		DisableCompression:     true,
		MaxResponseHeaderBytes: 64 << 10,
	}}, nil
}

// Transport carries requests to the runner, upgrades included.
func (l *Link) Transport() http.RoundTripper { return l.transport }

// AcceptEgress waits for a connection that a sandboxed process made to its
// proxy. It fails only when the link has ended.
func (l *Link) AcceptEgress() (net.Conn, EgressSource, error) {
	for {
		accepted, err := l.session.AcceptStream()
		if err != nil {
			return nil, EgressSource{}, err
		}
		conn := stream{accepted}
		if from, err := readSource(conn); err == nil {
			return conn, from, nil
		}
		conn.Close()
	}
}

// Done is closed when the link has ended.
func (l *Link) Done() <-chan struct{} { return l.session.CloseChan() }

// Close ends the link. The runner's processes go on for a while.
func (l *Link) Close() error { return l.session.Close() }

// stream closes as a TCP connection does: yamux's own Close ends only the
// writing half, and would leave a blocked reader or writer waiting.
type stream struct{ *yamux.Stream }

func (s stream) CloseWrite() error { return s.Stream.Close() }

func (s stream) Close() error {
	_ = s.SetDeadline(time.Now()) // It cannot fail.
	return s.Stream.Close()
}

func writeSource(w io.Writer, from EgressSource) error {
	tag, err := json.Marshal(from)
	if err != nil {
		return err
	}
	_, err = w.Write(append(binary.BigEndian.AppendUint16(nil, uint16(len(tag))), tag...))
	return err
}

func readSource(conn net.Conn) (from EgressSource, err error) {
	if err := conn.SetReadDeadline(time.Now().Add(sourceTimeout)); err != nil {
		return from, err
	}
	var size uint16
	if err := binary.Read(conn, binary.BigEndian, &size); err != nil {
		return from, err
	}
	tag := make([]byte, size)
	if _, err := io.ReadFull(conn, tag); err != nil {
		return from, err
	}
	if err := json.Unmarshal(tag, &from); err != nil {
		return from, err
	}
	return from, conn.SetReadDeadline(time.Time{})
}
