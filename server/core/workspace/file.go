package workspace

import (
	"context"
	"io"
	"path"
	"slices"

	"clark/auth"
	"clark/server/runner"
	"clark/server/wire"
)

const maxListed = 2000

func (s *Service) open(ctx context.Context, caller auth.Caller, ref wire.FileRef) (Place, *runner.Client, error) {
	place, err := s.locate(ctx, caller.UserID, ref.RunnerID, ref.Path)
	if err != nil {
		return Place{}, nil, err
	}
	client, err := s.Runner(ctx, caller.UserID, place.RunnerID)
	return place, client, err
}

// Files lists a folder.
func (s *Service) Files(ctx context.Context, caller auth.Caller, in wire.FileRef) (wire.Folder, error) {
	place, client, err := s.open(ctx, caller, in)
	if err != nil {
		return wire.Folder{}, err
	}
	listing, err := client.List(ctx, place.Path, runner.ListOptions{Limit: maxListed})
	folder := wire.Folder{RunnerID: place.RunnerID, Path: place.Path, Truncated: listing.Truncated}
	if !slices.Contains(place.Roots, place.Path) {
		folder.Parent = path.Dir(place.Path)
	}
	folders, files := []wire.File{}, []wire.File{}
	for _, entry := range listing.Entries {
		file := wire.File{Name: entry.Name, Path: path.Join(place.Path, entry.Name), Folder: entry.Dir, Size: entry.Size, ModifiedAt: entry.Modified.UTC()}
		if file.Folder {
			folders = append(folders, file)
		} else {
			files = append(files, file)
		}
	}
	folder.Files = append(folders, files...) //nolint:gocritic // folders is not used again.
	return folder, err
}

// Download opens a file of any size.
func (s *Service) Download(ctx context.Context, caller auth.Caller, in wire.FileRef) (wire.Download, error) {
	place, client, err := s.open(ctx, caller, in)
	if err != nil {
		return wire.Download{}, err
	}
	content, err := client.Download(ctx, place.Path)
	return wire.Download{Name: path.Base(place.Path), Content: content}, err
}

// Upload stores a file whole or not at all.
func (s *Service) Upload(ctx context.Context, caller auth.Caller, in wire.UploadFile, content io.Reader) (wire.File, error) {
	place, client, err := s.open(ctx, caller, in.FileRef)
	if err != nil {
		return wire.File{}, err
	}
	exists := wire.Conflict(wire.CodeFileExists, "%s exists already: choose another name, or ask to overwrite it", place.Path)
	switch before, err := client.Stat(ctx, place.Path); {
	case err != nil:
		return wire.File{}, err
	case before.Dir:
		return wire.File{}, wire.Invalid("%s is a folder: the path must end in the file's name", place.Path)
	case before.Exists && !in.Overwrite:
		return wire.File{}, exists
	}
	expect := runner.Absent
	if in.Overwrite {
		expect = runner.Anything
	}
	if _, err := client.WriteFile(ctx, place.Path, content, expect); wire.CodeOf(err) == runner.CodeFileChanged {
		return wire.File{}, exists
	} else if err != nil {
		return wire.File{}, err
	}
	after, err := client.Stat(ctx, place.Path)
	return wire.File{Name: path.Base(place.Path), Path: place.Path, Size: after.Size, ModifiedAt: after.Modified.UTC()}, err
}

// DeleteFile removes a file, or a folder with all that it holds.
func (s *Service) DeleteFile(ctx context.Context, caller auth.Caller, in wire.FileRef) (wire.Removed, error) {
	place, client, err := s.open(ctx, caller, in)
	if err != nil {
		return wire.Removed{}, err
	}
	if slices.Contains(place.Roots, place.Path) {
		return wire.Removed{}, wire.Invalid("%s is a root, and cannot be deleted: name something inside it", place.Path)
	}
	err = client.Remove(ctx, place.Path)
	return wire.Removed{Removed: err == nil}, err
}
