package web

import (
	"context"

	"github.com/a-h/templ"

	"clark/server/wire"
	"clark/views"
)

func (d *dashboard) terminalProgress(ctx context.Context, v visit) (templ.Component, error) {
	progress, err := d.Terminals.Progress(ctx, v.caller, wire.TerminalRef{TerminalID: v.PathValue("id")})
	return views.TerminalProgress(progress), err
}
