package web

import (
	"context"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/a-h/templ"

	"clark/server/platform/bus"
	"clark/server/surface/api"
	"clark/server/wire"
	"clark/views"
)

func (d *dashboard) consent(ctx context.Context, v visit) (templ.Component, error) {
	request, err := d.Apps.Consent(ctx, v.caller, v.URL.RawQuery)
	return views.Consent(v.page, request, v.URL.RawQuery), err
}

func deviceLogin(_ context.Context, v visit) (templ.Component, error) {
	return views.DeviceLogin(v.page), nil
}

func (d *dashboard) connectedApps(ctx context.Context, v visit) (templ.Component, error) {
	list, err := d.Apps.List(ctx, v.caller, wholeList)
	return views.ConnectedApps(v.page, list.Apps), err
}

func (d *dashboard) connect(_ context.Context, v visit) (templ.Component, error) {
	return views.Connect(v.page, d.Downloads.list()), nil
}

const downloadTimeout = 30 * time.Minute

var downloadLimit = bus.Limit{PerMinute: 5, Burst: 20}

// release is what `make release` builds. Nothing else in the directory is ever served.
var release = []views.Download{
	{Name: "clark-darwin-arm64", Label: "macOS · Apple silicon"},
	{Name: "clark-darwin-amd64", Label: "macOS · Intel"},
	{Name: "clark-linux-amd64", Label: "Linux · x86-64"},
	{Name: "clark-linux-arm64", Label: "Linux · ARM64"},
	{Name: views.ChecksumsFile, Label: "SHA-256"},
}

// Downloads serves the CLI to anyone, since curl has no passkey.
type Downloads struct {
	Dir     string // Empty means that this server carries none.
	Gateway *api.API
}

func (d Downloads) list() (present []views.Download) {
	for _, file := range release {
		if info, err := os.Stat(filepath.Join(d.Dir, file.Name)); d.Dir != "" && err == nil && info.Mode().IsRegular() {
			file.Bytes = info.Size()
			present = append(present, file)
		}
	}
	return present
}

func (d Downloads) serve(w http.ResponseWriter, r *http.Request) error {
	present := d.list()
	i := slices.IndexFunc(present, func(file views.Download) bool { return file.Name == r.PathValue("name") })
	if i < 0 {
		return wire.NotFound("download")
	}
	if err := d.Gateway.Throttle(r, "download", downloadLimit); err != nil {
		return err
	}
	control := http.NewResponseController(w)
	_ = control.SetWriteDeadline(time.Now().Add(downloadTimeout)) // Not every writer has deadlines.
	defer control.SetWriteDeadline(time.Time{})                   //nolint:errcheck // As above.
	w.Header().Set("Content-Type", "application/octet-stream")
	w.Header().Set("Content-Disposition", "attachment")
	w.Header().Set("Cache-Control", "no-cache")
	http.ServeFile(w, r, filepath.Join(d.Dir, present[i].Name))
	return nil
}
