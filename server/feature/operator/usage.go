package operator

import (
	"context"

	"clark/auth"
	"clark/server/core/chat"
	"clark/server/core/run"
	"clark/server/core/usage"
	"clark/server/wire"
)

// OwnUsage reports the caller's model calls.
func (s *Service) OwnUsage(ctx context.Context, caller auth.Caller, in wire.ReadUsage) (wire.UsageReport, error) {
	return usage.Report(ctx, s.config.DB, caller.UserID, in)
}

// Usage reports the model calls of everyone, or of one person.
func (s *Service) Usage(ctx context.Context, caller auth.Caller, in wire.ReadAllUsage) (wire.UsageReport, error) {
	if in.UserID == "" {
		return usage.ReportAcrossTenants(ctx, s.config.DB, in.ReadUsage)
	}
	if _, err := s.config.Auth.User(ctx, caller, wire.UserRef{UserID: in.UserID}); err != nil {
		return wire.UsageReport{}, err
	}
	return usage.Report(ctx, s.config.DB, in.UserID, in.ReadUsage)
}

// OwnAllowance returns the caller's quotas, and how much of each is taken.
func (s *Service) OwnAllowance(ctx context.Context, caller auth.Caller, _ wire.None) (wire.Allowance, error) {
	allowance, err := s.config.Quotas.Allowance(ctx, caller.UserID)
	q := s.config.DB.As(caller.UserID)
	if err == nil {
		allowance.StorageBytes, err = chat.StoredBytes(ctx, q)
	}
	if err == nil {
		allowance.WorkingRuns, err = run.Working(ctx, q)
	}
	return allowance, err
}

// Allowance returns those of any person.
func (s *Service) Allowance(ctx context.Context, caller auth.Caller, in wire.UserRef) (wire.Allowance, error) {
	if _, err := s.config.Auth.User(ctx, caller, in); err != nil {
		return wire.Allowance{}, err
	}
	return s.OwnAllowance(ctx, auth.Caller{UserID: in.UserID}, wire.None{})
}

// SetQuotas replaces the quotas that a person has in place of the defaults.
func (s *Service) SetQuotas(ctx context.Context, caller auth.Caller, in wire.SetQuotas) (wire.Allowance, error) {
	if _, err := s.config.Auth.User(ctx, caller, in.UserRef); err != nil {
		return wire.Allowance{}, err
	}
	if err := s.config.Quotas.SetPersonal(ctx, in.UserID, in.Body); err != nil {
		return wire.Allowance{}, err
	}
	return s.OwnAllowance(ctx, auth.Caller{UserID: in.UserID}, wire.None{})
}
