package servertest

import (
	"net/http/httptest"
	"testing"

	"clark/loadtest/scripted"
	"clark/server"
	"clark/server/core/pool"
	"clark/server/wire"
)

// ModelServer runs a scripted model on loopback until the test ends, and returns
// its root, which is a base URL for every provider.
func ModelServer(t testing.TB, script scripted.Script) (baseURL string) {
	t.Helper()
	provider := httptest.NewServer(scripted.New(script))
	t.Cleanup(func() {
		provider.CloseClientConnections() // Ends the replies that still wait.
		provider.Close()
	})
	return provider.URL
}

// WithModel makes a scripted model the operator's, named openai/scripted.
func WithModel(t testing.TB, script scripted.Script) Option {
	t.Helper()
	settings := wire.ModelSettings{Provider: "openai", Model: "scripted", BaseURL: ModelServer(t, script)}
	return func(config *server.Config) { config.Model = &pool.OperatorModel{ModelSettings: settings} }
}
