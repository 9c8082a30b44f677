// Package servertest runs real Clark nodes for tests, on a real Postgres.
package servertest

import (
	"context"
	"log/slog"
	"net/http"
	"sync"
	"testing"

	"clark/db/dbtest"
	"clark/server"
	"clark/server/client"
	"clark/server/core/usage"
	"clark/server/wire"
)

const secretKey = "000102030405060708090a0b0c0d0e0f101112131415161718191a1b1c1d1e1f"

// pollingBurst lets a test wait for something by asking again without a pause.
const pollingBurst = 1_000_000

// Main runs a package's tests and then stops their Postgres. Call it from TestMain.
func Main(m *testing.M) { dbtest.Main(m) }

// Node is a running server.
type Node struct {
	server.Started
	Config server.Config
	// Stop shuts the node down as SIGTERM would, and waits. The test's end does too.
	Stop func()

	t testing.TB
}

// Option changes a node's configuration before it starts.
type Option func(*server.Config)

// Start runs a node on a database of its own, with no model and no Redis.
func Start(t testing.TB, options ...Option) *Node {
	t.Helper()
	return start(t, server.Config{Listen: "127.0.0.1:0", DataDir: t.TempDir(), DatabaseURL: dbtest.URL(t), SecretKey: secretKey}, options)
}

// Peer runs another node of the same installation, on its own port.
func (n *Node) Peer(options ...Option) *Node {
	n.t.Helper()
	config := n.Config
	config.Listen, config.DataDir = "127.0.0.1:0", n.t.TempDir()
	return start(n.t, config, options)
}

// Restart stops the node and starts it again at the same address.
func (n *Node) Restart(options ...Option) *Node {
	n.t.Helper()
	n.Stop()
	config := n.Config
	config.Listen = n.Address
	return start(n.t, config, options)
}

func start(t testing.TB, config server.Config, options []Option) *Node {
	t.Helper()
	if config.Limits == (wire.Limits{}) {
		config.Limits = usage.DefaultLimits
		config.Limits.RequestBurst = pollingBurst
	}
	config.Log = slog.New(slog.NewTextHandler(t.Output(), &slog.HandlerOptions{Level: slog.LevelWarn}))
	for _, option := range options {
		option(&config)
	}
	ctx, cancel := context.WithCancel(context.Background())
	started, ended := make(chan server.Started, 1), make(chan error, 1)
	go func() { ended <- server.Serve(ctx, config, func(info server.Started) { started <- info }) }()
	node := &Node{Config: config, t: t}
	select {
	case node.Started = <-started:
	case err := <-ended:
		cancel()
		t.Fatalf("start a node: %v", err)
	}
	node.Stop = sync.OnceFunc(func() {
		cancel()
		if err := <-ended; err != nil {
			t.Errorf("stop a node: %v", err)
		}
	})
	t.Cleanup(node.Stop)
	return node
}

// Client returns a client of this node that holds a token, or none if it is empty.
func (n *Node) Client(token string) *client.Client {
	transport := &http.Transport{}
	n.t.Cleanup(transport.CloseIdleConnections)
	return &client.Client{URL: "http://" + n.Address, Token: token, HTTP: &http.Client{Transport: transport}}
}

// User is an account, and a client that holds its token of every scope.
type User struct {
	wire.AddedUser
	*client.Client
	// Token is in both embedded types.
	Token string
}

// AddUser creates an account as `clark admin user add` does.
func (n *Node) AddUser(name string) User {
	n.t.Helper()
	var added wire.AddedUser
	n.Administer(func(console server.Console) (err error) {
		added, err = console.Accounts.AddUser(n.t.Context(), name, false)
		return err
	})
	return User{AddedUser: added, Client: n.Client(added.Token), Token: added.Token}
}

// Administer does what a `clark admin` command would, and must succeed.
func (n *Node) Administer(fn func(server.Console) error) {
	n.t.Helper()
	config := n.Config
	config.PublicURL = n.Origin
	if err := server.Administer(n.t.Context(), config, fn); err != nil {
		n.t.Fatal(err)
	}
}

// NewConversation starts a conversation and returns its id.
func NewConversation(t testing.TB, c *client.Client) string {
	t.Helper()
	conversation, err := c.CreateConversation(t.Context(), "")
	if err != nil {
		t.Fatal(err)
	}
	return conversation.ConversationID
}

// Must makes a request that has to succeed, and returns its reply.
func Must[Reply any](t testing.TB, c *client.Client, method, path string, body any) Reply {
	t.Helper()
	reply, err := client.Call[Reply](t.Context(), c, client.Request{Method: method, Path: path, Body: body})
	if err != nil {
		t.Fatalf("%s %s: %v", method, path, err)
	}
	return reply
}
