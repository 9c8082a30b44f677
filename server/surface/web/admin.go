package web

import (
	"context"

	"github.com/a-h/templ"

	"clark/server/wire"
	"clark/views"
)

func (d *dashboard) people(ctx context.Context, v visit) (templ.Component, error) {
	in := wire.ListUsers{Page: v.listPage(), Query: v.FormValue("q")}
	list, err := d.Auth.Users(ctx, v.caller, in)
	return views.People(v.page, in, list), err
}

func (d *dashboard) onePerson(ctx context.Context, v visit) (templ.Component, error) {
	ref := wire.UserRef{UserID: v.PathValue("id")}
	user, err := d.Auth.User(ctx, v.caller, ref)
	if err != nil {
		return nil, err
	}
	has, err := d.Operator.Allowance(ctx, v.caller, ref)
	if err != nil {
		return nil, err
	}
	usage, err := d.usageOf(ctx, v, user.UserID)
	return views.Person(v.page, user, has, usage), err
}

func (d *dashboard) invitations(ctx context.Context, v visit) (templ.Component, error) {
	list, err := d.Auth.Invitations(ctx, v.caller, v.listPage())
	return views.Invitations(v.page, v.listPage().Cursor, list), err
}

func (d *dashboard) sharedModels(ctx context.Context, v visit) (templ.Component, error) {
	list, err := d.Pool.SharedModels(ctx, v.caller, wire.None{})
	return views.SharedModels(v.page, list.Models), err
}

func (d *dashboard) sharedModel(ctx context.Context, v visit) (templ.Component, error) {
	shared, err := d.Pool.SharedModel(ctx, v.caller, wire.ProfileRef{ProfileID: v.PathValue("id")})
	return views.EditSharedModel(v.page, shared), err
}

func (d *dashboard) defaultQuotas(ctx context.Context, v visit) (templ.Component, error) {
	setting, err := d.Quotas.Defaults(ctx, v.caller, wire.None{})
	return views.DefaultQuotas(v.page, setting), err
}

func (d *dashboard) allUsage(ctx context.Context, v visit) (templ.Component, error) {
	usage, err := d.usageOf(ctx, v, "")
	return views.AllUsage(v.page, usage), err
}

func (d *dashboard) ownUsage(ctx context.Context, v visit) (templ.Component, error) {
	has, err := d.Operator.OwnAllowance(ctx, v.caller, wire.None{})
	if err != nil {
		return nil, err
	}
	usage, err := d.usageOf(ctx, v, v.caller.UserID)
	return views.OwnUsage(v.page, has, usage), err
}

// usageOf reads the period that a visit chose, for one person or with no id, for everyone.
func (d *dashboard) usageOf(ctx context.Context, v visit, userID string) (views.Usage, error) {
	usage := views.Usage{Period: v.FormValue("period"), Payer: v.FormValue("payer")}
	in, err := usage.Selection()
	if err == nil {
		usage.UsageReport, err = d.Operator.Usage(ctx, v.caller, wire.ReadAllUsage{ReadUsage: in, UserID: userID})
	}
	return usage, err
}
