// Package web serves the dashboard. It only reads and draws: the browser writes
// through the API, and hears of changes over one socket for each tab.
package web

import (
	"bytes"
	"context"
	"errors"
	"log/slog"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/a-h/templ"
	"github.com/danielgtaylor/huma/v2"

	"clark/auth"
	"clark/server/core/agent"
	"clark/server/core/artifact"
	"clark/server/core/chat"
	"clark/server/core/gate"
	"clark/server/core/job"
	"clark/server/core/manual"
	"clark/server/core/memory"
	"clark/server/core/pool"
	"clark/server/core/prefs"
	"clark/server/core/run"
	"clark/server/core/search"
	"clark/server/core/usage"
	"clark/server/core/workspace"
	"clark/server/feature/account"
	"clark/server/feature/connector"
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
	"clark/server/platform/locale"
	"clark/server/platform/tally"
	"clark/server/surface/api"
	"clark/server/wire"
	"clark/views"
)

const (
	themeCookie    = "clark_theme"
	windowCookie   = "clark_window"
	languageCookie = "clark_language"
)

// Config holds what the pages are drawn from.
type Config struct {
	// Detach serves a socket beyond its request, until the node stops.
	Detach func(serve func(context.Context))

	Log      *slog.Logger
	Auth     *auth.Service
	Chat     *chat.Service
	Inbox    *inbox.Service
	Pool     *pool.Pool
	Memory   *memory.Service
	Search   *search.Service
	Timeline *timeline.Service
	Manual   *manual.Manual
	OpenAPI  *huma.OpenAPI

	Account    *account.Service
	Apps       *auth.Apps
	Downloads  Downloads
	Agent      *agent.Agent
	Connectors *connector.Service

	Jobs      *job.Service
	Delegates *delegate.Service
	Workflows *workflow.Service

	Runs      *run.Engine
	Gate      *gate.Gate
	Prefs     *prefs.Service
	Workspace *workspace.Service
	Terminals *terminal.Service
	Tracker   *tracker.Service
	Decisions *decision.Service
	Routines  *routine.Service
	Schedules *schedule.Service
	Portable  *portable.Service
	Widgets   *widget.Service
	Tiles     *tiles.Service
	Artifacts *artifact.Service
	Operator  *operator.Service
	Upkeep    *upkeep.Service
	Quotas    *usage.Quotas
}

type dashboard struct {
	Config
	policy    string
	reference func() views.Reference
	sockets   tally.Tally // Open ones, by person.
}

// Register adds the dashboard's routes to mux.
func Register(mux *http.ServeMux, config Config) {
	d := &dashboard{
		Config:    config,
		reference: sync.OnceValue(func() views.Reference { return referenceOf(config.OpenAPI) }),
		// Safari does not count a page's own sockets as 'self'.
		policy: "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' data:; media-src 'self' blob:; manifest-src 'self'; " +
			"connect-src 'self' ws" + strings.TrimPrefix(config.Auth.Origin(), "http") + "; " +
			"form-action 'none'; base-uri 'none'; frame-ancestors 'none'",
	}
	d.route(mux)
}

// audience says who may open a page.
type audience int

const (
	anyone audience = iota
	person
	administrator
)

// visit is one request for a page or a part of one.
type visit struct {
	*http.Request
	caller auth.Caller
	page   views.Page // Empty for a part.
}

type drawing func(context.Context, visit) (templ.Component, error)

// elsewhere is the error of a drawing that sends its visitor to another path.
type elsewhere string

func (e elsewhere) Error() string { return "go to " + string(e) }

// page serves a whole document, and shows its refusals as one too.
func (d *dashboard) page(who audience, draw drawing) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if d.openedByAddress(r) {
			redirect(d.Auth.Origin()+r.URL.RequestURI()).ServeHTTP(w, r)
			return
		}
		ctx := inLanguage(r)
		var content templ.Component
		v, err := d.admit(ctx, r, who)
		if err == nil {
			content, err = draw(ctx, v)
		}
		status := http.StatusOK
		if path, ok := errors.AsType[elsewhere](err); ok {
			redirect(string(path)).ServeHTTP(w, r)
			return
		} else if err != nil {
			refusal := d.refusal(ctx, err)
			if refusal.RetryAfter > 0 {
				w.Header().Set("Retry-After", strconv.Itoa(refusal.RetryAfter))
			}
			status, content = refusal.Status, views.Problem(v.page, refusal)
		}
		d.send(ctx, w, status, content)
	})
}

