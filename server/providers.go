package server

import (
	"clark/server/core/pool"
	"clark/server/platform/model/openai"
)

// providers are the kinds of model server, by the name that profiles use.
var providers = map[string]pool.Provider{
	"openai": {BaseURL: openai.BaseURL, New: openai.New},
}
