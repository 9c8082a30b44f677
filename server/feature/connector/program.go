package connector

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"net"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"clark/db"
	"clark/server/core/workspace"
	"clark/server/feature/connector/internal/store"
	"clark/server/runner"
	"clark/server/wire"
)

const (
	// writeTime is how long a program may leave its input unread.
	writeTime       = 30 * time.Second
	explainTime     = 3 * time.Second
	maxShownErrors  = 1000 // Bytes, from the end of a program's standard error.
	lastWordsWait   = 300 * time.Millisecond
	lineBufferBytes = 32 << 10
)

var errExited = errors.New("its program ended")

// program is a stdio server on a runner.
type program struct {
	workspace *workspace.Service
	row       store.Connector
	processID atomic.Pointer[string]
}

func secretVersions(stored []wire.Secret, names []string) (versions string) {
	for _, secret := range stored {
		if slices.Contains(names, secret.Name) {
			versions += fmt.Sprint(" ", secret.Name, "=", secret.UpdatedAt.UnixMicro())
		}
	}
	return versions
}

// connect offers the handshake first, since older servers exit or say nothing at a
// method that they do not know. One that refuses it is started again without.
func (p *program) connect(life context.Context, end context.CancelCauseFunc, client *mcp.Client) (*mcp.ClientSession, error) {
	peer, err := p.start(life, end, client, lastWithHandshake)
	if refusal, ok := errors.AsType[*jsonrpc.Error](err); ok && (refusal.Code == jsonrpc.CodeMethodNotFound || refusal.Code == mcp.CodeUnsupportedProtocolVersion) {
		return p.start(life, end, client, "")
	}
	return peer, err
}

func (p *program) start(life context.Context, end context.CancelCauseFunc, client *mcp.Client, version string) (*mcp.ClientSession, error) {
	command := runner.Command{ID: p.row.ConnectorID + "-" + db.NewID("run"), Line: p.row.Command, Dir: p.row.Directory}
	conn, err := p.workspace.StartDuplex(life, p.row.UserID, p.row.RunnerID, command, p.row.Secrets)
	if err != nil {
		return nil, err
	}
	p.processID.Store(&command.ID)
	stream := &messages{conn: conn, lines: bufio.NewReaderSize(conn, lineBufferBytes), end: end}
	context.AfterFunc(life, func() { _ = stream.Close() })
	return client.Connect(life, &mcp.IOTransport{Reader: stream, Writer: stream, MaxLineLength: -1}, &mcp.ClientSessionOptions{ProtocolVersion: version})
}

func (p *program) explain(ctx context.Context) (text string) {
	id := p.processID.Load()
	if id == nil {
		return ""
	}
	ctx, cancel := context.WithTimeout(ctx, explainTime)
	defer cancel()
	if printed := p.lastWords(ctx, *id); printed != "" {
		text = "It printed: " + printed + "\n"
	}
	if blocked, _ := p.workspace.Blocked(ctx, p.row.UserID, *id); len(blocked.Hosts) > 0 {
		text += "The sandbox was not allowed to reach " + strings.Join(blocked.Hosts, ", ") + ". Hosts are allowed in Settings, under Machines."
	}
	return strings.TrimSpace(text)
}

// lastWords returns the end of a program's standard error, as far as its runner answers.
func (p *program) lastWords(ctx context.Context, id string) (text string) {
	client, err := p.workspace.Runner(ctx, p.row.UserID, p.row.RunnerID)
	for offset := int64(0); err == nil; {
		var output runner.Output
		output, err = client.Output(ctx, id, offset, lastWordsWait)
		text += output.Text
		if text, offset = text[max(0, len(text)-maxShownErrors):], output.Next; output.Text == "" || output.Exit != nil {
			break
		}
	}
	return strings.TrimSpace(strings.ToValidUTF8(text, ""))
}

// hide has nothing to add: a program's secrets are among the person's, which are always masked.
func (*program) hide(text string) string { return text }

// messages is a program's input, and those lines of its output that can be messages:
// many servers, and the tools that install them, print banners there too.
type messages struct {
	conn    net.Conn
	lines   *bufio.Reader
	end     context.CancelCauseFunc
	pending []byte
	closed  atomic.Bool
}

func (m *messages) Read(p []byte) (int, error) {
	for len(m.pending) == 0 {
		line, err := m.line()
		if err != nil {
			if !m.closed.Load() {
				m.end(err)
			}
			return 0, err
		}
		if line = bytes.TrimSpace(bytes.TrimPrefix(line, []byte("\uFEFF"))); bytes.HasPrefix(line, []byte("{")) && bytes.Contains(line, []byte(`"jsonrpc"`)) {
			line = append(line, '\n')
			m.pending = line
		}
	}
	n := copy(p, m.pending)
	m.pending = m.pending[n:]
	return n, nil
}

func (m *messages) line() (line []byte, _ error) {
	for {
		part, err := m.lines.ReadSlice('\n')
		switch line = append(line, part...); {
		case len(line) > maxMessageBytes:
			return nil, errTooLarge
		case err == nil:
			return line, nil
		case !errors.Is(err, bufio.ErrBufferFull):
			return nil, errExited
		}
	}
}

func (m *messages) Write(p []byte) (int, error) {
	_ = m.conn.SetWriteDeadline(time.Now().Add(writeTime)) // It cannot fail.
	n, err := m.conn.Write(p)
	if err != nil && !m.closed.Load() {
		m.end(errExited)
	}
	return n, err
}

func (m *messages) Close() error {
	if m.closed.Swap(true) {
		return nil
	}
	return m.conn.Close()
}
