package action

import (
	"cmp"
	"context"
	"fmt"
	"path"
	"strings"

	"clark/server/core/gate"
	"clark/server/core/policy"
	"clark/server/core/workspace"
	"clark/server/runner"
	"clark/server/wire"
)

const (
	defaultLines = 2000
	// maxReadBytes stays under what the agent passes to a model whole.
	maxReadBytes = 44 << 10
)

// reading takes a look at a path through the gate. format describes that, and look gets the path as it was judged.
func (s *Service) reading(ctx context.Context, step gate.Step, format, target string, look func(context.Context, *runner.Client, workspace.Place) (string, error)) (gate.Outcome, error) {
	return s.gate.Do(ctx, step, func(ctx context.Context) (gate.Operation, error) {
		place, _, _, err := s.locate(ctx, step, target)
		if err != nil {
			return gate.Operation{}, err
		}
		op, err := operationAt(place, kindRead, fmt.Sprintf(format, place.Path), nil)
		op.Path, op.Parts, op.Repeatable = place.Path, []policy.Part{policy.Reading(place.Path, place.Root)}, true
		return op, err
	}, func(ctx context.Context, effect gate.Effect) (gate.Outcome, error) {
		client, err := s.workspace.Runner(ctx, userOf(step), effect.RunnerID)
		if err != nil {
			return gate.Outcome{}, err
		}
		text, err := look(ctx, client, placeOf(effect))
		if err != nil {
			return gate.Outcome{}, workspace.Harmless(err)
		}
		return s.masked(ctx, step, text, false)
	})
}

func placeOf(effect gate.Effect) workspace.Place {
	return workspace.Place{RunnerID: effect.RunnerID, Path: effect.Path}
}

// Read returns numbered lines of a text file, and notes which version the model saw.
func (s *Service) Read(ctx context.Context, step gate.Step, file string, from, count int) (gate.Outcome, error) {
	return s.reading(ctx, step, "Read %s", file, func(ctx context.Context, client *runner.Client, place workspace.Place) (string, error) {
		lines, err := client.ReadLines(ctx, place.Path, max(1, from), cmp.Or(count, defaultLines))
		if err != nil {
			return "", err
		}
		if lines.Binary {
			return "", wire.Invalid("%s is not a text file; look at it with a command", place.Path)
		}
		return number(lines), s.workspace.NoteSeen(ctx, userOf(step), step.Attempt.ConversationID, place, lines.Digest)
	})
}

func number(lines runner.Lines) string {
	var text strings.Builder
	next := lines.First
	for line := range strings.Lines(lines.Text) {
		if text.Len() > 0 && text.Len()+len(line) > maxReadBytes {
			break
		}
		fmt.Fprintf(&text, "%d\t%s\n", next, strings.TrimPrefix(strings.TrimRight(line, "\r\n"), byteOrderMark))
		next++
	}
	switch {
	case text.Len() == 0:
		return fmt.Sprintf("[no lines there: the file has %d]", lines.Total)
	case next <= lines.Total:
		fmt.Fprintf(&text, "[the file has %d lines; go on from %d]", lines.Total, next)
	case lines.Truncated:
		text.WriteString("[very long lines were cut]")
	}
	return text.String()
}

// List returns a folder's entries.
func (s *Service) List(ctx context.Context, step gate.Step, folder string, options runner.ListOptions) (gate.Outcome, error) {
	return s.reading(ctx, step, "List %s", folder, func(ctx context.Context, client *runner.Client, place workspace.Place) (string, error) {
		listing, err := client.List(ctx, place.Path, options)
		text := []string{place.Path + ":"}
		for _, entry := range listing.Entries {
			if entry.Dir {
				entry.Name += "/"
			}
			text = append(text, entry.Name)
		}
		return strings.Join(text, "\n") + ending(len(listing.Entries), listing.Truncated), err
	})
}

// Search returns the lines that match a pattern, as grep prints them.
func (s *Service) Search(ctx context.Context, step gate.Step, options runner.SearchOptions) (gate.Outcome, error) {
	return s.reading(ctx, step, "Search %s", options.Path, func(ctx context.Context, client *runner.Client, place workspace.Place) (string, error) {
		options.Path = place.Path
		result, err := client.Search(ctx, options)
		text := []string{"In " + place.Path + ":"}
		for _, match := range result.Matches {
			name := cmp.Or(strings.TrimPrefix(strings.TrimPrefix(match.Path, place.Path), "/"), path.Base(match.Path))
			for i, line := range match.Before {
				text = append(text, fmt.Sprintf("%s-%d-%s", name, match.Line-len(match.Before)+i, line))
			}
			text = append(text, fmt.Sprintf("%s:%d:%s", name, match.Line, match.Text))
			for i, line := range match.After {
				text = append(text, fmt.Sprintf("%s-%d-%s", name, match.Line+1+i, line))
			}
		}
		if result.TooLarge > 0 {
			text = append(text, fmt.Sprintf("[%d files were too large to search]", result.TooLarge))
		}
		return strings.Join(text, "\n") + ending(len(result.Matches), result.Truncated), err
	})
}

func ending(found int, truncated bool) string {
	switch {
	case truncated:
		return "\n[there is more: narrow the request]"
	case found == 0:
		return "\n[nothing]"
	}
	return ""
}
