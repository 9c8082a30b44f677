package server_test

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"testing"

	"clark/db/dbtest"
	"clark/server/client"
	"clark/server/servertest"
	"clark/server/wire"
)

const (
	tilePolicyPath = "/preferences/maps.tilePolicy"
	// tileKeyMark is the part of the key that looks the same however it is escaped.
	tileKeyMark = "TILEKEY7f3a91"
	tileKey     = tileKeyMark + " +/&="
)

func tilePolicy(origin string, credential args) args {
	policy := args{"origin": origin, "template": "/t/{z}/{x}/{y}.png?style=a", "attribution": "© Example", "maxZoom": 9}
	if credential != nil {
		credential["secret"], policy["credential"] = wire.TileSecret, credential
	}
	return policy
}

// useTiles has the person choose a provider, and save its key if it takes one.
func (a *actor) useTiles(provider *servertest.TileServer, credential args) {
	a.t.Helper()
	servertest.Must[any](a.t, a.person, "PUT", tilePolicyPath, args{"value": tilePolicy(provider.URL, credential)})
	if credential != nil {
		servertest.Must[any](a.t, a.person, "PUT", "/map-tiles/key", args{"origin": provider.URL, "value": tileKey + "\n"})
	}
}

// getKeyless returns a response's header and body, neither of which may hold the key.
func (a *actor) getKeyless(path string) (*http.Response, []byte) {
	a.t.Helper()
	// Without the header, a page that is opened by its IP address redirects.
	response, err := a.person.Send(a.t.Context(), client.Request{Method: "GET", Path: path, Header: http.Header{"X-Forwarded-For": {"127.0.0.1"}}})
	if err != nil {
		a.t.Fatal(err)
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	if err != nil || strings.Contains(fmt.Sprint(response.Header, string(body)), tileKeyMark) {
		a.t.Fatalf("%s shows the key, or failed: %v", path, err)
	}
	return response, body
}

func (a *actor) wantTile(square string) []byte {
	a.t.Helper()
	response, body := a.getKeyless("/map-tiles/" + square) //nolint:bodyclose // It is closed.
	if header := response.Header; response.StatusCode != http.StatusOK || header.Get("Content-Type") != http.DetectContentType(body) || header.Get("X-Content-Type-Options") != "nosniff" {
		a.t.Fatalf("the tile %s = %d %v %.200s", square, response.StatusCode, header, body)
	}
	return body
}

func (a *actor) wantNoTile(square string, status int, code wire.Code, naming string) {
	a.t.Helper()
	response, body := a.getKeyless("/map-tiles/" + square) //nolint:bodyclose // It is closed.
	if response.StatusCode != status || !bytes.Contains(body, []byte(code)) || !bytes.Contains(body, []byte(naming)) {
		a.t.Errorf("the tile %s = %d %.200s, want %d %s with %q", square, response.StatusCode, body, status, code, naming)
	}
}

// wantTiles checks the provider's origin, or else why maps are offline.
func (a *actor) wantTiles(want string) {
	a.t.Helper()
	status := servertest.Must[wire.MapTiles](a.t, a.person, "GET", "/map-tiles", nil)
	got := status.Offline
	if status.Provider != nil {
		got += status.Provider.Origin
	}
	if got != want {
		a.t.Errorf("tiles are %q, want %q", got, want)
	}
}

// neighbour is a new person on the same node, for a subtest.
func (a *actor) neighbour(t *testing.T) *actor {
	t.Helper()
	other := &actor{t: t, node: a.node, user: a.node.AddUser("Neighbour")}
	other.browser = a.node.Enrol(other.user.EnrollURL)
	other.person, other.conversation = other.browser.Client, servertest.NewConversation(t, other.browser.Client)
	return other
}

func settingTiles(origin string) toolCall {
	return toolCall{"set_map_tiles", args{"action": "set", "origin": origin, "template": "/{z}/{x}/{y}.png", "attribution": "Other", "maxZoom": 5, "keyQuery": "key"}}
}

func pointNamed(id string) args {
	return args{"id": id, "label": id, "geometry": args{"type": "Point", "coordinates": []int{139, 35}}}
}

func TestMapTiles(t *testing.T) {
	t.Parallel()
	heard := &overheard{}
	first := actWith(t, heard.script, allowLoopback, heard.log)
	t.Cleanup(func() { heard.wantNo(t, tileKeyMark) })
	clearing := toolCall{"set_map_tiles", args{"action": "clear"}}

	for name, test := range map[string]func(*actor, *servertest.TileServer){
		"are off until the person chooses, and off again at once": func(a *actor, provider *servertest.TileServer) {
			a.wantTiles(wire.OfflineNoProvider)
			a.wantNoTile("0/0/0", 404, wire.CodeTilesOff, "Settings")
			wantRefusal(a.t, call(a.t, a.user.Client, "PUT", tilePolicyPath, args{"value": tilePolicy(provider.URL, nil)}), wire.CodePersonOnly)
			wantRefusal(a.t, call(a.t, a.person, "PUT", tilePolicyPath, args{"value": tilePolicy("http://example.com", nil)}), wire.CodePreferenceInvalid, "https")
			wantRefusal(a.t, call(a.t, a.person, "PUT", "/preferences/execution.policy", args{"value": nil}), wire.CodePreferenceInvalid, "null")
			a.useTiles(provider, nil)
			a.wantTiles(provider.URL)
			if a.wantTile("9/511/3"); !bytes.Equal(a.wantTile("9/511/3"), provider.Tile) || len(provider.Requests()) != 1 {
				a.t.Errorf("one tile, asked for twice, took %d requests", len(provider.Requests()))
			}
			if sent := provider.Requests()[0]; sent.RequestURI != "/t/9/511/3.png?style=a" || sent.Header.Get("Cookie")+sent.Referer()+sent.Header.Get("X-Forwarded-For") != "" {
				a.t.Errorf("the provider got %s %v", sent.RequestURI, sent.Header)
			}
			if off := servertest.Must[wire.PreferenceChanged](a.t, a.person, "PUT", tilePolicyPath, args{"value": nil}).Preference; !off.IsDefault {
				a.t.Errorf("null leaves %+v", off)
			}
			a.wantNoTile("9/511/3", 404, wire.CodeTilesOff, "")
			wantRefusal(a.t, call(a.t, a.user.Client, "POST", tilePolicyPath+"/undo", nil), wire.CodePersonOnly)
			servertest.Must[any](a.t, a.person, "POST", tilePolicyPath+"/undo", nil)
			a.wantTiles(provider.URL)
		},
		"nobody shares a policy, a key or a cached tile": func(a *actor, provider *servertest.TileServer) {
			a.useTiles(provider, args{"header": "X-Key"})
			a.wantTile("0/0/0")
			stranger := first.apart(a.t)
			stranger.wantTiles(wire.OfflineNoProvider)
			servertest.Must[any](a.t, stranger.person, "PUT", tilePolicyPath, args{"value": tilePolicy(provider.URL, args{"header": "X-Key"})})
			stranger.wantNoTile("0/0/0", 503, wire.CodeTileKeyUnavailable, wire.OfflineKeyUnavailable)
			stranger.useTiles(provider, nil)
			if stranger.wantTile("0/0/0"); len(provider.Requests()) != 2 || provider.Requests()[1].Header.Get("X-Key") != "" {
				a.t.Error("a stranger got the tile or the key of another")
			}
		},
		"a key reaches only its own origin": func(a *actor, provider *servertest.TileServer) {
			a.useTiles(provider, args{"header": "X-Key"})
			a.wantTile("1/0/0")
			a.useTiles(provider, args{"query": "key"})
			a.wantTile("1/0/1")
			if sent := provider.Requests(); sent[0].Header.Get("X-Key") != tileKey || sent[0].URL.RawQuery != "style=a" || sent[1].URL.RawQuery != "style=a&key="+url.QueryEscape(tileKey) {
				a.t.Errorf("the provider got %v, and then %v", sent[0], sent[1])
			}

			elsewhere := servertest.NewTileServer(a.t)
			provider.Answer(func(w http.ResponseWriter, r *http.Request) {
				http.Redirect(w, r, elsewhere.URL+r.RequestURI, http.StatusTemporaryRedirect)
			})
			a.wantNoTile("1/1/1", 502, wire.CodeTileRefused, "redirected")
			a.setPolicy(args{"mode": "autonomous"})
			wantText(a.t, a.result(settingTiles(elsewhere.URL)), wire.OfflineKeyOriginMismatch)
			a.wantTiles(wire.OfflineKeyOriginMismatch)
			a.wantNoTile("1/0/1", 503, wire.CodeTileKeyUnavailable, wire.OfflineKeyOriginMismatch)

			// Not even a change in the database moves it.
			if _, err := dbtest.Superuser(a.t, a.node.Config.DatabaseURL).Exec(a.t.Context(), "UPDATE tile_keys SET origin = $1 WHERE user_id = $2", elsewhere.URL, a.user.UserID); err != nil {
				a.t.Fatal(err)
			}
			a.wantNoTile("1/0/1", 503, wire.CodeTileKeyUnavailable, wire.OfflineKeyUnavailable)
			if sent := elsewhere.Requests(); len(sent) > 0 {
				a.t.Errorf("another origin got %v", sent[0])
			}
			for _, want := range []bool{true, false} {
				if got := servertest.Must[wire.TileKeyRemoved](a.t, a.person, "DELETE", "/map-tiles/key", nil).Removed; got != want {
					a.t.Errorf("removed = %v, want %v", got, want)
				}
			}
			if key := servertest.Must[wire.TileKeyStatus](a.t, a.person, "GET", "/map-tiles/key", nil).Key; key != nil {
				a.t.Errorf("a key for %s is left", key.Origin)
			}
		},
		"no page, error or model gets a key": func(a *actor, provider *servertest.TileServer) {
			a.useTiles(provider, args{"query": "key"})
			echo := func(status int, start []byte) http.HandlerFunc {
				return func(w http.ResponseWriter, r *http.Request) {
					w.Header().Set("Content-Type", "image/png")
					w.Header().Set("ETag", r.RequestURI)
					w.WriteHeader(status)
					_, _ = w.Write(append(slices.Clone(start), r.RequestURI...))
				}
			}
			provider.Answer(echo(http.StatusUnauthorized, nil))
			a.wantNoTile("0/0/0", 502, wire.CodeTileFailed, "401")
			provider.Answer(echo(http.StatusOK, provider.Tile))
			a.wantNoTile("0/0/0", 502, wire.CodeTileRefused, "repeats the key")
			provider.Answer(func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) })
			a.wantNoTile("0/0/0", 502, wire.CodeTileFailed, "could not be reached")
			for _, body := range []args{
				{"origin": provider.URL, "value": tileKey + "\r\nX: y"}, {"origin": provider.URL, "value": strings.Repeat(tileKey, 400)},
				{"origin": provider.URL + "/?key=" + tileKey, "value": tileKey}, {"value": tileKey},
			} {
				if err := call(a.t, a.person, "PUT", "/map-tiles/key", body); wire.CodeOf(err) != wire.CodeInvalid || strings.Contains(err.Error(), tileKeyMark) {
					a.t.Errorf("a faulty key gets %v", err)
				}
			}

			w := a.show("map", args{"features": []args{pointNamed("a")}})
			w.act("map.select", args{"selectedId": "a"})
			wantText(a.t, a.result(toolCall{"inspect_ui", args{}}), "Map tiles: from "+provider.URL)
			for path, want := range map[string]string{
				"/map-tiles": "© Example", "/map-tiles/key": provider.URL, "/preferences": wire.TileSecret, w.path(): provider.URL,
				wire.ExtensionsPath: "A key is saved for", "/app/c/" + a.conversation: "clark-map",
			} {
				_, body := a.getKeyless(path) //nolint:bodyclose // It is closed.
				wantText(a.t, string(body), want)
			}
			a.result(clearing)
			wantText(a.t, w.read().Summary, "offline basemap (no-provider)")
			composed := a.show("overview", args{"layout": args{"kind": "widget", "widget": "canvas.map@1", "props": args{"features": []args{}}}})
			wantText(a.t, composed.Summary, "offline basemap (no-provider)")
		},
		"only a small PNG or WebP on the grid is served": func(a *actor, provider *servertest.TileServer) {
			a.useTiles(provider, nil)
			for _, square := range []string{"10/0/0", "1/2/0", "1/0/2", "1/-1/0", "1/0.5/0", "z/0/0", "99999999999999999999/0/0"} {
				a.wantNoTile(square, 400, wire.CodeTileOutOfBounds, "0 to 9")
			}
			if len(provider.Requests()) > 0 {
				a.t.Error("the provider was asked for a tile off the grid")
			}
			answer := func(mediaType string, content []byte) {
				provider.Answer(func(w http.ResponseWriter, _ *http.Request) {
					w.Header().Set("Content-Type", mediaType)
					_, _ = w.Write(content)
				})
			}
			ofSize := func(size int) []byte {
				return append(slices.Clone(provider.Tile), make([]byte, size-len(provider.Tile))...)
			}
			for mediaType, content := range map[string][]byte{"image/png": []byte("<html>"), "text/html": provider.Tile, "image/webp": provider.Tile, "image/svg+xml": []byte("<svg/>")} {
				answer(mediaType, content)
				a.wantNoTile("0/0/0", 502, wire.CodeTileRefused, "PNG or WebP")
			}
			for _, size := range []int{512<<10 + 1, 10 << 20} {
				answer("image/png", ofSize(size))
				a.wantNoTile("0/0/0", 502, wire.CodeTileRefused, "512 KiB")
			}
			provider.Answer(http.NotFound)
			a.wantNoTile("0/0/0", 404, wire.CodeTileMissing, "")
			answer("image/png", ofSize(512<<10))
			a.wantTile("0/0/0") // No refusal was kept.
			answer("Image/WebP; q=1", []byte("RIFF\x1a\x00\x00\x00WEBPVP8L\x0d\x00\x00\x00\x2f\x00\x00\x00\x10\x07\x10\x11\x11\x88\x88\xfe\x07\x00"))
			a.wantTile("1/0/0")
		},
		"the provider is asked at a limited rate": func(a *actor, provider *servertest.TileServer) {
			a.useTiles(provider, nil)
			for x := range 500 {
				if response, body := a.getKeyless(fmt.Sprintf("/map-tiles/9/%d/1", x)); response.StatusCode != http.StatusOK { //nolint:bodyclose // It is closed.
					if x < 48 || response.Header.Get("Retry-After") == "" {
						a.t.Errorf("tile %d was refused with %v", x, response.Header)
					}
					wantText(a.t, string(body), string(wire.CodeTilesRateLimited), "12 a second")
					a.wantTile("9/0/1") // What is cached costs the provider nothing.
					return
				}
			}
			a.t.Error("500 tiles were all served")
		},
		"Clark changes the policy as the mode allows": func(a *actor, provider *servertest.TileServer) {
			setting := settingTiles(provider.URL)
			delete(setting.Args, "keyQuery")
			wantText(a.t, a.result(settingTiles("http://example.com")), "nothing was changed", "https")

			card := a.approval(a.do(setting)) // Guarded.
			if card.Operation.URL != provider.URL+"/{z}/{x}/{y}.png" || len(card.Offers) > 0 {
				a.t.Errorf("the card shows %+v, and offers %v", card.Operation, card.Offers)
			}
			a.wantTiles(wire.OfflineNoProvider)
			a.decide(card, granting(card))
			a.wantTiles(provider.URL)
			wantText(a.t, a.result(clearing), "tiles are off")
			a.wantTiles(wire.OfflineNoProvider)

			a.setPolicy(args{"mode": "autonomous"})
			wantText(a.t, a.result(setting, setting), "can undo")
			a.wantTiles(provider.URL)
			servertest.Must[any](a.t, a.person, "POST", tilePolicyPath+"/undo", nil)
			a.wantTiles(wire.OfflineNoProvider)
			a.approval(ask(a.t, a.user.Client, servertest.NewConversation(a.t, a.user.Client), plan(setting))) // A token's turn still asks.

			a.setPolicy(args{"mode": "ask"})
			for _, change := range []toolCall{setting, clearing} {
				card = a.approval(a.do(change))
				a.decide(card, granting(card))
			}
			card = a.approval(a.do(setting))
			a.decide(card, wire.Verdict{Decision: wire.ApprovalDenied, Digest: card.OperationDigest})
			a.wantTiles(wire.OfflineNoProvider)

			a.useTiles(provider, nil)
			a.setPolicy(args{"mode": "autonomous", "prohibition": "all"})
			for _, change := range []toolCall{settingTiles("https://tiles.example.com"), clearing} {
				wantText(a.t, a.result(change), "deny everything")
			}
			a.wantTiles(provider.URL)
		},
		"the largest map leaves later turns working, and its names whole": func(a *actor, _ *servertest.TileServer) {
			features := []args{pointNamed("今週"), pointNamed("先週")}
			for i := range 198 {
				line := slices.Repeat([][]float64{{179.123456, float64(i % 80)}}, 25)
				features = append(features, args{"id": fmt.Sprint(i), "label": "Đường", "geometry": args{"type": "LineString", "coordinates": line}})
			}
			w := a.show("map", args{"features": features})
			w.act("map.select", args{"selectedId": "先週"})
			if wantText(a.t, w.Summary, "Features: 200", "Selected: 先週 (id 先週)"); len(w.Summary) > 400 {
				a.t.Errorf("each later turn is told %d bytes of it", len(w.Summary))
			}
			wantText(a.t, w.TextAlternative, "- 今週: point", "- 先週: point", "- Đường: line")
			wantText(a.t, a.ended(ask(a.t, a.person, a.conversation, "hi")), "You said: ", "Selected: 先週")
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(first.neighbour(t), servertest.NewTileServer(t))
		})
	}
}

func TestTilesAreNotFetchedFromAPrivateAddress(t *testing.T) {
	t.Parallel()
	a, provider := act(t), servertest.NewTileServer(t)
	a.useTiles(provider, args{"query": "key"})
	if a.wantNoTile("0/0/0", 502, wire.CodeTileRefused, "private"); len(provider.Requests()) > 0 {
		t.Error("the provider was reached")
	}
}
