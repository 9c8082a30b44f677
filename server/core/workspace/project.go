package workspace

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"clark/auth"
	"clark/db"
	"clark/server/core/workspace/internal/store"
	"clark/server/wire"
)

const maxProjects = 100

func projectOf(row store.Project, runnerName string) wire.Project {
	return wire.Project{
		ProjectID: row.ProjectID, ProjectTerms: wire.ProjectTerms{Name: row.Name, RunnerID: row.RunnerID, Path: row.Path},
		RunnerName: runnerName, CreatedAt: row.CreatedAt,
	}
}

// Projects lists the caller's projects.
func (s *Service) Projects(ctx context.Context, caller auth.Caller, _ wire.None) (wire.Projects, error) {
	a, err := s.atlas(ctx, caller.UserID)
	return wire.Projects{Projects: db.Map(a.projects, func(row store.Project) wire.Project {
		on, _ := a.runner(row.RunnerID)
		return projectOf(row, on.Name)
	})}, err
}

// CreateProject gives a name to a folder that exists.
func (s *Service) CreateProject(ctx context.Context, caller auth.Caller, in wire.CreateProject) (project wire.Project, err error) {
	name := strings.TrimSpace(in.Body.Name)
	if name == "" || strings.ContainsAny(name, ":/") || strings.ContainsFunc(name, misleading) {
		return project, wire.Invalid("a project's name is one line of text with no colon or slash")
	}
	place, client, err := s.open(ctx, caller, wire.FileRef{RunnerID: in.Body.RunnerID, Path: in.Body.Path})
	if err != nil {
		return project, err
	}
	folder, err := client.Stat(ctx, place.Path)
	if err != nil {
		return project, err
	}
	if !folder.Dir {
		return project, wire.Invalid("there is no folder %s on %q", place.Path, place.RunnerName)
	}
	err = s.change(ctx, caller.UserID, func(q *store.Queries) error {
		existing, err := q.Projects(ctx)
		if err := cmp.Or(err, atMost(maxProjects, len(existing)+1, "projects")); err != nil {
			return err
		}
		if slices.ContainsFunc(existing, func(p store.Project) bool { return strings.EqualFold(p.Name, name) }) {
			return wire.Conflict(wire.CodeNameTaken, "there is already a project named %q", name)
		}
		if place.Own { // It may have been revoked since.
			if _, err := q.Machine(ctx, place.RunnerID); err != nil {
				return db.OrNotFound(err, "machine")
			}
		}
		row, err := q.CreateProject(ctx, store.CreateProjectParams{ProjectID: db.NewID("project"), Name: name, RunnerID: place.RunnerID, Path: folder.Path})
		project = projectOf(row, place.RunnerName)
		return err
	})
	return project, err
}

// DeleteProject forgets a project's name. Its files stay.
func (s *Service) DeleteProject(ctx context.Context, caller auth.Caller, in wire.ProjectRef) (wire.Removed, error) {
	deleted, err := s.queries(caller.UserID).DeleteProject(ctx, in.ProjectID)
	return db.Removed(deleted, err, "project")
}
