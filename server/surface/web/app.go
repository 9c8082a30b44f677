package web

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"

	"github.com/a-h/templ"

	"clark/server/platform/locale"
	"clark/views"
)

func serveManifest(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("Content-Type", "application/manifest+json")
	w.Header().Set("Cache-Control", "no-store")
	_ = json.NewEncoder(w).Encode(views.Manifest(inLanguage(r))) // The visitor has gone.
}

// serveWorker serves the service worker at an address that outlasts releases, and lets it
// have the whole dashboard. Its last line changes with the release and the language,
// which makes a browser install it again and so renew the offline page.
func serveWorker(w http.ResponseWriter, r *http.Request) {
	files, version := views.Static()
	worker, header := files["worker/worker.js"], w.Header()
	header.Set("Service-Worker-Allowed", views.HomePath)
	header.Set("Content-Security-Policy", "default-src 'none'; img-src 'self'; connect-src 'self'")
	header.Set("Content-Type", worker.ContentType)
	header.Set("Cache-Control", "no-store")
	_, _ = fmt.Fprintf(w, "%s// %s %s\n", worker.Plain(), version, locale.From(inLanguage(r)).Tag)
}

// offline never asks who is visiting, because browsers keep it.
func (d *dashboard) offline(w http.ResponseWriter, r *http.Request) {
	d.send(inLanguage(r), w, http.StatusOK, views.Offline())
}

func start(_ context.Context, v visit) (templ.Component, error) { return views.Start(v.page), nil }
