package tracker

import (
	"cmp"
	"context"
	"errors"
	"time"

	"clark/auth"
	"clark/db"
	"clark/server/core/gate"
	"clark/server/core/policy"
	"clark/server/feature/tracker/internal/store"
	"clark/server/feature/tracker/protocol"
	"clark/server/wire"
)

var (
	reading       = policy.Part{Category: wire.CategoryRead, Ungrantable: true}
	directActions = []string{wire.TrackerCreate, wire.TrackerAssign, wire.TrackerComment, wire.TrackerBlock, wire.TrackerReview, wire.TrackerComplete, wire.TrackerReopen}
)

// Settings returns the caller's, or nil. It asks the provider nothing.
func (s *Service) Settings(ctx context.Context, caller auth.Caller) (*wire.TrackerSettings, error) {
	a, err := s.direct(ctx, caller)
	return a.Settings, err
}

// Health asks the provider for its capabilities. Its fault is part of the reply.
func (s *Service) Health(ctx context.Context, caller auth.Caller, _ wire.None) (wire.TrackerHealth, error) {
	unknown, err := s.unknownWrites(ctx, caller.UserID)
	if err != nil {
		return wire.TrackerHealth{}, err
	}
	a, err := s.open(ctx, caller, s.probe)
	health := wire.TrackerHealth{Settings: a.Settings, Changes: []string{}, Unknown: unknown}
	if refusal, ok := errors.AsType[*wire.Error](err); ok {
		health.Fault = &wire.TrackerFault{Code: refusal.Code, Message: refusal.Message}
		return health, nil
	}
	health.Capabilities = a.Capabilities
	for _, action := range directActions {
		if caller.Can(wire.ScopeAct) && a.Permits(action) == nil {
			health.Changes = append(health.Changes, action)
		}
	}
	return health, err
}

// open readies a read outside a run. Setting the tracker up allowed it, but no grant outranks a deny.
func (s *Service) open(ctx context.Context, caller auth.Caller, reach func(context.Context, Access) (Access, error)) (Access, error) {
	a, err := s.direct(ctx, caller)
	if err := cmp.Or(err, a.usable()); err != nil {
		return a, err
	}
	denials, err := gate.ReadDenials(ctx, s.config.DB.As(caller.UserID))
	if err := cmp.Or(err, denials.Check("", reading)); err != nil {
		return a, err
	}
	return reach(ctx, a)
}

func paged(paging wire.TrackerPaging) protocol.Arguments {
	paging.Limit = cmp.Or(paging.Limit, protocol.DefaultPage)
	return protocol.Arguments{TrackerPaging: paging}
}

// Containers returns a page of the provider's projects or boards.
func (s *Service) Containers(ctx context.Context, caller auth.Caller, in wire.TrackerPaging) (wire.TrackerContainers, error) {
	a, err := s.open(ctx, caller, s.known)
	if err != nil {
		return wire.TrackerContainers{}, err
	}
	return call[wire.TrackerContainers](ctx, s, a, protocol.ListContainers, paged(in))
}

// Actors returns a page of those who can be assigned.
func (s *Service) Actors(ctx context.Context, caller auth.Caller, in wire.SearchTrackerActors) (wire.TrackerActors, error) {
	a, err := s.open(ctx, caller, s.known)
	if err == nil && !a.Capabilities.Read.Actors {
		err = refuse(wire.CodeTrackerUnsupported, "the provider does not list who can be assigned")
	}
	if err != nil {
		return wire.TrackerActors{}, err
	}
	arguments := paged(in.TrackerPaging)
	arguments.ContainerID = in.ContainerID
	return call[wire.TrackerActors](ctx, s, a, protocol.SearchActors, arguments)
}

// Search returns a page of tasks.
func (s *Service) Search(ctx context.Context, caller auth.Caller, in wire.SearchTracker) (wire.TrackerTasks, error) {
	a, err := s.open(ctx, caller, s.known)
	if err != nil {
		return wire.TrackerTasks{}, err
	}
	return s.search(ctx, a, in)
}

func (s *Service) search(ctx context.Context, a Access, in wire.SearchTracker) (wire.TrackerTasks, error) {
	if _, err := time.Parse(time.RFC3339, in.UpdatedAfter); err != nil && in.UpdatedAfter != "" {
		return wire.TrackerTasks{}, wire.Invalid("updated_after must be a time like 2026-01-31T09:00:00Z")
	}
	arguments := paged(in.TrackerPaging)
	arguments.ContainerID, arguments.Labels, arguments.AssigneeID = in.ContainerID, in.Labels, protocol.Assignee(in.AssigneeID)
	arguments.Stages, arguments.Claim, arguments.UpdatedAfter = in.Stages, in.Claim, in.UpdatedAfter
	return call[wire.TrackerTasks](ctx, s, a, protocol.Search, arguments)
}

// Get returns a task as its provider has it now.
func (s *Service) Get(ctx context.Context, caller auth.Caller, in wire.ReadTrackerTask) (detail wire.TrackerDetail, _ error) {
	a, err := s.open(ctx, caller, s.known)
	if err != nil {
		return detail, err
	}
	if detail.Task, err = s.get(ctx, a, in.ID); err != nil {
		return detail, err
	}
	rows, err := s.queries(caller.UserID).Bindings(ctx, store.BindingsParams{ProviderKey: a.providerKey(), TaskRef: in.ID})
	detail.Bindings = db.Map(rows, bindingOf)
	return detail, err
}
