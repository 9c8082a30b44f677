package api

import "net/http"

func (a *API) peopleRoutes() {
	const one = "/admin/users/{userId}"
	g, accounts, s := a.group("People", "Everyone's accounts, for administrators."), a.config.Auth, a.config.Operator
	route(g, operation{method: http.MethodGet, path: "/admin/users", id: "listUsers", summary: "List or search people", access: admin}, accounts.Users)
	route(g, operation{method: http.MethodGet, path: one, id: "getUser", summary: "Describe a person", access: admin}, accounts.User)
	route(g, operation{method: http.MethodPut, path: one + "/admin", id: "grantAdmin", summary: "Let a person administer", access: admin}, s.GrantAdmin)
	route(g, operation{method: http.MethodDelete, path: one + "/admin", id: "removeAdmin", summary: "Take that away, except from the last administrator", access: admin}, s.RemoveAdmin)
	route(g, operation{method: http.MethodPut, path: one + "/suspension", id: "suspendUser", summary: "Refuse a person's credentials, and end their work and connections", access: admin}, s.Suspend)
	route(g, operation{method: http.MethodDelete, path: one + "/suspension", id: "reinstateUser", summary: "Accept them again", access: admin}, s.Reinstate)
	route(g, operation{method: http.MethodGet, path: "/admin/invitations", id: "listInvitations", summary: "List the invitations that can still be used", access: admin}, accounts.Invitations)
	route(g, operation{method: http.MethodPost, path: "/admin/invitations", id: "invite", summary: "Create an invitation for one person", access: admin, status: http.StatusCreated}, accounts.Invite)
	route(g, operation{method: http.MethodDelete, path: "/admin/invitations/{invitationId}", id: "revokeInvitation", summary: "Revoke an invitation", access: admin}, accounts.RevokeInvitation)
}

func (a *API) sharedModelRoutes() {
	const one = "/admin/models/{profileId}"
	g, pool := a.group("Shared models", "The models that everyone can pick, for administrators."), a.config.Pool
	route(g, operation{method: http.MethodGet, path: "/admin/models", id: "listSharedModels", summary: "List shared models", access: admin}, pool.SharedModels)
	route(g, operation{method: http.MethodPost, path: "/admin/models", id: "shareModel", summary: "Add a shared model", access: admin, status: http.StatusCreated}, pool.ShareModel)
	route(g, operation{method: http.MethodPut, path: one, id: "updateSharedModel", summary: "Replace a shared model's settings", access: admin}, pool.UpdateSharedModel)
	route(g, operation{method: http.MethodDelete, path: one, id: "unshareModel", summary: "Remove a shared model and its key", access: admin}, pool.UnshareModel)
	route(g, operation{method: http.MethodPut, path: one + "/prices", id: "setPrices", summary: "Replace its prices, for calls from now on", access: admin}, pool.SetPrices)
	route(g, operation{method: http.MethodPut, path: one + "/default", id: "setDefaultModel", summary: "Have it answer everyone who has picked none", access: admin}, pool.SetDefaultModel)
}

func (a *API) usageRoutes() {
	g, quotas, s := a.group("Usage and quotas", "What was used, and what may be."), a.config.Quotas, a.config.Operator
	route(g, operation{method: http.MethodGet, path: "/usage", id: "getOwnUsage", summary: "Add up your model calls by day and model", access: canRead}, s.OwnUsage)
	route(g, operation{method: http.MethodGet, path: "/quotas", id: "getOwnQuotas", summary: "Read your quotas, and how much of each is taken", access: canRead}, s.OwnAllowance)
	route(g, operation{method: http.MethodGet, path: "/admin/usage", id: "getUsage", summary: "Add up everyone's model calls by day, model and person", access: admin}, s.Usage)
	route(g, operation{method: http.MethodGet, path: "/admin/quotas", id: "getDefaultQuotas", summary: "Read the quotas that everyone inherits", access: admin}, quotas.Defaults)
	route(g, operation{method: http.MethodPut, path: "/admin/quotas", id: "setDefaultQuotas", summary: "Replace them", access: admin}, quotas.SetDefaults)
	route(g, operation{method: http.MethodGet, path: "/admin/users/{userId}/quotas", id: "getQuotas", summary: "Read a person's quotas, and how much of each is taken", access: admin}, s.Allowance)
	route(g, operation{method: http.MethodPut, path: "/admin/users/{userId}/quotas", id: "setQuotas", summary: "Replace the quotas that a person has in place of the defaults", access: admin}, s.SetQuotas)
}
