package workspace

import (
	"context"
	"regexp"

	"clark/db"
	"clark/server/core/workspace/internal/store"
	"clark/server/platform/vault"
	"clark/server/wire"
)

var runnerName = regexp.MustCompile(`^[A-Za-z0-9][\w.-]{0,62}$`)

// Fleet is the operator's view of the hosted runners. It works beside a running server.
type Fleet struct {
	queries *store.Queries
	relay   relay
}

// NewFleet returns the hosted runners of a database.
func NewFleet(database *db.DB, keys *vault.Vault) *Fleet {
	return &Fleet{store.New(database.Shared()), newRelay(keys)}
}

// List returns every hosted runner, oldest first.
func (f *Fleet) List(ctx context.Context) ([]wire.HostedRunner, error) {
	rows, err := f.queries.HostedRunners(ctx)
	return db.Map(rows, hostedOf), err
}

// Add issues a runner's credential. A known name keeps its workspaces, and its earlier credential ends.
func (f *Fleet) Add(ctx context.Context, name string) (wire.HostedRunner, error) {
	if !runnerName.MatchString(name) {
		return wire.HostedRunner{}, wire.Invalid("a runner's name is up to 63 letters, digits, dots, dashes and underscores")
	}
	secret := newSecret()
	row, err := f.queries.AddHostedRunner(ctx, store.AddHostedRunnerParams{RunnerID: db.NewID("runner"), Name: name, SecretHash: hash(secret)})
	if db.NoRows(err) {
		err = wire.Conflict(wire.CodeNameTaken, "%s is a server's built-in runner", name)
	}
	if err != nil {
		return wire.HostedRunner{}, err
	}
	f.relay.recheck(ctx, hostedPeer(row))
	added := hostedOf(row)
	added.Credential = hostedPrefix + secret
	return added, nil
}

// Revoke ends a runner's credential and link. Its workspaces wait for Add or Remove.
func (f *Fleet) Revoke(ctx context.Context, name string) (wire.HostedRunner, error) {
	row, err := f.queries.RevokeHostedRunner(ctx, name)
	if err != nil {
		return wire.HostedRunner{}, db.OrNotFound(err, "runner with a credential")
	}
	f.relay.recheck(ctx, hostedPeer(row))
	return hostedOf(row), nil
}

// Remove forgets a runner. The people on it get a new, empty workspace on another.
func (f *Fleet) Remove(ctx context.Context, name string) (wire.Removed, error) {
	row, err := f.queries.RemoveHostedRunner(ctx, name)
	if err != nil {
		return wire.Removed{}, db.OrNotFound(err, "runner")
	}
	f.relay.recheck(ctx, hostedPeer(row))
	return wire.Removed{Removed: true}, nil
}

func hostedOf(row store.HostedRunner) wire.HostedRunner {
	hosted := wire.HostedRunner{RunnerID: row.RunnerID, Name: row.Name, BuiltIn: row.BuiltIn, State: "offline", Unavailable: row.Unavailable}
	if revoked(row) {
		hosted.State = "revoked"
	} else if hostedPeer(row).online() {
		hosted.State = "online"
	}
	return hosted
}