// part serves a piece of a page to a person's scripts, and refuses as the API does.
func (d *dashboard) part(draw drawing) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		ctx := inLanguage(r)
		var content templ.Component
		caller, err := d.identify(r)
		if err == nil {
			content, err = draw(ctx, visit{Request: r, caller: caller})
		}
		if err != nil {
			api.WriteError(w, d.refusal(ctx, err))
			return
		}
		d.send(ctx, w, http.StatusOK, content)
	})
}

func (d *dashboard) identify(r *http.Request) (auth.Caller, error) {
	caller, err := d.Auth.Identify(r)
	if err == nil && caller.Kind != auth.Person {
		return auth.Caller{}, wire.Forbidden(wire.CodePersonOnly, "the dashboard needs a passkey sign-in; tokens use the API")
	}
	if err == nil {
		err = d.Quotas.AdmitRequest(r.Context(), caller.UserID)
	}
	return caller, err
}

// admit finds out who is visiting, and reads what the shell shows them.
func (d *dashboard) admit(ctx context.Context, r *http.Request, who audience) (v visit, err error) {
	v = visit{Request: r, page: views.Page{
		Origin: d.Auth.Origin(), Path: r.URL.Path, Language: ChosenLanguage(r),
		Theme: chosen(r, themeCookie, "system", "light", "dark"), Window: chosen(r, windowCookie, "full", "compact"),
	}}
	switch v.caller, err = d.identify(r); {
	case err != nil && who == anyone:
		return v, nil
	case wire.CodeOf(err) == wire.CodeUnauthenticated && r.URL.RequestURI() == views.HomePath:
		return v, elsewhere(views.SignInPath)
	case wire.CodeOf(err) == wire.CodeUnauthenticated:
		return v, elsewhere(views.SignInPath + "?next=" + url.QueryEscape(r.URL.RequestURI()))
	case err != nil:
		return v, err
	}
	self, err := d.Auth.Account(ctx, v.caller, wire.None{})
	if err != nil {
		return v, err
	}
	v.page.Account = &self
	if v.page.Inbox, err = d.Inbox.Summary(ctx, v.caller, wire.None{}); err != nil {
		return v, err
	}
	v.page.Conversations, err = d.Chat.List(ctx, v.caller, wire.Page{Limit: listSize})
	if err == nil && who == administrator && !v.caller.Admin {
		err = wire.Forbidden(wire.CodeAdminOnly, "only an administrator can open this page")
	}
	return v, err
}

// openedByAddress reports a page opened at a loopback IP address, where browsers
// refuse passkeys. A proxy that names its upstream so is told apart by its headers or port.
func (d *dashboard) openedByAddress(r *http.Request) bool {
	opened := url.URL{Host: r.Host}
	address, err := netip.ParseAddr(opened.Hostname())
	if err != nil || !address.IsLoopback() || r.Header.Get("X-Forwarded-For") != "" {
		return false
	}
	origin, err := url.Parse(d.Auth.Origin())
	return err == nil && origin.Hostname() == "localhost" && origin.Port() == opened.Port()
}

// ChosenLanguage is the language that was chosen in this browser in place of its own, or "".
func ChosenLanguage(r *http.Request) string {
	return chosen(r, languageCookie, "", "en", "vi", "pt-BR")
}

func inLanguage(r *http.Request) context.Context {
	return locale.With(r.Context(), locale.Negotiate(r.Header.Get("Accept-Language")))
}

// chosen returns a cookie's value if that is one of the others, or else the default.
func chosen(r *http.Request, name, byDefault string, others ...string) string {
	if cookie, err := r.Cookie(name); err == nil && slices.Contains(others, cookie.Value) {
		return cookie.Value
	}
	return byDefault
}

func (d *dashboard) refusal(ctx context.Context, err error) *wire.Error {
	refusal, internal := api.Refusal(ctx, err)
	if internal {
		d.Log.ErrorContext(ctx, "the dashboard failed", "error", err)
	}
	return api.Translated(locale.From(ctx).Tag, refusal)
}

func (d *dashboard) send(ctx context.Context, w http.ResponseWriter, status int, content templ.Component) {
	var body bytes.Buffer
	if err := content.Render(ctx, &body); err != nil {
		api.WriteError(w, d.refusal(ctx, err))
		return
	}
	header := w.Header()
	header.Set("Content-Type", "text/html; charset=utf-8")
	header.Set("Content-Language", locale.From(ctx).Tag)
	header.Set("Content-Security-Policy", d.policy)
	header.Set("Permissions-Policy", "microphone=(self), camera=(), display-capture=(), geolocation=()")
	header.Set("Cross-Origin-Opener-Policy", "same-origin")
	header.Set("Cache-Control", "no-store")
	w.WriteHeader(status)
	_, _ = body.WriteTo(w) // The visitor has gone.
}
