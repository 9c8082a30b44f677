package delegate

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
	"time"

	"mvdan.cc/sh/v3/shell"

	"clark/db"
	"clark/server/core/gate"
	"clark/server/core/policy"
	"clark/server/core/workspace"
	"clark/server/wire"
)

const (
	kindDelegate = "delegate"

	defaultTimeoutSeconds = 1800
	maxPromptLength       = 200_000
	maxFiles              = 220
	maxLineBytes          = 100 << 10 // Linux passes one argument of at most 128 KiB.
)

// terms are what an operation holds of a call beyond what its card shows.
type terms struct {
	Adapter    string            `json:"adapter"`
	Role       string            `json:"role"`
	Words      []string          `json:"words"`
	Parser     string            `json:"parser"`
	AsArgument bool              `json:"asArgument,omitempty"`
	Timeout    time.Duration     `json:"timeout"`
	Env        map[string]string `json:"env,omitempty"`
	Digest     string            `json:"digest,omitempty"` // Of a machine's own adapter.

	Thread  string `json:"thread"`
	Turn    int    `json:"turn"`    // From 1.
	Request int    `json:"request"` // Where in the prompt this turn's own part begins.
}

func checkRequest(request wire.Clink) error {
	switch {
	case strings.TrimSpace(request.Prompt) == "":
		return wire.Invalid("prompt must not be blank")
	case wire.Cut(request.Prompt, maxPromptLength) != request.Prompt:
		return wire.Refuse(http.StatusRequestEntityTooLarge, wire.CodeTooLarge, "prompt is over the limit of %d characters: put the rest in a file, and name that", maxPromptLength)
	case len(request.AbsoluteFilePaths)+len(request.Images) > maxFiles:
		return wire.Invalid("a call names at most %d files and pictures: name their folder, or a bundle", maxFiles)
	case slices.ContainsFunc(request.Images, func(image string) bool { return strings.HasPrefix(image, "data:") }):
		return wire.Invalid("images takes paths, not data: URLs: save the picture as a file first")
	}
	return nil
}

func (s *Service) plan(ctx context.Context, userID string, request wire.Clink) (op gate.Operation, err error) {
	if err := checkRequest(request); err != nil {
		return op, err
	}
	earlier, err := s.thread(ctx, userID, request.ContinuationID)
	if err != nil {
		return op, err
	}
	adapter, place, err := s.choose(ctx, userID, request, earlier)
	if err != nil {
		return op, err
	}
	files, fileParts, err := s.describeFiles(ctx, userID, place, request)
	if err != nil {
		return op, err
	}
	t := terms{
		Adapter: adapter.Name, Role: cmp.Or(request.Role, defaultRole), Parser: adapter.Parser, AsArgument: adapter.PromptMode == wire.PromptAsArgument,
		Timeout: time.Duration(cmp.Or(request.TimeoutSeconds, adapter.TimeoutSeconds, defaultTimeoutSeconds)) * time.Second,
		Env:     adapter.Env, Digest: adapter.digest, Thread: cmp.Or(request.ContinuationID, db.NewID("thread")), Turn: len(earlier) + 1,
	}
	var preamble string
	if t.Words, preamble, err = invocation(adapter.Adapter, t.Role); err != nil {
		return op, err
	}
	if preamble += history(earlier); preamble != "" {
		preamble += "The request:\n\n"
	}
	t.Request = len(preamble)
	op.Operation = wire.Operation{
		Kind: kindDelegate, RunnerID: place.RunnerID, RunnerName: place.RunnerName, Directory: place.Path,
		Command: workspace.CommandLine(t.Words), Prompt: preamble + request.Prompt + files, Secrets: adapter.Secrets,
	}
	if len(t.line(op.Prompt)) > maxLineBytes {
		return op, wire.Invalid("the command line of %s would be over the limit of %d KiB: shorten the prompt, or have the adapter take it on stdin", adapter.Name, maxLineBytes>>10)
	}
	op.Description = fmt.Sprintf("Ask %s (%s): %s", adapter.Name, place.RunnerName, wire.Cut(request.Prompt, 500))
	op.OwnMachine, op.Parts = place.Own, append(outward(s.workspace.PartsAt(ctx, userID, place, op.Command)), fileParts...)
	op.Payload, err = json.Marshal(t)
	return op, cmp.Or(err, s.workspace.CheckSecrets(ctx, userID, op.Secrets))
}

// line is the command line that runs.
func (t terms) line(prompt string) string {
	if !t.AsArgument {
		return workspace.CommandLine(t.Words)
	}
	if strings.HasPrefix(prompt, "-") { // It must not be read as an option.
		prompt = " " + prompt
	}
	return workspace.CommandLine(append(slices.Clip(t.Words), prompt))
}

// outward counts an agent's program as an external write at least, since it sends on what
// it is given. A command line's outermost program is its last part.
func outward(parts []policy.Part) []policy.Part {
	if last := len(parts) - 1; last >= 0 && (parts[last].Category == wire.CategoryRead || parts[last].Category == wire.CategoryLocalWrite) {
		parts[last].Category = wire.CategoryExternalWrite
	}
	return parts
}

