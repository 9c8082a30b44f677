// Package api is the gateway: every operation is registered here once, with who may
// call it. The other surfaces call this handler, so they cannot disagree with it.
package api

import (
	"log/slog"
	"net/http"
	"net/http/httptest"
	"strings"
	"unicode/utf8"

	"github.com/danielgtaylor/huma/v2"
	"github.com/danielgtaylor/huma/v2/adapters/humago"

	"clark/auth"
	"clark/db"
	"clark/server/core/agent"
	"clark/server/core/artifact"
	"clark/server/core/brief"
	"clark/server/core/chat"
	"clark/server/core/gate"
	"clark/server/core/job"
	"clark/server/core/memory"
	"clark/server/core/notice"
	"clark/server/core/pool"
	"clark/server/core/prefs"
	"clark/server/core/run"
	"clark/server/core/search"
	"clark/server/core/usage"
	"clark/server/core/workspace"
	"clark/server/feature/account"
	"clark/server/feature/bundle"
	"clark/server/feature/connector"
	"clark/server/feature/control"
	"clark/server/feature/decision"
	"clark/server/feature/delegate"
	"clark/server/feature/inbox"
	"clark/server/feature/operator"
	"clark/server/feature/portable"
	"clark/server/feature/routine"
	"clark/server/feature/schedule"
	"clark/server/feature/terminal"
	"clark/server/feature/tiles"
	"clark/server/feature/timeline"
	"clark/server/feature/tracker"
	"clark/server/feature/upkeep"
	"clark/server/feature/widget"
	"clark/server/feature/workflow"
	"clark/server/platform/bus"
	"clark/server/wire"
)

// Config holds what the operations are written in.
type Config struct {
	Log *slog.Logger
	DB  *db.DB
	Bus *bus.Bus

	Version      string
	Installation auth.Installation
	// Stopping is closed when the node begins to shut down.
	Stopping <-chan struct{}

	Auth     *auth.Service
	Apps     *auth.Apps
	Account  *account.Service
	Chat     *chat.Service
	Gate     *gate.Gate
	Pool     *pool.Pool
	Memory   *memory.Service
	Search   *search.Service
	Planner  *brief.Planner
	Prefs    *prefs.Service
	Runs     *run.Engine
	Timeline *timeline.Service
	Upkeep   *upkeep.Service

	Inbox     *inbox.Service
	Controls  *control.Service
	Push      *notice.Pusher
	Workspace *workspace.Service
	Terminals *terminal.Service
	Routines  *routine.Service
	Tracker   *tracker.Service
	Schedules *schedule.Service
	Portable  *portable.Service
	Decisions *decision.Service
	Widgets   *widget.Service
	Tiles     *tiles.Service
	Artifacts *artifact.Service

	Agent      *agent.Agent
	Connectors *connector.Service

	Jobs      *job.Service
	Delegates *delegate.Service
	Bundles   *bundle.Service
	Workflows *workflow.Service

	Operator *operator.Service
	Quotas   *usage.Quotas
}

// API serves the operations and their OpenAPI document.
type API struct {
	config Config
	mux    *http.ServeMux
	huma   huma.API
}

// New registers every operation. It panics if one does not declare its access.
func New(config Config) *API {
	humaConfig := huma.Config{
		OpenAPI: &huma.OpenAPI{
			OpenAPI: "3.1.0",
			Info: &huma.Info{
				Title: "Clark", Version: config.Version,
				Description: "Talk to Clark. Errors are {code, message}. Fields may be added to any reply, and unknown ones in a request are ignored.",
			},
			Servers: []*huma.Server{{URL: config.Auth.Origin()}},
			Components: &huma.Components{
				Schemas: huma.NewMapRegistry("#/components/schemas/", huma.DefaultSchemaNamer),
				SecuritySchemes: map[string]*huma.SecurityScheme{
					bearerScheme:  {Type: "http", Scheme: "bearer", Description: "An API token, or that of clark login. Every token is a machine."},
					sessionScheme: {Type: "apiKey", In: "cookie", Name: config.Auth.Cookie("").Name, Description: "A passkey sign-in, from Clark's own pages."},
				},
			},
		},
		OpenAPIPath:   "/openapi",
		Formats:       map[string]huma.Format{"application/json": huma.DefaultJSONFormat},
		DefaultFormat: "application/json",
		Transformers:  []huma.Transformer{translateReply},
	}
	humaConfig.AllowAdditionalPropertiesByDefault = true
	a := &API{config: config, mux: http.NewServeMux()}
	a.huma = humago.New(a.mux, humaConfig)

	a.nodeRoutes()
	a.signInRoutes()
	a.accountRoutes()
	a.appRoutes()
	a.portableRoutes()
	a.adminRoutes()
	a.peopleRoutes()
	a.sharedModelRoutes()
	a.usageRoutes()
	a.conversationRoutes()
	a.memoryRoutes()
	a.controlRoutes()
	a.trackerRoutes()
	a.decisionRoutes()
	a.inboxRoutes()
	a.agentRoutes()
	a.modelRoutes()
	a.voiceRoutes()
	a.upkeepRoutes()
	a.workspaceRoutes()
	a.connectorRoutes()
	a.terminalRoutes()
	a.routineRoutes()
	a.scheduleRoutes()
	a.tileRoutes()
	a.widgetRoutes()
	a.artifactRoutes()
	return a
}

// Document is the OpenAPI document. It must not be changed.
func (a *API) Document() *huma.OpenAPI { return a.huma.OpenAPI() }

func (a *API) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("Cache-Control", "no-store")
	fallback, pattern := a.mux.Handler(r)
	switch {
	case r.Method == http.MethodOptions:
		w.WriteHeader(http.StatusNoContent)
	case !utf8.ValidString(r.URL.Path) || strings.ContainsRune(r.URL.Path, 0):
		WriteError(w, wire.Invalid("the path is not valid UTF-8 text"))
	case pattern == "":
		refuseRoute(w, r, fallback)
	default:
		a.mux.ServeHTTP(w, r)
	}
}

// refuseRoute gives the mux's verdict on an unmatched request as a coded error.
func refuseRoute(w http.ResponseWriter, r *http.Request, fallback http.Handler) {
	verdict := httptest.NewRecorder()
	fallback.ServeHTTP(verdict, r)
	path := wire.Cut(r.URL.Path, 200)
	if allow := verdict.Header().Get("Allow"); allow != "" {
		w.Header().Set("Allow", allow)
		WriteError(w, wire.Refuse(http.StatusMethodNotAllowed, wire.CodeMethodNotAllowed, "%s takes only %s", path, allow))
		return
	}
	WriteError(w, wire.Refuse(http.StatusNotFound, wire.CodeNoRoute, "there is no route %s; /openapi.json lists them", path))
}
