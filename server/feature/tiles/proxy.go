package tiles

import (
	"bytes"
	"context"
	"errors"
	"io"
	"mime"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	"clark/auth"
	"clark/server/platform/bus"
	"clark/server/platform/egress"
	"clark/server/wire"
)

const (
	maxTileBytes   = 512 << 10
	fetchTimeout   = 10 * time.Second
	tilesPerSecond = 12
	tileBurst      = 48
	// A shorter key could be in any picture by chance.
	shortestEcho = 8
)

func newClient(guard egress.Guard) *http.Client {
	client := guard.Client(egress.Bounds{Time: fetchTimeout, Silence: fetchTimeout, Bytes: maxTileBytes})
	client.CheckRedirect = func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	return client
}

// Tile returns a tile of the caller's provider. The policy and the key are read each
// time, so a change of either holds at once, on every node, whatever is cached.
func (s *Service) Tile(ctx context.Context, caller auth.Caller, in wire.TileRef) (wire.Tile, error) {
	from, err := s.source(ctx, caller.UserID)
	switch {
	case err != nil:
		return wire.Tile{}, err
	case from.offline == wire.OfflineNoProvider:
		return wire.Tile{}, wire.Refuse(http.StatusNotFound, wire.CodeTilesOff, "map tiles are off: choose a provider in Settings, under Extensions")
	case from.offline != "":
		return wire.Tile{}, wire.Refuse(http.StatusServiceUnavailable, wire.CodeTileKeyUnavailable,
			"no key is saved for %s (%s): enter it in Settings, under Extensions", from.policy.Origin, from.offline)
	}
	at, err := parseSquare(in, *from.policy.MaxZoom)
	if err != nil {
		return wire.Tile{}, err
	}
	key := cacheKey{caller.UserID, from.policy.Origin + at.fill(from.policy.Template)}
	if tile, found := s.cache.get(key); found {
		return tile, nil
	}
	if wait := s.config.Bus.Allow(ctx, bus.Topic(caller.UserID, "tiles"), bus.Limit{PerMinute: 60 * tilesPerSecond, Burst: tileBurst}); wait > 0 {
		return wire.Tile{}, wire.Refuse(http.StatusTooManyRequests, wire.CodeTilesRateLimited,
			"too many tiles: the limit is %d at once, then %d a second", tileBurst, tilesPerSecond).After(wait)
	}
	tile, err := s.fetch(ctx, from, key.address)
	if err == nil {
		s.cache.put(key, tile)
	}
	return tile, err
}

// square is a place on the grid of tiles.
type square struct{ z, x, y int }

func parseSquare(in wire.TileRef, deepest int) (square, error) {
	z, zErr := strconv.ParseUint(in.Z, 10, 31)
	x, xErr := strconv.ParseUint(in.X, 10, 31)
	y, yErr := strconv.ParseUint(in.Y, 10, 31)
	if errors.Join(zErr, xErr, yErr) != nil || int(z) > deepest || max(x, y) >= 1<<z {
		return square{}, wire.Refuse(http.StatusBadRequest, wire.CodeTileOutOfBounds,
			"z must be a whole number from 0 to %d, and x and y whole numbers below 2 to the power of z", deepest)
	}
	return square{int(z), int(x), int(y)}, nil
}

func (s square) fill(template string) string {
	return strings.NewReplacer("{z}", strconv.Itoa(s.z), "{x}", strconv.Itoa(s.x), "{y}", strconv.Itoa(s.y)).Replace(template)
}

// fetch words every failure itself: the client's errors quote the address, which may
// hold the key, and a provider's may repeat it.
func (s *Service) fetch(ctx context.Context, from source, address string) (wire.Tile, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address, nil)
	if err != nil {
		return wire.Tile{}, failure(ctx, err)
	}
	request.Header = http.Header{"User-Agent": {"Clark"}, "Accept": {"image/png, image/webp"}}
	if credential := from.policy.Credential; credential != nil && credential.Header != "" {
		request.Header.Set(credential.Header, from.key)
	} else if credential != nil {
		request.URL.RawQuery = strings.TrimPrefix(request.URL.RawQuery+"&"+credential.Query+"="+url.QueryEscape(from.key), "&")
	}
	response, err := s.client().Do(request)
	if err != nil {
		return wire.Tile{}, failure(ctx, err)
	}
	defer response.Body.Close()
	switch status := response.StatusCode; {
	case status == http.StatusNotFound || status == http.StatusNoContent:
		return wire.Tile{}, wire.Refuse(http.StatusNotFound, wire.CodeTileMissing, "the provider has no such tile")
	case status/100 == 3:
		return wire.Tile{}, refused("the provider redirected, which is never followed: name the address that it redirects to")
	case status != http.StatusOK:
		return wire.Tile{}, wire.Refuse(http.StatusBadGateway, wire.CodeTileFailed, "the provider answered with the status %d", status)
	}
	content, err := io.ReadAll(response.Body)
	if err != nil {
		return wire.Tile{}, failure(ctx, err)
	}
	declared, _, _ := mime.ParseMediaType(response.Header.Get("Content-Type"))
	switch {
	case declared != "image/png" && declared != "image/webp" || http.DetectContentType(content) != declared:
		return wire.Tile{}, refused("the provider's answer is not the PNG or WebP picture that a tile must be")
	case len(from.key) >= shortestEcho && (bytes.Contains(content, []byte(from.key)) || bytes.Contains(content, []byte(url.QueryEscape(from.key)))):
		return wire.Tile{}, refused("the provider's answer repeats the key")
	}
	return wire.Tile{MediaType: declared, Content: content}, nil
}

func failure(ctx context.Context, err error) error {
	switch {
	case ctx.Err() != nil:
		return ctx.Err()
	case errors.Is(err, egress.ErrNotAllowed):
		return refused("the provider's address is private, and the operator has not allowed it")
	case errors.Is(err, egress.ErrTooLarge):
		return refused("the provider's tile is larger than %d KiB", maxTileBytes>>10)
	}
	return wire.Refuse(http.StatusBadGateway, wire.CodeTileFailed, "the provider could not be reached, or did not answer within %v", fetchTimeout)
}

func refused(format string, args ...any) error {
	return wire.Refuse(http.StatusBadGateway, wire.CodeTileRefused, format, args...)
}
