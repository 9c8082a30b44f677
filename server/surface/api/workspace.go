package api

import (
	"net/http"

	"clark/server/platform/bus"
	"clark/server/wire"
)

var (
	pairingThrottle = throttle{"pairing", bus.Limit{PerMinute: 5, Burst: 20}}
	// A waiting machine asks once a second.
	collectThrottle = throttle{"collect", bus.Limit{PerMinute: 600, Burst: 100}}
	// This is what keeps a code from being guessed.
	codeThrottle = throttle{"code", bus.Limit{PerMinute: 5, Burst: 20}}
)

func (a *API) workspaceRoutes() {
	g, s := a.group("Machines", "Your sandbox, your own machines, and the projects on them."), a.config.Workspace
	route(g, operation{method: http.MethodGet, path: "/runners", id: "listRunners", summary: "List your sandbox and machines", access: canRead}, s.Runners)
	route(g, operation{method: http.MethodDelete, path: "/runners/{runnerId}", id: "revokeMachine", summary: "Disconnect a machine for good", access: person}, s.RevokeMachine)
	route(g, operation{method: http.MethodGet, path: "/commands", id: "listCommands", summary: "List the commands that are running", access: canRead}, s.Commands)
	route(g, operation{method: http.MethodDelete, path: "/runners/{runnerId}/commands/{processId}", id: "killCommand", summary: "End a command, with all that it started", access: canChat}, s.KillCommand)
	route(g, operation{method: http.MethodPost, path: "/pairings", id: "beginPairing", summary: "Get a code with which a machine can join", access: public, status: http.StatusCreated, throttle: pairingThrottle}, s.BeginPairing)
	route(g, operation{method: http.MethodPost, path: "/pairings/collect", id: "collectPairing", summary: "Get a machine's credential, once its code is confirmed", access: public, throttle: collectThrottle}, s.CollectPairing)
	route(g, operation{method: http.MethodPost, path: "/pairings/preview", id: "previewPairing", summary: "See which machine and folders a code stands for", access: person, throttle: codeThrottle}, s.PreviewPairing)
	route(g, operation{method: http.MethodPost, path: "/pairings/confirm", id: "confirmPairing", summary: "Confirm a machine's code", access: person, status: http.StatusCreated, throttle: codeThrottle}, s.ConfirmPairing)
	route(g, operation{method: http.MethodGet, path: "/projects", id: "listProjects", summary: "List your projects", access: canRead}, s.Projects)
	route(g, operation{method: http.MethodPost, path: "/projects", id: "createProject", summary: "Name a folder as a project", access: person, status: http.StatusCreated}, s.CreateProject)
	route(g, operation{method: http.MethodDelete, path: "/projects/{projectId}", id: "deleteProject", summary: "Forget a project, and keep its files", access: person}, s.DeleteProject)

	g = a.group("Secrets and hosts", "What commands can be given, and what the sandbox can reach.")
	route(g, operation{method: http.MethodGet, path: "/secrets", id: "listSecrets", summary: "List the names of your secrets", access: canRead}, s.Secrets)
	route(g, operation{method: http.MethodPut, path: "/secrets/{secretName}", id: "putSecret", summary: "Store a secret, or replace its value", access: person}, s.PutSecret)
	route(g, operation{method: http.MethodDelete, path: "/secrets/{secretName}", id: "deleteSecret", summary: "Remove a secret", access: person}, s.DeleteSecret)
	route(g, operation{method: http.MethodGet, path: "/allowed-hosts", id: "listAllowedHosts", summary: "List the hosts that your sandbox may reach", access: canRead}, s.Hosts)
	route(g, operation{method: http.MethodPost, path: "/allowed-hosts", id: "allowHost", summary: "Allow a host, or change its git token", access: person}, s.AllowHost)
	route(g, operation{method: http.MethodDelete, path: "/allowed-hosts/{hostId}", id: "deleteAllowedHost", summary: "Stop allowing a host, and remove its git token", access: person}, s.DeleteHost)

	g = a.group("Files", "The files in your sandbox and on your machines. These routes do not pass the gate, so no token may call them.")
	route(g, operation{method: http.MethodGet, path: "/files", id: "listFiles", summary: "List a folder", access: person}, s.Files)
	route(g, operation{method: http.MethodDelete, path: "/files", id: "deleteFile", summary: "Delete a file, or a folder with all that it holds", access: person}, s.DeleteFile)
	downloadRoute(g, operation{method: http.MethodGet, path: "/files/content", id: "downloadFile", summary: "Download a file", access: person}, s.Download)
	uploadRoute(g, operation{method: http.MethodPut, path: "/files/content", id: "uploadFile", summary: "Upload a file of up to 256 MiB", access: person, status: http.StatusCreated, maxBody: wire.MaxUploadBytes}, s.Upload)
}
