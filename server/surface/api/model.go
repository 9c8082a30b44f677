package api

import "net/http"

func (a *API) modelRoutes() {
	const one = "/model-profiles/{profileId}"
	g, pool := a.group("Models", "The models that can answer you."), a.config.Pool
	route(g, operation{method: http.MethodGet, path: "/model-profiles", id: "listModelProfiles", summary: "List model profiles", access: canRead}, pool.Profiles)
	route(g, operation{method: http.MethodPost, path: "/model-profiles", id: "createModelProfile", summary: "Add a profile and make it the active one", access: person, status: http.StatusCreated}, pool.CreateProfile)
	route(g, operation{method: http.MethodPut, path: one, id: "updateModelProfile", summary: "Replace a profile's settings", access: person}, pool.UpdateProfile)
	route(g, operation{method: http.MethodDelete, path: one, id: "deleteModelProfile", summary: "Remove a profile and its key", access: person}, pool.DeleteProfile)
	route(g, operation{method: http.MethodPost, path: one + "/activate", id: "activateModelProfile", summary: "Choose the profile that answers", access: person}, pool.ActivateProfile)
	route(g, operation{method: http.MethodPost, path: "/model-probes/models", id: "listProviderModels", summary: "Ask a provider which models it offers", access: person, throttle: probeThrottle}, pool.Models)
	route(g, operation{method: http.MethodPost, path: "/model-probes/test", id: "testModel", summary: "Send a model one short message", access: person, throttle: probeThrottle}, pool.Test)
}
