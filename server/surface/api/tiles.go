package api

import (
	"context"
	"net/http"

	"github.com/danielgtaylor/huma/v2"

	"clark/auth"
	"clark/server/wire"
)

func (a *API) tileRoutes() {
	g, tiles := a.group("Map tiles", "The tiles of the provider that the preference maps.tilePolicy names."), a.config.Tiles
	route(g, operation{method: http.MethodGet, path: "/map-tiles", id: "getMapTiles", summary: "Say whose tiles maps draw, or why they draw none", access: canRead}, tiles.Status)
	route(g, operation{method: http.MethodGet, path: "/map-tiles/key", id: "getTileKey", summary: "Say which origin the saved key is for", access: canRead}, tiles.Key)
	route(g, operation{method: http.MethodPut, path: "/map-tiles/key", id: "putTileKey", summary: "Save a provider's key, for its origin alone", access: person}, tiles.PutKey)
	route(g, operation{method: http.MethodDelete, path: "/map-tiles/key", id: "deleteTileKey", summary: "Forget the provider's key", access: person}, tiles.DeleteKey)

	type picture struct {
		MediaType string `header:"Content-Type"`
		// No other site can show a tile.
		Sharing string `header:"Cross-Origin-Resource-Policy"`
		Body    []byte
	}
	described, binary := g.describe(operation{method: http.MethodGet, path: "/map-tiles/{z}/{x}/{y}", id: "getMapTile", summary: "Get a tile", access: canRead}), binaryContent()[binaryType]
	described.Responses["200"] = &huma.Response{Description: "The tile.", Content: map[string]*huma.MediaType{"image/png": binary, "image/webp": binary}}
	register(g, described, func(ctx context.Context, caller auth.Caller, in wire.TileRef) (*picture, error) {
		tile, err := tiles.Tile(ctx, caller, in)
		return &picture{tile.MediaType, "same-origin", tile.Content}, err
	})
}
