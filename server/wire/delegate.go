package wire

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
)

// Refusals of a delegated call.
const (
	CodeAdapterUnknown      Code = "ADAPTER_UNKNOWN"
	CodeContinuationExpired Code = "CONTINUATION_EXPIRED"
)

// Clink asks another agent's command-line program. Its first six fields are those of PAL's clink.
type Clink struct {
	Prompt            string   `json:"prompt" maxLength:"200000" doc:"Complete in itself: the agent sees nothing else."`
	CLIName           string   `json:"cli_name,omitempty" maxLength:"200" doc:"An adapter, such as claude, codex or gemini."`
	Role              string   `json:"role,omitempty" maxLength:"200" doc:"default, planner, codereviewer, implementer (which may edit files), or one of the adapter's own."`
	AbsoluteFilePaths []string `json:"absolute_file_paths,omitempty" maxItems:"200" doc:"Files for the agent to read. It is told their paths, not their contents."`
	Images            []string `json:"images,omitempty" maxItems:"20" doc:"Paths of pictures."`
	ContinuationID    string   `json:"continuation_id,omitempty" maxLength:"200" doc:"From an earlier result, to go on from it with any adapter."`

	Cwd            string `json:"cwd,omitempty" maxLength:"4096" doc:"The folder to work in, which also chooses the machine."`
	TimeoutSeconds int    `json:"timeout_seconds,omitempty" minimum:"0" maximum:"86400" doc:"The default is the adapter's, else 1800."`
}

// StartClink begins a delegated call.
type StartClink struct {
	Patience
	Body Clink
}

// The statuses of a clink result. Only MCP answers the last two.
const (
	ClinkSuccess   = "success"
	ClinkContinues = "continuation_available"
	ClinkError     = "error"
	ClinkRunning   = "running"
	ClinkWaiting   = "waiting"
)

// ClinkResult is an agent's answer, or why there is none.
type ClinkResult struct {
	Status            string             `json:"status" doc:"success, continuation_available or error"`
	Content           string             `json:"content"`
	ContentType       string             `json:"content_type"`
	Metadata          ClinkMetadata      `json:"metadata"`
	ContinuationOffer *ContinuationOffer `json:"continuation_offer"`
}

// ClinkMetadata says how a call went.
type ClinkMetadata struct {
	TaskID          string   `json:"task_id,omitempty"`
	CLIName         string   `json:"cli_name,omitempty"`
	Role            string   `json:"role,omitempty"`
	Command         []string `json:"command,omitempty"`
	DurationSeconds float64  `json:"duration_seconds,omitempty"`
	Parser          string   `json:"parser,omitempty"`
	ReturnCode      *int     `json:"return_code,omitempty"`
	Stdout          string   `json:"stdout,omitempty" doc:"The end of it, after a failure."`
	Stderr          string   `json:"stderr,omitempty"`

	ModelUsed string      `json:"model_used,omitempty"`
	SessionID string      `json:"session_id,omitempty"`
	Usage     *ClinkUsage `json:"usage,omitempty"`
	Denied    []string    `json:"permission_denials,omitempty" doc:"Tools that the agent's own settings refused it."`

	OutputSummarized     bool `json:"output_summarized,omitempty"`
	OutputTruncated      bool `json:"output_truncated,omitempty"`
	OutputOriginalLength int  `json:"output_original_length,omitempty"`
	OutputLimit          int  `json:"output_limit,omitempty"`
}

// ClinkUsage is what an agent says that it spent.
type ClinkUsage struct {
	InputTokens       int64   `json:"input_tokens" doc:"Those from a cache included."`
	CachedInputTokens int64   `json:"cached_input_tokens"`
	OutputTokens      int64   `json:"output_tokens"`
	CostUSD           float64 `json:"cost_usd,omitempty"`
}

// ContinuationOffer lets a later call go on from this one.
type ContinuationOffer struct {
	ContinuationID string `json:"continuation_id"`
	Note           string `json:"note"`
	RemainingTurns int    `json:"remaining_turns"`
}

// The parsers of an agent's output, and the ways to hand it a prompt.
const (
	ParserText   = "text"
	ParserClaude = "claude_json"
	ParserCodex  = "codex_jsonl"
	ParserGemini = "gemini_json"

	PromptOnStdin    = "stdin"
	PromptAsArgument = "arg"
)

