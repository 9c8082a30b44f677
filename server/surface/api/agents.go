package api

import (
	"context"
	"net/http"

	"clark/auth"
	"clark/server/feature/workflow"
	"clark/server/wire"
)

// maxDefinitionBody holds the longest workflow with every character escaped.
const maxDefinitionBody = 512 << 10

func (a *API) agentRoutes() {
	g := a.group("Delegation", "Other agents' programs, and bundles of context for them. A call begins a job: a task with a stored input, an output and a log.")
	delegates, jobs, workflows := a.config.Delegates, a.config.Jobs, a.config.Workflows
	route(g, operation{method: http.MethodPost, path: "/clink", id: "startClink", summary: "Hand a request to another agent", access: canAct, maxBody: maxMessageBody}, delegates.Start)
	route(g, operation{method: http.MethodPost, path: "/context-bundles", id: "startBundle", summary: "Gather the files that a task needs", access: canAct}, a.config.Bundles.Start)
	route(g, operation{method: http.MethodGet, path: "/adapters", id: "listAdapters", summary: "List adapters: saved, on your machines, and built in", access: canRead}, delegates.Adapters)
	route(g, operation{method: http.MethodPost, path: "/adapters", id: "saveAdapter", summary: "Add an adapter, or replace the one of its name", access: person}, delegates.SaveAdapter)
	route(g, operation{method: http.MethodDelete, path: "/adapters/{adapterName}", id: "deleteAdapter", summary: "Remove a saved adapter", access: person}, delegates.DeleteAdapter)
	route(g, operation{method: http.MethodGet, path: "/tasks/{taskId}/job", id: "getJob", summary: "Read a job, or wait for it", access: canRead}, jobs.Get)
	route(g, operation{method: http.MethodDelete, path: "/tasks/{taskId}/job", id: "deleteJob", summary: "Delete a job that has ended", access: person}, jobs.Delete)
	route(g, operation{method: http.MethodGet, path: "/tasks/{taskId}/log", id: "readJobLog", summary: "Read a page of a job's log, or wait for more", access: canRead}, jobs.ReadLog)
	route(g, operation{method: http.MethodGet, path: "/tasks/{taskId}/artifacts", id: "readJobArtifacts", summary: "List a job's artifacts, or read one", access: canRead}, jobs.Artifacts)
	route(g, operation{method: http.MethodGet, path: "/task-artifacts", id: "listTaskArtifacts", summary: "List the artifacts of all runs, newest first", access: canRead}, jobs.AllArtifacts)

	const one = "/workflows/{workflowName}"
	g = a.group("Workflows", "Stages that a YAML definition joins into a graph. A run is a job.")
	route(g, operation{method: http.MethodGet, path: "/workflows", id: "listWorkflows", summary: "List workflows and their inputs", access: canRead}, workflows.List)
	route(g, operation{method: http.MethodPost, path: "/workflows", id: "saveWorkflow", summary: "Check or save a workflow", access: canAct, maxBody: maxDefinitionBody}, workflows.Save)
	route(g, operation{method: http.MethodGet, path: one, id: "getWorkflow", summary: "Read a workflow's definition", access: canRead}, workflows.Get)
	route(g, operation{method: http.MethodDelete, path: one, id: "deleteWorkflow", summary: "Remove a saved workflow", access: person}, workflows.Delete)
	route(g, operation{method: http.MethodPost, path: one + "/runs", id: "startWorkflow", summary: "Run a workflow", access: canAct, maxBody: maxMessageBody}, workflows.Start)
	route(g, operation{method: http.MethodPost, path: "/tasks/{taskId}/resume", id: "resumeWorkflow", summary: "Go on from a run that failed or was stopped, in a new task", access: canAct}, workflows.Resume)
	route(g, operation{method: http.MethodGet, path: wire.WorkflowSchemaPath, id: "getWorkflowSchema", summary: "Read the JSON Schema of a definition", access: public},
		func(context.Context, auth.Caller, wire.None) (map[string]any, error) { return workflow.Schema() })
}
