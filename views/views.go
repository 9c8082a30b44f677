// Package views draws the dashboard from wire types, in the language of the context.
//
// The server draws everything, and the modules in static add behaviour. A form or a
// button calls the API through attributes alone: static/actions.js describes them.
package views

import (
	"context"
	"encoding/json"
	"slices"
	"strings"

	"github.com/a-h/templ"

	"clark/server/platform/locale"
	"clark/server/wire"
)

// The addresses that pages and redirects share.
const (
	HomePath      = "/app"
	SignInPath    = "/app/sign-in"
	SignUpPath    = "/app/sign-up"
	ChatPath      = wire.ChatPath // A conversation's id follows.
	SettingsPath  = "/app/settings/"
	ManualPath    = "/app/manual"
	ReferencePath = "/app/api"

	modelsPath        = SettingsPath + "models"
	notificationsPath = SettingsPath + "notifications"
)

// Page is what every page knows of its request.
type Page struct {
	Origin string // The server's public URL.
	Path   string
	Theme  string // light, dark or system.
	Window string // compact or full.
	// Language is empty unless one was chosen in place of the browser's.
	Language string

	// Account is nil for a visitor who is not signed in.
	Account       *wire.Account
	Conversations wire.Conversations
	Inbox         wire.InboxSummary
}

// link is an entry of the sidebar or a tab of the settings.
type link struct {
	path, label, icon string
	adminOnly         bool
	holds             []string // Keys of what is on the screen, by which the palette also finds it.
}

var sidebarLinks = []link{
	{path: RunsPath, label: "runs.title", icon: "pulse"},
	{path: WorkflowsPath, label: "agents.workflows", icon: "flow"},
	{path: wire.RoutinesPath, label: "routines.title", icon: "repeat"},
	{path: wire.SchedulesPath, label: "schedules.title", icon: "clock"},
	{path: wire.MemoryPath, label: "memory.title", icon: "bookmark"},
	{path: wire.TrackerPath, label: "tracker.title", icon: "board"},
	{path: ArtifactsPath, label: "artifacts.title", icon: "clip"},
	{path: FilesPath, label: "files.title", icon: "folder"},
	{path: wire.DecisionsPath, label: "decisions.title", icon: "branch"},
	{path: AuditPath, label: "audit.title", icon: "shield"},
	{path: SettingsPath, label: "shell.settings", icon: "settings"},
	{path: AdminPath, label: "admin.title", icon: "people", adminOnly: true},
	{path: ManualPath, label: "shell.manual", icon: "book"},
}

var settingsTabs = []link{
	{path: modelsPath, label: "models.title", holds: []string{"models.key", "find.models"}},
	{path: SettingsPath + "context", label: "context.title", holds: []string{"context.personal"}},
	{path: SettingsPath + "usage", label: "usage.title"},
	{path: SettingsPath + "control", label: "control.title", holds: []string{"control.mode"}},
	{path: wire.MachinesPath, label: "machines.title", holds: []string{"machines.projects"}},
	{path: wire.ExtensionsPath, label: "extensions.title", holds: []string{"extensions.connectors", "find.extensions"}},
	{path: AdaptersPath, label: "agents.adapters"},
	{path: notificationsPath, label: "notify.title"},
	{path: SettingsPath + "security", label: "security.title", holds: []string{"security.name", "security.passkeys", "security.codes", "security.signIns"}},
	{path: ConnectPath, label: "connect.title", holds: []string{"find.connect"}},
	{path: AppsPath, label: "apps.title"},
	{path: SettingsPath + "tokens", label: "tokens.title"},
	{path: wire.DataPath, label: "portable.title", holds: []string{"portable.export", "portable.import", "portable.delete"}},
	{path: WidgetsPath, label: "library.title"},
	{path: SettingsPath + "appearance", label: "appearance.title", holds: []string{"appearance.theme", "appearance.language", "appearance.dark"}},
}

func (p Page) shows(l link) bool { return !l.adminOnly || p.Account.Admin }

// places lists the screens that the palette leads to, beside those of its commands.
func (p Page) places() []link {
	places := slices.Concat(sidebarLinks, settingsTabs)
	for _, tab := range adminTabs {
		tab.icon, tab.adminOnly = "people", true
		places = append(places, tab)
	}
	return slices.DeleteFunc(places, func(l link) bool { return !p.shows(l) || l.path == SettingsPath || l.path == AdminPath })
}

// current marks the link to the page itself, or to its section.
func (p Page) current(path string) templ.Attributes {
	if strings.HasPrefix(p.Path+"/", strings.TrimSuffix(path, "/")+"/") {
		return templ.Attributes{"aria-current": "page"}
	}
	return nil
}

// choice is an option of a form, with the keys of its label and explanation.
type choice struct{ value, label, hint string }

// verbatim marks a field that a browser must neither correct nor remember.
var verbatim = templ.Attributes{"autocomplete": "off", "autocapitalize": "off", "autocorrect": "off", "spellcheck": "false"}

var signsOut = templ.Attributes{"data-api": "POST /auth/sign-out", "data-go": SignInPath, "data-sign-out": true}

func t(ctx context.Context, key string, pairs ...any) string {
	return locale.From(ctx).Text(key, pairs...)
}

// wording is for keys made from data, which a later release may add to.
func wording(ctx context.Context, key, fallback string) string {
	if language := locale.From(ctx); language.Has(key) {
		return language.Text(key)
	}
	return fallback
}

