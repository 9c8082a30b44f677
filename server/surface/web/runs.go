package web

import (
	"context"
	"time"

	"github.com/a-h/templ"

	"clark/db"
	"clark/server/wire"
	"clark/views"
)

const (
	rowsInPage = 30
	// runsPause is the least time between two redraws of a busy person's runs.
	runsPause = 250 * time.Millisecond
)

func (v visit) listPage() wire.Page {
	return wire.Page{Cursor: v.FormValue("cursor"), Limit: rowsInPage}
}

func (d *dashboard) runs(ctx context.Context, v visit) (templ.Component, error) {
	in := wire.ListTasks{Page: v.listPage(), Kind: v.FormValue("kind"), Status: v.FormValue("status")}
	list, err := d.Runs.List(ctx, v.caller, in)
	return views.Runs(v.page, in, list), err
}

func (d *dashboard) run(ctx context.Context, v visit) (templ.Component, error) {
	if !db.ValidID(v.PathValue("id")) {
		return nil, wire.NotFound("task")
	}
	detail, err := d.Timeline.Detail(ctx, v.caller, wire.TaskRef{TaskID: v.PathValue("id")})
	return views.Run(v.page, detail), err
}

func (d *dashboard) audit(ctx context.Context, v visit) (templ.Component, error) {
	in := wire.SearchAudit{Page: v.listPage(), Query: v.FormValue("q"), Action: v.FormValue("action"), TaskID: v.FormValue("taskId")}
	trail, err := d.Gate.Audit(ctx, v.caller, in)
	return views.Audit(v.page, in, trail), err
}

// followRuns tells a tab whenever a run's status may have changed. It does so at the
// start too, for what happened since the page was drawn.
func (t *tab) followRuns(ctx context.Context) error {
	changes := t.Runs.Watch(ctx, t.caller.UserID)
	defer changes.Close()
	for ctx.Err() == nil {
		changes.Take()
		if _, err := t.push(ctx, "runs", nil); err != nil {
			return err
		}
		pause(ctx, runsPause)
		select {
		case <-ctx.Done():
		case <-changes.Ready():
		case <-time.After(idlePatience):
		}
	}
	return nil
}
