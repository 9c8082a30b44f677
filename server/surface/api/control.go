package api

import "net/http"

func (a *API) controlRoutes() {
	const (
		question = "/conversations/{conversationId}/questions/{questionId}"
		decide   = "/approvals/{approvalId}/decide"
	)
	g, timeline, gate := a.group("Approvals and questions", "What a task waits on the person for. No token can decide an approval."), a.config.Timeline, a.config.Gate
	route(g, operation{method: http.MethodPost, path: "/conversations/{conversationId}" + decide, id: "decideApproval", summary: "Grant or deny an approval", access: person}, timeline.Decide)
	route(g, operation{method: http.MethodPost, path: "/tasks/{taskId}" + decide, id: "decideTaskApproval", summary: "Grant or deny a task's approval", access: person}, timeline.DecideForTask)
	route(g, operation{method: http.MethodPost, path: "/effects/{effectId}/reconcile", id: "reconcileEffect", summary: "Say what became of an effect whose outcome is unknown", access: person}, gate.Reconcile)
	route(g, operation{method: http.MethodPost, path: question + "/answer", id: "answerQuestion", summary: "Answer a question", access: canChat}, timeline.Answer)
	route(g, operation{method: http.MethodPost, path: question + "/cancel", id: "cancelQuestion", summary: "Dismiss a question", access: canChat}, timeline.CancelQuestion)
	route(g, operation{method: http.MethodPost, path: question + "/ask-again", id: "askQuestionAgain", summary: "Show an expired question again", access: canChat}, timeline.AskAgain)

	g, prefs := a.group("Policy and preferences", "What Clark may do without asking, and what it has done."), a.config.Prefs
	route(g, operation{method: http.MethodGet, path: "/preferences", id: "listPreferences", summary: "List preferences", access: canRead}, prefs.List)
	route(g, operation{method: http.MethodPut, path: "/preferences/{key}", id: "setPreference", summary: "Change a preference; only the person can change one marked personOnly", access: canChat}, prefs.Set)
	route(g, operation{method: http.MethodPost, path: "/preferences/{key}/undo", id: "undoPreference", summary: "Take back a preference's last change", access: canChat}, prefs.Undo)
	route(g, operation{method: http.MethodGet, path: "/grants", id: "listGrants", summary: "List standing grants and denials", access: person}, gate.Grants)
	route(g, operation{method: http.MethodPost, path: "/grants", id: "createGrant", summary: "Allow or deny something from now on", access: person, status: http.StatusCreated}, gate.CreateGrant)
	route(g, operation{method: http.MethodDelete, path: "/grants/{grantId}", id: "removeGrant", summary: "End a standing grant or denial", access: person}, gate.RemoveGrant)
	route(g, operation{method: http.MethodGet, path: "/audit", id: "searchAudit", summary: "Search the audit trail", access: canRead}, gate.Audit)
}
