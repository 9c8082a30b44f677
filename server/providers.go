package server

import "clark/server/core/pool"

// providers are the kinds of model server, by the name that profiles use.
var providers = map[string]pool.Provider{}
