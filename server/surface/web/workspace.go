package web

import (
	"cmp"
	"context"
	"errors"

	"github.com/a-h/templ"

	"clark/server/wire"
	"clark/views"
)

func (d *dashboard) places(ctx context.Context, v visit) (views.Places, error) {
	runners, runnersErr := d.Workspace.Runners(ctx, v.caller, wire.None{})
	projects, projectsErr := d.Workspace.Projects(ctx, v.caller, wire.None{})
	return views.Places{Runners: runners.Runners, Projects: projects.Projects}, cmp.Or(runnersErr, projectsErr)
}

func (d *dashboard) machines(ctx context.Context, v visit) (templ.Component, error) {
	places, placesErr := d.places(ctx, v)
	hosts, hostsErr := d.Workspace.Hosts(ctx, v.caller, wire.None{})
	secrets, secretsErr := d.Workspace.Secrets(ctx, v.caller, wire.None{})
	return views.Machines(v.page, places, hosts.Hosts, secrets.Secrets), cmp.Or(placesErr, hostsErr, secretsErr)
}

// files draws a folder's refusal within the page, which still leads to the other places.
func (d *dashboard) files(ctx context.Context, v visit) (templ.Component, error) {
	places, err := d.places(ctx, v)
	if err != nil {
		return nil, err
	}
	in := wire.FileRef{RunnerID: v.FormValue("runnerId"), Path: v.FormValue("path")}
	folder, err := d.Workspace.Files(ctx, v.caller, in)
	if refusal, ok := errors.AsType[*wire.Error](err); ok && refusal.Code != wire.CodeNotFound {
		return views.Files(v.page, places, wire.Folder{RunnerID: in.RunnerID, Path: in.Path}, refusal), nil
	}
	return views.Files(v.page, places, folder, nil), err
}
