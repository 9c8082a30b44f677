package views

import (
	"context"
	"path"
	"strings"

	"golang.org/x/text/number"

	"clark/server/wire"
)

// FilesPath is the page that browses a folder. Its query is that of a wire.FileRef.
const FilesPath = "/app/files"

// Places are where a person's files can be.
type Places struct {
	Runners  []wire.Runner
	Projects []wire.Project
}

// place is a folder that has a name.
type place struct{ name, runnerID, path string }

func (p place) holds(folder wire.Folder) bool {
	return p.runnerID == folder.RunnerID && strings.HasPrefix(folder.Path+"/", strings.TrimSuffix(p.path, "/")+"/")
}

func (p Places) roots(ctx context.Context) (roots []place) {
	for _, runner := range p.Runners {
		for _, root := range runner.Roots {
			name := runnerName(ctx, p.Runners, runner.RunnerID)
			if len(runner.Roots) > 1 {
				name += ": " + path.Base(root)
			}
			roots = append(roots, place{name, runner.RunnerID, root})
		}
	}
	return roots
}

func (p Places) all(ctx context.Context) []place {
	places := p.roots(ctx)
	for _, project := range p.Projects {
		places = append(places, place{project.Name, project.RunnerID, project.Path})
	}
	return places
}

// nearest returns the deepest of the places that holds a folder, if any does.
func nearest(places []place, folder wire.Folder) (found place) {
	for _, p := range places {
		if p.holds(folder) && len(p.path) >= len(found.path) {
			found = p
		}
	}
	return found
}

// crumbs are the folders from a root down to this one.
func (p Places) crumbs(ctx context.Context, folder wire.Folder) []place {
	at := nearest(p.roots(ctx), folder)
	at.name = at.path
	crumbs := []place{at}
	for name := range strings.FieldsFuncSeq(strings.TrimPrefix(folder.Path, at.path), func(r rune) bool { return r == '/' }) {
		at = place{name, folder.RunnerID, path.Join("/", at.path, name)}
		crumbs = append(crumbs, at)
	}
	return crumbs
}

func filesAddress(runnerID, folder string) string {
	return address(FilesPath, "runnerId", runnerID, "path", folder)
}

func fileSize(ctx context.Context, bytes int64) string {
	size, units := float64(bytes), []string{"B", "KiB", "MiB", "GiB", "TiB"}
	for size >= 1024 && len(units) > 1 {
		size, units = size/1024, units[1:]
	}
	return figure(ctx, size, number.MaxFractionDigits(1)) + " " + units[0]
}
