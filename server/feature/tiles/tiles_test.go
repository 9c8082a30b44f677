package tiles

import (
	"encoding/json"
	"strconv"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"clark/server/wire"
)

func TestPoliciesAreRefusedWithTheReason(t *testing.T) {
	t.Parallel()
	credential := func(fields string) string { return `"credential": {"secret": "maps:tiles"` + fields + `}` }
	for change, want := range map[string]string{
		`"origin": "http://localhost:8080"`:                          "",
		`"origin": "http://[::1]"`:                                   "",
		`"origin": "http://tiles.example.com"`:                       "https://",
		`"origin": "http://localhost.example.com"`:                   "https://",
		`"origin": "tiles.example.com"`:                              "only a scheme",
		`"origin": "https://tiles.example.com/v1"`:                   "only a scheme",
		`"origin": "https://tiles.example.com?PASTED"`:               "only a scheme",
		`"origin": "https://me:PASTED@tiles.example.com"`:            "only a scheme",
		`"origin": "https://{s}.example.com"`:                        "only a scheme",
		`"template": "/t?z={z}&x={x}&y={y}&style=a_b-c.~"`:           "",
		`"template": "/{z}/{x}/{y}` + strings.Repeat("a", 288) + `"`: "",
		`"template": "/{z}/{x}/{y}` + strings.Repeat("a", 289) + `"`: "at most 300",
		`"template": ".example.org/{z}/{x}/{y}"`:                     "starts with one /",
		`"template": "//example.org/{z}/{x}/{y}"`:                    "starts with one /",
		`"template": "/{z}/{x}"`:                                     "once",
		`"template": "/{z}/{x}/{y}/{y}"`:                             "once",
		`"template": "/{z}/{x}/{y}{r}"`:                              "only letters",
		`"template": "/{z}/{x}/{y}?%6Bey=PASTED"`:                    "only letters",
		`"template": "/{z}/{x}/{y}?a=1&API_Key=PASTED"`:              `holds "key"`,
		`"template": "/{z}/{x}/{y}?access_token=PASTED"`:             `holds "token"`,
		`"attribution": "` + strings.Repeat("é", 200) + `"`:          "",
		`"attribution": "` + strings.Repeat("é", 201) + `"`:          "1 to 200",
		`"attribution": " "`:                                         "1 to 200",
		`"attribution": "a\nb"`:                                      "one line",
		`"attribution": "a\u202eb"`:                                  "hidden",
		`"maxZoom": 0`:                                               "",
		`"maxZoom": 20`:                                              "0 to 19",
		`"maxZoom": null`:                                            "0 to 19",
		credential(`, "header": "Authorization"`):                    "",
		credential(`, "query": "api_key"`):                           "",
		credential(``):                                               "exactly one",
		credential(`, "header": "A", "query": "b"`):                  "exactly one",
		credential(`, "header": "HOST"`):                             "cannot carry",
		credential(`, "query": "key=PASTED"`):                        "letters, digits",
		credential(`, "query": "style"`):                             "added for you",
		`"credential": {"secret": "PASTED", "header": "A"}`:          "the name of the saved key",
	} {
		policy := wire.TilePolicy{Origin: "https://tiles.example.com", Template: "/{z}/{x}/{y}.png?style=a", Attribution: "Example", MaxZoom: new(19)}
		if err := json.Unmarshal([]byte("{"+change+"}"), &policy); err != nil {
			t.Fatal(err)
		}
		err := checkPolicy(&policy)
		if (err == nil) != (want == "") || err != nil && (!strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "PASTED")) {
			t.Errorf("%s = %v, want %q", change, err, want)
		}
	}
}

func TestAnOriginHasOneSpelling(t *testing.T) {
	t.Parallel()
	if origin, err := parseOrigin(" HTTPS://Tiles.Example.com:443/ "); origin != "https://tiles.example.com" {
		t.Errorf("got %q, %v", origin, err)
	}
}

func TestTheCacheIsBounded(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		var c cache
		key := func(i int) cacheKey { return cacheKey{"person", strconv.Itoa(i)} }
		has := func(i int) bool {
			_, found := c.get(key(i))
			return found
		}
		for i := range maxCachedTiles + 1 {
			c.put(key(i), wire.Tile{Content: []byte{1}})
			has(0)
		}
		if len(c.entries) != maxCachedTiles || !has(0) || has(1) {
			t.Errorf("it holds %d tiles, and not those that were used last", len(c.entries))
		}
		largest := wire.Tile{Content: make([]byte, maxTileBytes)}
		for i := range 100 {
			c.put(key(i/2), largest)
		}
		if c.bytes != maxCachedBytes || len(c.entries) != 48 {
			t.Errorf("it holds %d bytes in %d tiles", c.bytes, len(c.entries))
		}
		if time.Sleep(cacheLife - time.Second); !has(49) {
			t.Error("a tile went within its hour")
		}
		time.Sleep(time.Second)
		if synctest.Wait(); c.bytes != 0 || has(49) {
			t.Errorf("%d bytes are held after an hour", c.bytes)
		}
	})
}