func scriptMessages(ctx context.Context) (string, error) {
	encoded, err := json.Marshal(locale.From(ctx).Scripts())
	return string(encoded), err
}

// icons are strokes on a grid of 24.
var icons = map[string]string{
	"board":      "M4 4h4v16H4zM10 4h4v10h-4zM16 4h4v13h-4z",
	"book":       "M12 6c-2-1.5-5-2-8-2v14c3 0 6 .5 8 2 2-1.5 5-2 8-2V4c-3 0-6 .5-8 2v14",
	"bookmark":   "M6 4h12v17l-6-4.5L6 21z",
	"branch":     "M9 5.5a2 2 0 1 1-4 0 2 2 0 0 1 4 0M9 18.5a2 2 0 1 1-4 0 2 2 0 0 1 4 0M19 7.5a2 2 0 1 1-4 0 2 2 0 0 1 4 0M7 7.5v9M17 9.5c0 4-6 3-10 5.5",
	"check":      "m5 12.5 4.5 4.5L19 7",
	"chevron":    "m9 6 6 6-6 6",
	"clip":       "m19.5 11.5-7.3 7.3a4.6 4.6 0 0 1-6.5-6.5l7.8-7.8a3.1 3.1 0 0 1 4.4 4.4l-7.7 7.7a1.55 1.55 0 0 1-2.2-2.2l7-7",
	"clock":      "M20.5 12a8.5 8.5 0 1 1-17 0 8.5 8.5 0 0 1 17 0M12 7v5l3.5 2",
	"close":      "M6 6l12 12M18 6 6 18",
	"copy":       "M9 9h11v11H9zM15 5V4H4v11h1",
	"device":     "M7 3h10v18H7zM11 18h2",
	"down":       "M12 5v14m-6-6 6 6 6-6",
	"download":   "M12 4v11m-4.5-4.5L12 15l4.5-4.5M5 19.5h14",
	"edit":       "m4 20 1-4.5L16.5 4 20 7.5 8.5 19zM14 6.5l3.5 3.5",
	"eye":        "M2.5 12C4.5 8 8 5.5 12 5.5S19.5 8 21.5 12c-2 4-5.5 6.5-9.5 6.5S4.5 16 2.5 12M15 12a3 3 0 1 1-6 0 3 3 0 0 1 6 0",
	"expand":     "M14 4h6v6M20 4l-6 6M10 20H4v-6M4 20l6-6",
	"file":       "M6 3h8l4 4v14H6zM14 3v4h4",
	"flow":       "M9 3h6v5H9zM3 16h6v5H3zM15 16h6v5h-6zM12 8v4M6 16v-4h12v4",
	"folder":     "M3 5h6l2 2.5h10V19H3z",
	"inbox":      "M4 13l2.5-8h11l2.5 8v6H4zh5l1 2.5h4l1-2.5h5",
	"key":        "M11 12a4 4 0 1 1-8 0 4 4 0 0 1 8 0h10v4m-4-4v3",
	"keyboard":   "M3 6h18v12H3zM7 10h.1M12 10h.1M17 10h.1M8 14.5h8",
	"leave":      "M10 4H5v16h5M10 12h10m-4-4 4 4-4 4",
	"lock":       "M5 11h14v9H5zM8 11V8a4 4 0 0 1 8 0v3",
	"menu":       "M4 7h16M4 12h16M4 17h10",
	"microphone": "M9 6a3 3 0 0 1 6 0v5a3 3 0 0 1-6 0zM5.5 11a6.5 6.5 0 0 0 13 0M12 17.5V21",
	"moon":       "M20 14.5A8.5 8.5 0 0 1 9.5 4 8.5 8.5 0 1 0 20 14.5",
	"people":     "M12.5 8a3.5 3.5 0 1 1-7 0 3.5 3.5 0 0 1 7 0M3 20a6 6 0 0 1 12 0M16 4.8a3.5 3.5 0 0 1 0 6.4M18 14.8a6 6 0 0 1 3 5.2",
	"plus":       "M12 5v14M5 12h14",
	"pulse":      "M3 12h4l3-7 4 14 3-7h4",
	"repeat":     "M4 11V7h15m-3-3 3 3-3 3m4 3v4H5m3 3-3-3 3-3",
	"retry":      "M19.5 13A7.6 7.6 0 1 1 18 7.5L20 10m0-5v5h-5",
	"search":     "M17 10.5a6.5 6.5 0 1 1-13 0 6.5 6.5 0 0 1 13 0M15.2 15.2 20 20",
	"send":       "M12 19V5m-6 6 6-6 6 6",
	"settings":   "M4 7h9m4 0h3M4 17h3m4 0h9M13 5h4v4h-4zM7 15h4v4H7z",
	"shield":     "M12 3 5 6v6c0 4.5 3 7.5 7 9 4-1.5 7-4.5 7-9V6zM9 12l2 2 4-4",
	"shrink":     "M20 10h-6V4M14 10l6-6M4 14h6v6M10 14l-6 6",
	"sound":      "M4 9.5h3.5L12 5.5v13l-4.5-4H4zM15.5 9a4 4 0 0 1 0 6M18 6a8 8 0 0 1 0 12",
	"speech":     "M4 5h16v11h-9l-5 4v-4H4z",
	"stop":       "M7 7h10v10H7z",
	"trash":      "M4 7h16M9 7V4h6v3M6 7l1 13h10l1-13",
}
