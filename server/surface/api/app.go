package api

import "net/http"

func (a *API) appRoutes() {
	g, s := a.group("Connected apps", "Your consent to AI tools and terminals. Their own side is OAuth 2.1: see /.well-known/oauth-authorization-server."), a.config.Apps
	route(g, operation{method: http.MethodGet, path: "/connected-apps", id: "listConnectedApps", summary: "List the apps that you have let in", access: person}, s.List)
	route(g, operation{method: http.MethodDelete, path: "/connected-apps/{appId}", id: "disconnectApp", summary: "Disconnect an app and stop its runs", access: person}, s.Disconnect)
	route(g, operation{method: http.MethodPost, path: "/consents", id: "decideConsent", summary: "Answer an app's authorization request", access: person, throttle: linkThrottle}, s.Decide)
	route(g, operation{method: http.MethodPost, path: "/device-logins/preview", id: "previewDeviceLogin", summary: "See which terminal a code stands for", access: person, throttle: codeThrottle}, s.PreviewDevice)
	route(g, operation{method: http.MethodPost, path: "/device-logins/decide", id: "decideDeviceLogin", summary: "Answer a terminal's code", access: person, throttle: codeThrottle}, s.DecideDevice)
}
