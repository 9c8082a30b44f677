package web

import (
	"context"

	"github.com/a-h/templ"

	"clark/server/wire"
	"clark/views"
)

func (d *dashboard) artifacts(ctx context.Context, v visit) (templ.Component, error) {
	in := wire.ListArtifacts{Page: v.listPage(), Query: v.FormValue("q"), Kind: v.FormValue("kind")}
	list, err := d.Artifacts.List(ctx, v.caller, in)
	return views.Artifacts(v.page, in, list), err
}
