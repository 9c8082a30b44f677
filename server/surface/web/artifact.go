package web

import (
	"context"

	"github.com/a-h/templ"

	"clark/server/wire"
	"clark/views"
)

func (d *dashboard) artifacts(ctx context.Context, v visit) (templ.Component, error) {
	if v.FormValue("from") == views.FromRuns {
		in := wire.ListTaskArtifacts{Page: v.listPage(), Query: v.FormValue("q")}
		list, err := d.Jobs.AllArtifacts(ctx, v.caller, in)
		return views.RunArtifacts(v.page, in, list), err
	}
	in := wire.ListArtifacts{Page: v.listPage(), Query: v.FormValue("q"), Kind: v.FormValue("kind")}
	list, err := d.Artifacts.List(ctx, v.caller, in)
	return views.Artifacts(v.page, in, list), err
}
