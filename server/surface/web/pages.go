package web

import (
	"context"
	"net/url"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/a-h/templ"

	"clark/auth"
	"clark/db"
	"clark/server/core/manual"
	"clark/server/wire"
	"clark/views"
)

const (
	listSize     = 40 // Conversations in a page of the sidebar.
	timelineSize = 30 // Messages in a page of a chat.
)

// wholeList holds as many tokens, apps or sign-ins as an account can have.
var wholeList = wire.Page{Limit: 200}

func noPage(context.Context, visit) (templ.Component, error) { return nil, wire.NotFound("page") }

func (d *dashboard) signIn(ctx context.Context, v visit) (templ.Component, error) {
	next := localPath(v.FormValue("next"))
	if v.page.Account != nil {
		return nil, elsewhere(next)
	}
	return views.SignIn(v.page, next, d.Auth.CheckInvitation(ctx, "") == nil), nil
}

// localPath returns next if no browser could take it for another site, else the chat.
func localPath(next string) string {
	parsed, err := url.Parse(next)
	if err != nil || !strings.HasPrefix(next, "/") || strings.HasPrefix(next, "//") ||
		strings.Contains(parsed.Path, `\`) || path.Clean(parsed.Path) != parsed.Path {
		return views.HomePath
	}
	return next
}

func (d *dashboard) enrol(ctx context.Context, v visit) (templ.Component, error) {
	owner, err := d.Auth.LinkOwner(ctx, v.PathValue("secret"))
	return views.Enrol(v.page, views.Enrolment{Link: v.PathValue("secret"), Owner: owner.Name}), err
}

func (d *dashboard) join(ctx context.Context, v visit) (templ.Component, error) {
	return views.Enrol(v.page, views.Enrolment{Invitation: v.PathValue("secret")}), d.Auth.CheckInvitation(ctx, v.PathValue("secret"))
}

func (d *dashboard) chat(ctx context.Context, v visit) (_ templ.Component, err error) {
	var timeline wire.Timeline
	var steps views.FirstSteps
	if id := v.PathValue("id"); id != "" {
		timeline, err = d.readTimeline(ctx, v.caller, id, 0)
	} else {
		steps, err = d.firstSteps(ctx, v.caller)
	}
	if err != nil {
		return nil, err
	}
	if excerpt, err := d.excerpt(ctx, v, timeline); excerpt != nil {
		return excerpt, err
	}
	profiles, err := d.Pool.AnsweringProfiles(ctx, v.caller)
	return views.Chat(v.page, timeline, profiles.Profiles, steps), err
}

func (d *dashboard) olderMessages(ctx context.Context, v visit) (templ.Component, error) {
	before, err := strconv.ParseInt(v.FormValue("before"), 10, 64)
	if err != nil || before < 1 {
		return nil, wire.Invalid("before must be a message's sequence")
	}
	timeline, err := d.readTimeline(ctx, v.caller, v.PathValue("id"), before)
	return views.OlderMessages(timeline), err
}

// readTimeline returns the page before a sequence, or for zero, the newest.
func (d *dashboard) readTimeline(ctx context.Context, caller auth.Caller, conversationID string, before int64) (wire.Timeline, error) {
	if !db.ValidID(conversationID) {
		return wire.Timeline{}, wire.NotFound("conversation")
	}
	in := wire.ReadTimeline{ConversationRef: wire.ConversationRef{ConversationID: conversationID}, Before: before, Limit: timelineSize}
	if before == 0 {
		in.Window = wire.WindowLatest
	}
	return d.Timeline.Read(ctx, caller, in)
}

func (d *dashboard) conversations(ctx context.Context, v visit) (templ.Component, error) {
	list, err := d.Chat.List(ctx, v.caller, wire.Page{Cursor: v.FormValue("cursor"), Limit: listSize})
	return views.Conversations(list), err
}

func (d *dashboard) models(ctx context.Context, v visit) (templ.Component, error) {
	list, err := d.Pool.Profiles(ctx, v.caller, wire.None{})
	id := v.FormValue("edit")
	if err != nil || id == "" {
		return views.Models(v.page, list.Profiles, wire.ModelProfile{}), err
	}
	i := slices.IndexFunc(list.Profiles, func(profile wire.ModelProfile) bool { return profile.ProfileID == id && !profile.Shared })
	if i < 0 {
		return nil, wire.NotFound("model profile")
	}
	return views.Models(v.page, list.Profiles, list.Profiles[i]), nil
}

func (d *dashboard) security(ctx context.Context, v visit) (templ.Component, error) {
	passkeys, err := d.Auth.Passkeys(ctx, v.caller, wire.None{})
	if err != nil {
		return nil, err
	}
	signIns, err := d.Auth.SignIns(ctx, v.caller, wholeList)
	return views.Security(v.page, passkeys.Passkeys, signIns.SignIns), err
}

func (d *dashboard) tokens(ctx context.Context, v visit) (templ.Component, error) {
	list, err := d.Auth.Tokens(ctx, v.caller, wholeList)
	return views.Tokens(v.page, list.Tokens), err
}

func appearance(_ context.Context, v visit) (templ.Component, error) {
	return views.Appearance(v.page), nil
}

func (d *dashboard) server(ctx context.Context, v visit) (templ.Component, error) {
	signUp, err := d.Auth.SignUp(ctx, v.caller, wire.None{})
	if err != nil {
		return nil, err
	}
	local, err := d.Pool.LocalOrigins(ctx, v.caller, wire.None{})
	if err != nil {
		return nil, err
	}
	keep, err := d.Upkeep.Retention(ctx, v.caller, wire.None{})
	return views.Server(v.page, signUp.Mode, local.Origins, keep), err
}

func (d *dashboard) manual(_ context.Context, v visit) (templ.Component, error) {
	pages := db.Map(d.Manual.Pages(), func(page manual.Page) views.ManualPage { return views.ManualPage(page) })
	name := v.PathValue("page")
	if name == "" {
		slices.SortFunc(pages, func(a, b views.ManualPage) int { return strings.Compare(indexedAs(a), indexedAs(b)) })
		return views.Manual(v.page, pages, views.ManualPage{}), nil
	}
	i := slices.IndexFunc(pages, func(page views.ManualPage) bool { return page.Name == name })
	if i < 0 {
		return nil, wire.NotFound("page")
	}
	// As paths, links within the manual stay in their tab.
	pages[i].Markdown = strings.ReplaceAll(pages[i].Markdown, "]("+v.page.Origin+"/", "](/")
	return views.Manual(v.page, pages, pages[i]), nil
}

func indexedAs(page views.ManualPage) string {
	return strings.ToLower(strings.TrimPrefix(page.Title, "The "))
}

func (d *dashboard) apiReference(_ context.Context, v visit) (templ.Component, error) {
	return views.APIReference(v.page, d.reference()), nil
}
