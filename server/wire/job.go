package wire

import (
	"encoding/json"
	"fmt"
	"strings"
	"time"
)

// The kinds of run that are jobs: they have a stored input and output instead of messages.
const (
	KindClink    = "clink"
	KindContext  = "context"
	KindWorkflow = "workflow"
)

// Refusals about jobs.
const (
	CodeJobFailed       Code = "JOB_FAILED" // It ended without its result.
	CodeJobNotDeletable Code = "JOB_NOT_DELETABLE"
)

// IsJob reports whether runs of a kind are jobs.
func IsJob(kind string) bool {
	return kind == KindClink || kind == KindContext || kind == KindWorkflow || kind == KindTracker
}

// Patience says how long a request waits for its job.
type Patience struct {
	Wait int `query:"wait" minimum:"0" maximum:"600" doc:"Seconds to wait for the job to end or to need the person. The default is none."`
}

// ReadJob names a job.
type ReadJob struct {
	TaskRef
	Patience
}

// Job is a delegated call, a context run or a workflow's run.
type Job struct {
	Task
	URL       string          `json:"url" doc:"Its page in the dashboard."`
	Input     json.RawMessage `json:"input,omitempty" doc:"As it was stored before anything ran."`
	Output    json.RawMessage `json:"output,omitempty" doc:"A clink result, a bundle's receipt or a workflow's output."`
	Error     string          `json:"error,omitempty"`
	Waiting   []Waiting       `json:"waiting" doc:"What it needs from the person."`
	Lanes     []LogLane       `json:"lanes"`
	Artifacts []JobArtifact   `json:"artifacts"`
	Workflow  *WorkflowState  `json:"workflow,omitempty"`
}

// Pending reports that the job has not ended.
func (j Job) Pending() bool { return !j.Status.Ended() }

// Standing words where a job that has not ended stands.
func (j Job) Standing() string {
	if len(j.Waiting) == 0 {
		return fmt.Sprintf("Task %s is still working: %s", j.TaskID, j.URL)
	}
	lines := []string{fmt.Sprintf("Task %s waits for the person, and then goes on by itself.", j.TaskID)}
	for _, waiting := range j.Waiting {
		lines = append(lines, waiting.Card.Text())
	}
	return strings.Join(lines, "\n")
}

// JobArtifact is a text that a job made.
type JobArtifact struct {
	Name    string `json:"name"`
	Bytes   int    `json:"bytes"`
	Content string `json:"content,omitempty" doc:"Only for the one that was asked for by name."`
}

// ReadJobArtifacts lists a job's artifacts.
type ReadJobArtifacts struct {
	TaskRef
	Name string `query:"name" maxLength:"200" doc:"Lists only this one, with its content."`
}

// JobArtifacts are in the order of their names.
type JobArtifacts struct {
	Artifacts []JobArtifact `json:"artifacts"`
}

// ListTaskArtifacts selects a page of the runs that left artifacts.
type ListTaskArtifacts struct {
	Page
	Query string `query:"q" maxLength:"200" doc:"Part of a run's title, or of an artifact's name."`
}

// TaskArtifacts is a run, and what it made.
type TaskArtifacts struct {
	TaskID    string        `json:"taskId"`
	Kind      string        `json:"kind"`
	Title     string        `json:"title,omitempty"`
	CreatedAt time.Time     `json:"createdAt"`
	Artifacts []JobArtifact `json:"artifacts"`
}

// TaskArtifactsPage is newest first.
type TaskArtifactsPage struct {
	Tasks      []TaskArtifacts `json:"tasks"`
	NextCursor string          `json:"nextCursor,omitempty"`
}

// LogLane is the log of one attempt at one step.
type LogLane struct {
	Lane   string `json:"lane"`
	Events int    `json:"events"`
}

// The kinds of event in a log. The first three are its conversation.
const (
	LogPrompt    = "prompt"
	LogMessage   = "message"
	LogOutput    = "output"
	LogReasoning = "reasoning"
	LogCall      = "call"
	LogResult    = "result"
	LogNote      = "note"
	LogError     = "error"
)

// The views of a log.
const (
	ViewTimeline     = "timeline"
	ViewConversation = "conversation"
)

// LogPageSize is the most events in one page.
const LogPageSize = 500

// ReadLog selects a page of a run's log.
type ReadLog struct {
	TaskRef
	Lane  string `query:"lane" maxLength:"200" doc:"The default is every lane."`
	View  string `query:"view" enum:"timeline,conversation" doc:"conversation has only prompts and answers."`
	After int64  `query:"after" minimum:"0" doc:"The next of the previous page."`
	Wait  int    `query:"wait" minimum:"0" maximum:"600" doc:"Seconds to wait for an event, while the run has not ended."`
}

// LogEvent is one thing that happened, with whatever looks like a credential redacted.
type LogEvent struct {
	Sequence int64     `json:"sequence"`
	At       time.Time `json:"at"`
	Lane     string    `json:"lane"`
	Kind     string    `json:"kind" doc:"prompt, message, output, reasoning, call, result, note or error"`
	Text     string    `json:"text"`
}

// LogPage is at most 500 events, oldest first.
type LogPage struct {
	Events []LogEvent `json:"events"`
	Next   int64      `json:"next"`
	More   bool       `json:"more" doc:"Further events are stored already."`
	Status TaskStatus `json:"status" doc:"Of the run."`
}
