package server

import (
	"clark/auth"
	"clark/server/core/pool"
	"clark/server/core/run"
	"clark/server/core/usage"
	"clark/server/core/workspace"
	"clark/server/feature/operator"
	"clark/server/feature/upkeep"
	"clark/server/platform/bus"
)

// Console is what an operator can manage from the server's machine.
type Console struct {
	Accounts *auth.Service
	Fleet    *workspace.Fleet
	Models   *pool.Pool
	Operator *operator.Service
	Quotas   *usage.Quotas
	Upkeep   *upkeep.Service
}

// newConsole builds the parts without starting any. Its bus reaches no node: they find
// its changes in Postgres.
func newConsole(config Config, s *stores, origin string) (Console, error) {
	messages := bus.New()
	accounts, err := auth.New(auth.Config{DB: s.db, Bus: messages, Vault: s.vault, Origin: origin})
	if err != nil {
		return Console{}, err
	}
	quotas := usage.NewQuotas(s.db, messages, config.Limits)
	models, err := pool.New(pool.Config{DB: s.db, Vault: s.vault, Quotas: quotas, Providers: providers, Operator: config.Model})
	if err != nil {
		return Console{}, err
	}
	runs, err := run.New(run.Config{DB: s.db, Bus: messages, Log: config.Log})
	if err != nil {
		return Console{}, err
	}
	workspaces := workspace.New(workspace.Config{DB: s.db, Vault: s.vault, Auth: accounts, Log: config.Log})
	s.closers = append(s.closers, func() error { workspaces.Close(); return nil })
	return Console{
		Accounts: accounts, Fleet: workspace.NewFleet(s.db, s.vault), Models: models, Quotas: quotas, Upkeep: upkeep.New(s.db, s.vault),
		Operator: operator.New(operator.Config{DB: s.db, Log: config.Log, Auth: accounts, Quotas: quotas, Runs: runs, Workspace: workspaces}),
	}, nil
}
