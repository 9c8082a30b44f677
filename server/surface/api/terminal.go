package api

import "net/http"

func (a *API) terminalRoutes() {
	const terminal = "/terminals/{terminalId}"
	g, terminals := a.group("Terminals", "Shells in the sandbox or on a connected machine. Their keys and output travel over the WebSocket /terminal."), a.config.Terminals
	route(g, operation{method: http.MethodPost, path: "/terminals", id: "openTerminal", summary: "Open a terminal", access: person, status: http.StatusCreated}, terminals.Open)
	route(g, operation{method: http.MethodGet, path: "/terminals", id: "listTerminals", summary: "List terminals", access: person}, terminals.List)
	route(g, operation{method: http.MethodPost, path: "/terminals/redact", id: "redactTerminalText", summary: "Hide the credentials in a terminal's text", access: person, maxBody: 1 << 20}, terminals.Redact)
	route(g, operation{method: http.MethodGet, path: terminal + "/progress", id: "getTerminalProgress", summary: "List what goes on in and beside a terminal", access: person}, terminals.Progress)
	route(g, operation{method: http.MethodPost, path: terminal + "/kill", id: "killTerminal", summary: "End a terminal's shell", access: person}, terminals.Kill)
}