// Adapter says how to run an agent's program. It reads the files of ClinkX and of PAL.
type Adapter struct {
	Name             string                 `json:"name"`
	Description      string                 `json:"description,omitempty"`
	Command          string                 `json:"command"`
	Args             []string               `json:"args,omitempty"`
	AdditionalArgs   []string               `json:"additional_args,omitempty"`
	Parser           string                 `json:"parser,omitempty" doc:"text, claude_json, codex_jsonl or gemini_json"`
	PromptMode       string                 `json:"prompt_mode,omitempty" doc:"stdin, or arg for the last argument."`
	PromptFlag       string                 `json:"prompt_flag,omitempty" doc:"An option that comes after all others, to take the prompt as its value."`
	SystemPromptFlag string                 `json:"system_prompt_flag,omitempty" doc:"Passes a role's prompt with this option, and not before the request."`
	TimeoutSeconds   int                    `json:"timeout_seconds,omitempty"`
	WorkingDir       string                 `json:"working_dir,omitempty"`
	Env              map[string]string      `json:"env,omitempty"`
	Secrets          []string               `json:"secrets,omitempty" doc:"Names of stored secrets to set as variables."`
	Roles            map[string]AdapterRole `json:"roles,omitempty"`
	OutputToFile     json.RawMessage        `json:"output_to_file,omitempty" hidden:"true"`
}

// AdapterRole is a way to use an adapter.
type AdapterRole struct {
	Description string   `json:"description,omitempty"`
	Prompt      string   `json:"prompt,omitempty"`
	PromptPath  string   `json:"prompt_path,omitempty" doc:"Only in a machine's own adapter files."`
	RoleArgs    []string `json:"role_args,omitempty"`
}

var adapterName = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9_.-]{0,63}$`)

// Check says why an adapter could not run.
func (a Adapter) Check() error {
	words := slices.Concat([]string{a.Command, a.PromptFlag, a.SystemPromptFlag}, a.Args, a.AdditionalArgs)
	for _, name := range slices.Sorted(maps.Keys(a.Roles)) {
		if a.Roles[name].PromptPath != "" {
			return fmt.Errorf("the role %q has a prompt_path, which only a machine's own adapter file can have: give its text as prompt", name)
		}
		words = append(append(words, a.Roles[name].Prompt), a.Roles[name].RoleArgs...)
	}
	switch {
	case !adapterName.MatchString(a.Name):
		return errors.New("name must be 1 to 64 letters, digits, dots, _ and -, and begin with a letter or digit")
	case strings.TrimSpace(a.Command) == "":
		return errors.New("command must name a program")
	case strings.ContainsRune(strings.Join(words, ""), 0):
		return errors.New("a command, argument or prompt holds a NUL character")
	case !slices.Contains([]string{"", ParserText, ParserClaude, ParserCodex, ParserGemini}, a.Parser):
		return fmt.Errorf("parser must be text, claude_json, codex_jsonl or gemini_json, not %q", a.Parser)
	case !slices.Contains([]string{"", PromptOnStdin, PromptAsArgument}, a.PromptMode):
		return fmt.Errorf("prompt_mode must be stdin or arg, not %q", a.PromptMode)
	case a.TimeoutSeconds < 0 || a.TimeoutSeconds > 86400:
		return errors.New("timeout_seconds must be from 1 to 86400")
	case len(a.OutputToFile) > 0 && string(a.OutputToFile) != "null":
		return errors.New("output_to_file is not supported: have the program print its answer")
	}
	return nil
}

// Where an adapter or a workflow comes from.
const (
	SourceSaved   = "saved"
	SourceMachine = "machine"
	SourceBuiltIn = "built-in"
)

// ListedAdapter is an adapter in the catalogue.
type ListedAdapter struct {
	Name        string   `json:"name"`
	Description string   `json:"description,omitempty"`
	Source      string   `json:"source" doc:"saved, machine or built-in"`
	RunnerID    string   `json:"runnerId,omitempty"`
	RunnerName  string   `json:"runnerName,omitempty"`
	Path        string   `json:"path,omitempty" doc:"Of its file on that machine."`
	Roles       []string `json:"roles"`
	Definition  *Adapter `json:"definition,omitempty" doc:"Only for the person, since it can hold a key."`
}

// Adapters are in the order in which a name is looked up.
type Adapters struct {
	Adapters []ListedAdapter `json:"adapters"`
	Problems []string        `json:"problems" doc:"Files that could not be read, and machines that did not answer."`
}

// SaveAdapter adds an adapter, or replaces the one of its name.
type SaveAdapter struct {
	Body Adapter
}

// AdapterRef names a saved adapter in a request's path.
type AdapterRef struct {
	Name string `path:"adapterName"`
}
