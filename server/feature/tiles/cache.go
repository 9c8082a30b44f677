package tiles

import (
	"slices"
	"sync"
	"time"

	"clark/server/wire"
)

const (
	maxCachedTiles = 256
	maxCachedBytes = 24 << 20
	cacheLife      = time.Hour
)

// cacheKey holds the person, because a tile may be what only their key can get.
type cacheKey struct {
	userID  string
	address string // Without the key.
}

// cache keeps the tiles that a node served last. Its zero value is empty.
type cache struct {
	mu      sync.Mutex
	entries []*cached // The one used last is last.
	bytes   int
}

type cached struct {
	key  cacheKey
	tile wire.Tile
	// expiry frees the tile even on a node that nobody uses.
	expiry *time.Timer
}

func (c *cache) get(key cacheKey) (wire.Tile, bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	i := c.index(key)
	if i < 0 {
		return wire.Tile{}, false
	}
	entry := c.entries[i]
	c.entries = append(slices.Delete(c.entries, i, i+1), entry)
	return entry.tile, true
}

func (c *cache) put(key cacheKey, tile wire.Tile) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.drop(c.index(key))
	entry := &cached{key: key, tile: tile}
	entry.expiry = time.AfterFunc(cacheLife, func() {
		c.mu.Lock()
		defer c.mu.Unlock()
		c.drop(slices.Index(c.entries, entry))
	})
	c.entries, c.bytes = append(c.entries, entry), c.bytes+len(tile.Content)
	for len(c.entries) > maxCachedTiles || c.bytes > maxCachedBytes {
		c.drop(0)
	}
}

func (c *cache) index(key cacheKey) int {
	return slices.IndexFunc(c.entries, func(entry *cached) bool { return entry.key == key })
}

func (c *cache) drop(i int) {
	if i >= 0 {
		c.entries[i].expiry.Stop()
		c.bytes -= len(c.entries[i].tile.Content)
		c.entries = slices.Delete(c.entries, i, i+1)
	}
}
