package workspace

import (
	"context"
	"sync"

	"clark/db"
	"clark/server/core/workspace/internal/store"
	"clark/server/wire"
)

// Evict ends a suspended person's commands and terminals on every runner that answers,
// and then closes their machines' links, on whichever node. Their files stay.
func (s *Service) Evict(ctx context.Context, userID string) error {
	if _, err := s.KillAll(ctx, userID); err != nil {
		return err
	}
	machines, err := s.queries(userID).Machines(ctx)
	if err != nil {
		return err
	}
	var ending sync.WaitGroup
	for _, id := range append(db.Map(machines, func(row store.Machine) string { return row.RunnerID }), wire.SandboxRunnerID) {
		ending.Go(func() { s.killTerminals(ctx, userID, id) })
	}
	ending.Wait()

	unlinked, err := s.queries(userID).UnlinkMachines(ctx)
	for _, machine := range unlinked {
		ending.Go(func() { s.relay.recheck(ctx, machinePeer(machine)) })
	}
	ending.Wait()
	return err
}

func (s *Service) killTerminals(ctx context.Context, userID, runnerID string) {
	ctx, cancel := context.WithTimeout(ctx, killTime)
	defer cancel()
	client := s.client(userID, runnerID)
	terminals, _ := client.Terminals(ctx) // A runner that stays away ends them itself.
	for _, terminal := range terminals {
		_ = client.KillTerminal(ctx, terminal.TerminalID) // Another node may have been first.
	}
}
