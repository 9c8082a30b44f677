package connector

import (
	"context"
	"testing"
	"testing/synctest"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/modelcontextprotocol/go-sdk/oauthex"
)

// inMemory leads to a server in this process, whose end of the session it keeps.
type inMemory struct {
	program
	theirs *mcp.ServerSession
}

func (m *inMemory) connect(life context.Context, _ context.CancelCauseFunc, client *mcp.Client) (_ *mcp.ClientSession, err error) {
	ours, theirs := mcp.NewInMemoryTransports()
	if m.theirs, err = mcp.NewServer(&mcp.Implementation{Name: "double"}, nil).Connect(life, theirs, nil); err != nil {
		return nil, err
	}
	return client.Connect(life, ours, nil)
}

func TestASessionEndsOnlyWhenIdle(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		pool, way := newSessions(idleTime), &inMemory{}
		defer pool.close()
		first, _ := pool.acquire("connector", "terms", way, "")
		<-first.ready
		first.release()
		time.Sleep(idleTime - time.Second)
		second, fresh := pool.acquire("connector", "terms", way, "")
		if time.Sleep(2 * idleTime); fresh || second != first || first.life.Err() != nil {
			t.Fatal("the session was not kept while it was used")
		}
		second.release()
		released := time.Now()
		_ = way.theirs.Wait()
		if synctest.Wait(); time.Since(released) != idleTime || len(pool.open) > 0 {
			t.Errorf("it ended after %v, and %d are held", time.Since(released), len(pool.open))
		}
	})
}

func TestATokenIsAskedForOnlyTheServerItself(t *testing.T) {
	t.Parallel()
	for resource, want := range map[string]bool{
		"https://a.test/v1/mcp": true, "https://a.test/v1/mcp/": true, "https://A.test:443": true, "https://a.test/v1": true,
		"https://b.test/v1/mcp": false, "http://a.test/v1/mcp": false, "https://a.test/v": false, "https://a.test/v1/mcp/more": false, "": false,
	} {
		if got := covers(resource, "https://a.test", "/v1/mcp"); got != want {
			t.Errorf("covers(%q) = %t", resource, got)
		}
	}
}

func TestTheMetadataDocumentIsTheClientIDOnlyOverHTTPS(t *testing.T) {
	t.Parallel()
	at := authority{AuthServerMeta: &oauthex.AuthServerMeta{ClientIDMetadataDocumentSupported: true}}
	for origin, want := range map[string]string{"https://clark.test": "https://clark.test/connectors/client.json", "http://localhost:8765": ""} {
		if got, err := New(Config{Origin: origin}).register(t.Context(), at); got.ClientID != want || (err == nil) != (want != "") {
			t.Errorf("at %s the client is %q, %v", origin, got.ClientID, err)
		}
	}
}
