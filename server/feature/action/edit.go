package action

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"strings"

	"github.com/aymanbagabas/go-udiff"

	"clark/server/core/gate"
	"clark/server/core/policy"
	"clark/server/core/workspace"
	"clark/server/platform/redact"
	"clark/server/runner"
	"clark/server/wire"
)

// maxDiffBytes keeps a change to what a card can show whole.
const maxDiffBytes = 1 << 20

// changeTerms binds a change to the version of the file that its diff was made from.
type changeTerms struct {
	Change
	Before string `json:"before"` // A digest, or runner.Absent.
	After  string `json:"after"`
}

// Edit changes a file. It refuses one that has changed since the model read it, and
// to replace the whole of one that the model has not read.
func (s *Service) Edit(ctx context.Context, step gate.Step, file string, change Change) (gate.Outcome, error) {
	return s.gate.Do(ctx, step,
		func(ctx context.Context) (gate.Operation, error) { return s.planChange(ctx, step, file, change) },
		func(ctx context.Context, effect gate.Effect) (gate.Outcome, error) {
			return s.performChange(ctx, step, effect)
		})
}

func (s *Service) planChange(ctx context.Context, step gate.Step, file string, change Change) (gate.Operation, error) {
	place, client, _, err := s.locate(ctx, step, file)
	if err != nil {
		return gate.Operation{}, err
	}
	if err := s.requireReadable(ctx, step, place, change); err != nil {
		return gate.Operation{}, err
	}
	current, err := readOrAbsent(ctx, client, place.Path)
	if err != nil {
		return gate.Operation{}, workspace.Harmless(err)
	}
	seen, err := s.workspace.Seen(ctx, userOf(step), step.Attempt.ConversationID, place)
	switch exists := current.Digest != runner.Absent; {
	case err != nil:
		return gate.Operation{}, err
	case !exists && !change.Whole:
		return gate.Operation{}, wire.Invalid("%s does not exist", place.Path)
	case exists && seen != "" && seen != current.Digest:
		return gate.Operation{}, stale(place.Path)
	case exists && seen == "" && change.Whole:
		return gate.Operation{}, wire.Invalid("%s exists, and you have not read it: read it before you replace it", place.Path)
	}
	if err := s.refuseMasks(ctx, step, change, textOf(current.Content)); err != nil {
		return gate.Operation{}, err
	}
	content, err := change.apply(current.Content)
	if err != nil {
		return gate.Operation{}, err
	}

	kind, description := kindEdit, "Edit "+place.Path
	if change.Whole {
		kind, description = kindWrite, "Write "+place.Path
	}
	op, err := operationAt(place, kind, description, changeTerms{Change: change, Before: current.Digest, After: digestOf(content)})
	if err != nil {
		return op, err
	}
	op.Path, op.Parts = place.Path, []policy.Part{policy.Writing(place.Path, place.Root)}
	if op.Diff = udiff.Unified(place.Path, place.Path, textOf(current.Content), textOf(content)); len(op.Diff) > maxDiffBytes {
		return op, wire.Invalid("the change is over the limit of %d bytes: make it in smaller steps, or with a command", maxDiffBytes)
	}
	op.Diff, err = s.workspace.Mask(ctx, userOf(step), op.Diff)
	return op, err
}

// refuseMasks keeps a change from putting a mask in the place of the text that it stood for.
func (s *Service) refuseMasks(ctx context.Context, step gate.Step, change Change, current string) error {
	replaced := change.Old
	if change.Whole {
		replaced = current
	}
	copied := strings.Contains(change.Old, redact.Mask) && !strings.Contains(current, redact.Mask)
	if !copied && strings.Count(change.New, redact.Mask) <= strings.Count(replaced, redact.Mask) {
		return nil
	}
	hidden, err := s.workspace.Mask(ctx, userOf(step), current)
	if err != nil || hidden == current && redact.Classify(current) == wire.ClassInternal {
		return err
	}
	return wire.Invalid("nothing was changed: %s stands for text that you were not shown, and must not be written. Use edit_file on the text around it", redact.Mask)
}

// requireReadable refuses to plan from a file that the run could not read unasked and
// has not been shown. Otherwise the diff, or whether some text matched, would tell it.
func (s *Service) requireReadable(ctx context.Context, step gate.Step, place workspace.Place, change Change) error {
	if change.Whole { // It is refused before any content is used, unless the file was read.
		return nil
	}
	seen, err := s.workspace.Seen(ctx, userOf(step), step.Attempt.ConversationID, place)
	if err != nil || seen != "" {
		return err
	}
	read := gate.Operation{OwnMachine: place.Own, Parts: []policy.Part{policy.Reading(place.Path, place.Root)}}
	read.RunnerID = place.RunnerID
	decision, err := s.gate.Preview(ctx, step, read)
	if err == nil && decision != wire.DecisionExecute {
		return wire.Invalid("read %s before you edit it", place.Path)
	}
	return err
}

func (s *Service) performChange(ctx context.Context, step gate.Step, effect gate.Effect) (gate.Outcome, error) {
	var terms changeTerms
	if err := json.Unmarshal(effect.Payload, &terms); err != nil {
		return gate.Outcome{}, err
	}
	if _, err := s.workspace.Runner(ctx, userOf(step), effect.RunnerID); err != nil && !effect.Resumed {
		return gate.Outcome{}, err
	}
	// The file's digest says whether an earlier try got through, so trying again is safe.
	tried := effect.Resumed
	err := s.workspace.Persist(ctx, userOf(step), effect.RunnerID, func(client *runner.Client) error {
		current, err := readOrAbsent(ctx, client, effect.Path)
		switch {
		case err != nil || current.Digest == terms.After:
			return err
		case current.Digest != terms.Before && tried:
			return gate.ErrOutcomeUnknown
		case current.Digest != terms.Before:
			return stale(effect.Path)
		}
		if info, err := client.Stat(ctx, effect.Path); err != nil {
			return err
		} else if info.Path != effect.Path { // It has become a link since it was judged.
			return stale(effect.Path)
		}
		content, err := terms.apply(current.Content)
		if err == nil {
			tried = true
			_, err = client.WriteFile(ctx, effect.Path, bytes.NewReader(content), terms.Before)
		}
		return err
	})
	if err != nil {
		return gate.Outcome{}, err
	}
	added, removed := strings.Count(effect.Diff, "\n+")-1, strings.Count(effect.Diff, "\n-")
	return gate.Outcome{Text: fmt.Sprintf("Wrote %s: %d lines added, %d removed.", effect.Path, max(0, added), removed)},
		s.workspace.NoteSeen(ctx, userOf(step), step.Attempt.ConversationID, placeOf(effect), terms.After)
}

func readOrAbsent(ctx context.Context, client *runner.Client, path string) (runner.File, error) {
	file, err := client.ReadFile(ctx, path)
	if wire.CodeOf(err) == wire.CodeNotFound {
		return runner.File{Digest: runner.Absent}, nil
	}
	return file, err
}

func stale(path string) error {
	return wire.Conflict(runner.CodeFileChanged, "%s has changed since you read it: read it again", path)
}

func digestOf(content []byte) string {
	sum := sha256.Sum256(content)
	return hex.EncodeToString(sum[:])
}
