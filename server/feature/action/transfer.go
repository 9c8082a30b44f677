package action

import (
	"context"
	"fmt"
	"io"

	"clark/server/core/gate"
	"clark/server/core/policy"
	"clark/server/core/workspace"
	"clark/server/runner"
	"clark/server/wire"
)

// Download gives all of a file's bytes to take. The gate judges that as any other read.
func (s *Service) Download(ctx context.Context, step gate.Step, file string, take func(context.Context, io.Reader) (string, error)) (gate.Outcome, error) {
	return s.reading(ctx, step, "Read %s", file, func(ctx context.Context, client *runner.Client, place workspace.Place) (string, error) {
		content, err := client.Download(ctx, place.Path)
		if err != nil {
			return "", err
		}
		defer content.Close()
		return take(ctx, content)
	})
}

// Upload writes a stored file where there is none yet. The gate judges that as any other write.
func (s *Service) Upload(ctx context.Context, step gate.Step, file string, source wire.ArtifactRef, open func(context.Context) io.Reader) (gate.Outcome, error) {
	return s.gate.Do(ctx, step, func(ctx context.Context) (gate.Operation, error) {
		place, _, info, err := s.locate(ctx, step, file)
		if err != nil {
			return gate.Operation{}, err
		}
		if info.Exists {
			return gate.Operation{}, wire.Invalid("%s exists: choose another path", place.Path)
		}
		op, err := operationAt(place, kindWrite, fmt.Sprintf("Copy %q to %s", source.Name, place.Path), source)
		op.Path, op.Parts = place.Path, []policy.Part{policy.Writing(place.Path, place.Root)}
		return op, err
	}, func(ctx context.Context, effect gate.Effect) (gate.Outcome, error) {
		if _, err := s.workspace.Runner(ctx, userOf(step), effect.RunnerID); err != nil && !effect.Resumed {
			return gate.Outcome{}, err
		}
		tried := effect.Resumed
		err := s.workspace.Persist(ctx, userOf(step), effect.RunnerID, func(client *runner.Client) error {
			switch info, err := client.Stat(ctx, effect.Path); {
			case err != nil:
				return err
			case info.Exists && tried:
				return gate.ErrOutcomeUnknown
			case info.Path != effect.Path: // It has become a link since it was judged.
				return stale(effect.Path)
			}
			tried = true
			_, err := client.WriteFile(ctx, effect.Path, open(ctx), runner.Absent)
			return err
		})
		return gate.Outcome{Text: fmt.Sprintf("Wrote %s: %d bytes.", effect.Path, source.SizeBytes)}, err
	})
}

// Masked returns a text as an outcome, without the values of the person's secrets.
func (s *Service) Masked(ctx context.Context, step gate.Step, text string) (gate.Outcome, error) {
	return s.masked(ctx, step, text, false)
}
