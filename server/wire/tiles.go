package wire

// Refusals of a map tile.
const (
	CodeTilesOff           Code = "MAP_TILES_OFF"
	CodeTilesRateLimited   Code = "MAP_TILES_RATE_LIMITED"
	CodeTileMissing        Code = "MAP_TILE_MISSING"
	CodeTileOutOfBounds    Code = "MAP_TILE_OUT_OF_BOUNDS"
	CodeTileFailed         Code = "MAP_TILE_FAILED"  // The provider gave no tile.
	CodeTileRefused        Code = "MAP_TILE_REFUSED" // Clark would not ask, or would not pass the answer on.
	CodeTileKeyUnavailable Code = "MAP_TILE_KEY_UNAVAILABLE"
)

// Why maps draw no tiles.
const (
	OfflineNoProvider        = "no-provider"
	OfflineKeyUnavailable    = "key-unavailable"
	OfflineKeyOriginMismatch = "key-origin-mismatch"
)

// TileSecret names the one key that a tile policy can use.
const TileSecret = "maps:tiles"

// TilePolicy names the provider of a person's map tiles. It is the preference maps.tilePolicy.
type TilePolicy struct {
	Origin      string          `json:"origin"`
	Template    string          `json:"template"`
	Attribution string          `json:"attribution"`
	MaxZoom     *int            `json:"maxZoom"`
	Credential  *TileCredential `json:"credential,omitempty"`
}

// TileCredential says where in a request the provider wants its key.
type TileCredential struct {
	Secret string `json:"secret"`
	Header string `json:"header,omitempty"`
	Query  string `json:"query,omitempty"`
}

// MapTiles says whose tiles maps draw, or why they draw none.
type MapTiles struct {
	Provider *TileProvider `json:"provider" doc:"Null while maps are offline."`
	Offline  string        `json:"offline,omitempty" doc:"no-provider, key-unavailable or key-origin-mismatch"`
}

// TileProvider is what a page needs to know of a provider.
type TileProvider struct {
	_           struct{} `nullable:"true"`
	Origin      string   `json:"origin"`
	Attribution string   `json:"attribution"`
	MaxZoom     int      `json:"maxZoom"`
}

// TileKeyStatus says whether a key is saved. The key itself is never shown.
type TileKeyStatus struct {
	Key *TileKey `json:"key" doc:"Null if none is saved."`
}

// TileKey is a saved key.
type TileKey struct {
	_      struct{} `nullable:"true"`
	Origin string   `json:"origin" doc:"The only origin that it is sent to."`
}

// PutTileKey saves a key in the place of any other.
type PutTileKey struct {
	Body struct {
		Origin string `json:"origin" maxLength:"300"`
		Value  string `json:"value" maxLength:"4000" writeOnly:"true"`
	}
}

// TileKeyRemoved is the reply to removing a key.
type TileKeyRemoved struct {
	Removed bool `json:"removed" doc:"False if none was saved."`
}

// TileRef names a tile in a request's path. A number that is not on the grid is refused
// with its own code, so the parts are text.
type TileRef struct {
	Z string `path:"z" doc:"The zoom, from 0."`
	X string `path:"x" doc:"The column, from 0 in the west."`
	Y string `path:"y" doc:"The row, from 0 in the north."`
}

// Tile is a picture of a square of the world.
type Tile struct {
	MediaType string
	Content   []byte
}
