package wire

import "time"

// TaskStatus is how far a run has come.
type TaskStatus string

// A run is queued behind another of its conversation, ready for a node, running,
// or parked while it waits. It ends as done, failed or stopped.
const (
	TaskQueued  TaskStatus = "queued"
	TaskReady   TaskStatus = "ready"
	TaskRunning TaskStatus = "running"
	TaskParked  TaskStatus = "parked"
	TaskDone    TaskStatus = "done"
	TaskFailed  TaskStatus = "failed"
	TaskStopped TaskStatus = "stopped"
)

// Ended reports that the status will not change again.
func (s TaskStatus) Ended() bool { return s == TaskDone || s == TaskFailed || s == TaskStopped }

// TaskRef names a run in a request's path.
type TaskRef struct {
	TaskID string `path:"taskId"`
}

// Task is a run: one piece of durable work, such as a turn.
type Task struct {
	TaskID         string     `json:"taskId"`
	Kind           string     `json:"kind"`
	ConversationID string     `json:"conversationId,omitempty"`
	Status         TaskStatus `json:"status" doc:"queued, ready, running, parked, done, failed or stopped"`
	Outcome        string     `json:"outcome,omitempty" doc:"For a turn, its resolution."`
	Origin         Origin     `json:"origin"`
	CreatedAt      time.Time  `json:"createdAt"`
	UpdatedAt      time.Time  `json:"updatedAt"`
}

// AllStopped counts what stopping everything stopped.
type AllStopped struct {
	OK      bool       `json:"ok"`
	Stopped StopCounts `json:"stopped"`
}

// StopCounts counts stopped work by kind.
type StopCounts struct {
	Commands   int `json:"commands"`
	Turns      int `json:"turns"`
	Background int `json:"background"`
	Tasks      int `json:"tasks"`
	Jobs       int `json:"jobs"`
}