// invocation returns the words that run an adapter in a role, and what of the role goes before the prompt.
func invocation(adapter wire.Adapter, roleName string) (words []string, preamble string, err error) {
	role, known := adapter.Roles[roleName]
	if !known {
		return nil, "", wire.Invalid("%s has no role %q. Its roles: %s", adapter.Name, roleName, strings.Join(slices.Sorted(maps.Keys(adapter.Roles)), ", "))
	}
	words = []string{adapter.Command}
	if !strings.HasPrefix(adapter.Command, "/") { // As in "npx some-agent". A path keeps its spaces.
		if words, err = shell.Fields(adapter.Command, func(string) string { return "" }); err != nil || len(words) == 0 || strings.ContainsAny(adapter.Command, "$~") {
			return nil, "", wire.Invalid("the command of %s must be a program's name or absolute path, without ~, variables or shell operators", adapter.Name)
		}
	}
	words = slices.Concat(words, adapter.Args, adapter.AdditionalArgs, role.RoleArgs)
	switch {
	case role.Prompt == "":
	case adapter.SystemPromptFlag != "":
		words = append(words, adapter.SystemPromptFlag, role.Prompt)
	default:
		preamble = role.Prompt + "\n\n"
	}
	if adapter.PromptFlag != "" {
		words = append(words, adapter.PromptFlag)
	}
	return words, preamble, nil
}

// choose settles the adapter and the folder. That is the first of: cwd, the thread's, the
// adapter's own, the first file's project, the machine that has the adapter, the only
// machine that is online, and the sandbox.
func (s *Service) choose(ctx context.Context, userID string, request wire.Clink, earlier []turn) (adapter entry, place workspace.Place, err error) {
	c, err := s.catalogue(ctx, userID)
	if err != nil {
		return adapter, place, err
	}
	name, files := request.CLIName, slices.Concat(request.AbsoluteFilePaths, request.Images)
	var runnerID, dir string
	if len(earlier) > 0 {
		last := earlier[len(earlier)-1]
		name, runnerID, dir = cmp.Or(name, last.Adapter), last.RunnerID, last.Directory
	}
	switch {
	case request.Cwd != "":
		place, err = s.workspace.Locate(ctx, userID, request.Cwd)
		runnerID, dir = place.RunnerID, place.Path
	case dir == "" && len(files) > 0:
		place, err = s.workspace.Locate(ctx, userID, files[0])
		runnerID = place.RunnerID
	}
	if err != nil {
		return adapter, place, err
	}
	if adapter, err = c.find(name, runnerID); err != nil {
		return adapter, place, err
	}
	runnerID, dir = cmp.Or(runnerID, adapter.machine.RunnerID), cmp.Or(dir, adapter.WorkingDir, place.Root)
	if runnerID == "" && dir == "" && len(c.online) == 1 {
		runnerID = c.online[0].RunnerID
	}
	if place, err = s.workspace.LocateOn(ctx, userID, runnerID, dir); err != nil {
		return adapter, place, err
	}
	if c.silent[place.RunnerID] {
		return adapter, place, wire.Refuse(http.StatusServiceUnavailable, wire.CodeRunnerUnavailable, "%s", silence(place.RunnerName))
	}
	if adapter, err = c.find(adapter.Name, place.RunnerID); err != nil {
		return adapter, place, err
	}
	place, info, err := s.workspace.Resolve(ctx, userID, place)
	if err == nil && !info.Dir {
		err = wire.Invalid("%s is not a folder to work in", place.Path)
	}
	adapter.Adapter = completed(adapter.Adapter)
	return adapter, place, err
}

// describeFiles lists a request's files for the agent. They must be where it runs. One
// that the person has denied reading counts as a read, so that the denial holds.
func (s *Service) describeFiles(ctx context.Context, userID string, dir workspace.Place, request wire.Clink) (text string, parts []policy.Part, err error) {
	var list strings.Builder
	for _, group := range []struct {
		heading string
		paths   []string
	}{{"Files to read as you need them:", request.AbsoluteFilePaths}, {"Pictures to look at:", request.Images}} {
		if len(group.paths) > 0 {
			list.WriteString("\n\n" + group.heading)
		}
		for _, name := range group.paths {
			if !strings.HasPrefix(name, "/") && !strings.Contains(name, ":") {
				name = dir.Path + "/" + name
			}
			place, err := s.workspace.LocateOn(ctx, userID, dir.RunnerID, name)
			if err != nil {
				return "", nil, err
			}
			place, info, err := s.workspace.Resolve(ctx, userID, place)
			if err != nil {
				return "", nil, err
			}
			if !info.Exists || place.RunnerID != dir.RunnerID {
				return "", nil, wire.Invalid("%s does not exist on %s, where the call would run", name, dir.RunnerName)
			}
			fmt.Fprintf(&list, "\n- %q (%d bytes, changed %s)", place.Path, info.Size, info.Modified.UTC().Format(time.RFC3339))
			parts = append(parts, policy.Reading(place.Path, place.Root))
		}
	}
	return list.String(), parts, nil
}
