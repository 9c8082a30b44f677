package tools

import (
	"cmp"
	"context"

	"clark/server/core/agent"
	"clark/server/core/gate"
	"clark/server/feature/tiles"
	"clark/server/wire"
)

// SetMapTiles lets the model choose the provider of map tiles, or none. It has no way to the key.
func SetMapTiles(service *tiles.Service) agent.Tool {
	type args struct {
		Action      string `json:"action" enum:"set,clear" doc:"clear turns tiles off, and takes nothing else."`
		Origin      string `json:"origin,omitempty" doc:"Such as https://tiles.example.com."`
		Template    string `json:"template,omitempty" doc:"The path of a PNG or WebP tile, such as /{z}/{x}/{y}.png."`
		Attribution string `json:"attribution,omitempty" doc:"The credit that the provider asks for."`
		MaxZoom     *int   `json:"maxZoom,omitempty" doc:"0 to 19."`
		KeyHeader   string `json:"keyHeader,omitempty" doc:"If the provider needs a key, the name of its header."`
		KeyQuery    string `json:"keyQuery,omitempty" doc:"Or of its query parameter."`
	}
	return define(spec[args]{
		name: "set_map_tiles",
		description: "Choose the provider whose tiles maps draw, or turn tiles off, when the person asks. Maps work without tiles. " +
			"Never ask for a key or pass one: the person enters it in Settings.",
		scope: wire.ScopeChat,
		label: func(a args) string { return cmp.Or(a.Origin, a.Action) },
		call: func(ctx context.Context, call *agent.Call, a args) (gate.Outcome, error) {
			if a.Action == "clear" {
				return service.Propose(ctx, call.Step, nil)
			}
			policy := &wire.TilePolicy{Origin: a.Origin, Template: a.Template, Attribution: a.Attribution, MaxZoom: a.MaxZoom}
			if a.KeyHeader != "" || a.KeyQuery != "" {
				policy.Credential = &wire.TileCredential{Secret: wire.TileSecret, Header: a.KeyHeader, Query: a.KeyQuery}
			}
			return service.Propose(ctx, call.Step, policy)
		},
	})
}
