package mcp

import (
	"net/http"

	"clark/server/client"
	"clark/server/wire"
)

type (
	taskListing struct {
		listing
		Status string `json:"status,omitempty" jsonschema:"active (any that has not ended), queued, running, parked, done, failed or stopped."`
	}
	taskRef struct {
		TaskID string `json:"taskId"`
	}
)

func addTaskTools(set toolset) {
	add(set, tool[taskListing, wire.Tasks]{
		name: "list_tasks", title: "List tasks", effect: reads,
		description: "List Clark's turns and background tasks, newest first, 50 at a time.",
		call: relay[wire.Tasks](http.MethodGet, func(in taskListing) string {
			return "/tasks" + client.Query("status", in.Status, "cursor", in.Cursor)
		}),
	})
	add(set, tool[taskRef, wire.TaskDetail]{
		name: "read_task", title: "Read a task", effect: reads,
		description: "Read a task's messages, its log, what it changed and what it cost.",
		call:        relay[wire.TaskDetail](http.MethodGet, func(in taskRef) string { return client.TaskPath(in.TaskID) + "/detail" }),
	})
	add(set, tool[taskRef, wire.Stopped]{
		name: "cancel_task", title: "Stop a task", effect: stops,
		description: "Stop one task, and leave the others running.",
		call:        relay[wire.Stopped](http.MethodPost, func(in taskRef) string { return client.TaskPath(in.TaskID) + "/cancel" }),
	})
}
