package web

import (
	"net/http"
	"strconv"
	"strings"

	"clark/server/surface/api"
	"clark/server/wire"
	"clark/views"
)

// serveStatic also answers for another release's version, as nodes must during an
// upgrade, but does not let that answer be kept.
func serveStatic(w http.ResponseWriter, r *http.Request) {
	files, version := views.Static()
	file, found := files[r.PathValue("name")]
	if !found {
		api.WriteError(w, wire.NotFound("file"))
		return
	}
	header, read := w.Header(), file.Plain
	header.Set("Content-Type", file.ContentType)
	header.Set("Vary", "Accept-Encoding")
	header.Set("Cache-Control", "no-store")
	if r.PathValue("version") == version {
		header.Set("Cache-Control", "public, max-age=31536000, immutable")
	}
	if strings.Contains(r.Header.Get("Accept-Encoding"), "gzip") {
		header.Set("Content-Encoding", "gzip")
		read = file.Gzipped
	}
	body := read()
	header.Set("Content-Length", strconv.Itoa(len(body)))
	_, _ = w.Write(body) // The visitor has gone.
}
