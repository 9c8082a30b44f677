package workspace

import (
	"cmp"
	"context"
	"net/http"
	"path"
	"slices"
	"strings"
	"time"
	"unicode"

	"clark/auth"
	"clark/db"
	"clark/server/core/workspace/internal/store"
	"clark/server/wire"
)

const (
	pairingLife = 10 * time.Minute
	maxPairings = 10_000 // Waiting at once, on the whole server.
	maxMachines = 20
	maxRoots    = 16
	maxPath     = 4096
)

var errNoSuchCode = wire.Refuse(http.StatusBadRequest, wire.CodePairingInvalid, "that code is wrong, used or expired: run clark connect again for a new one")

// misleading reports a character that would make a name read as another.
func misleading(r rune) bool { return unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r) }

func checkRoots(roots []string) error {
	if len(roots) == 0 || len(roots) > maxRoots {
		return wire.Invalid("a machine offers from 1 to %d roots", maxRoots)
	}
	for _, root := range roots {
		if !path.IsAbs(root) || path.Clean(root) != root || len(root) > maxPath || strings.ContainsFunc(root, misleading) {
			return wire.Invalid("the root %q is not a plain absolute path", wire.Cut(root, 200))
		}
	}
	return nil
}

// BeginPairing gives a machine a code for a person to confirm. It grants nothing yet.
func (s *Service) BeginPairing(ctx context.Context, caller auth.Caller, in wire.BeginPairing) (wire.Pairing, error) {
	offer := in.Body
	if offer.Name = strings.TrimSpace(offer.Name); offer.Name == "" || strings.ContainsFunc(offer.Name+offer.Hostname+offer.OS, misleading) {
		return wire.Pairing{}, wire.Invalid("a machine's name is one line of text")
	}
	if err := checkRoots(offer.Roots); err != nil {
		return wire.Pairing{}, err
	}
	replaced, err := s.identify(ctx, offer.Replaces)
	if err != nil && wire.CodeOf(err) != wire.CodeUnauthenticated {
		return wire.Pairing{}, err
	}
	pairing := wire.Pairing{
		Code: auth.NewUserCode(), URL: s.auth.Origin() + wire.MachinesPath,
		Secret: newSecret(), ExpiresAt: time.Now().Add(pairingLife).UTC(),
	}
	stored, err := s.queries("").BeginPairing(ctx, store.BeginPairingParams{
		SecretHash: hash(pairing.Secret), CodeHash: auth.UserCodeHash(pairing.Code), Name: offer.Name, Hostname: offer.Hostname, Os: offer.OS, Roots: offer.Roots,
		Address: caller.Address.String(), Replaces: replaced.id, ExpiresAt: pairing.ExpiresAt, Most: maxPairings,
	})
	if err == nil && stored == 0 {
		err = wire.Refuse(http.StatusTooManyRequests, wire.CodeLimitReached, "%d machines are waiting to be confirmed: try again later", maxPairings).After(time.Minute)
	}
	return pairing, err
}

// PreviewPairing shows which machine and folders a code stands for.
func (s *Service) PreviewPairing(ctx context.Context, _ auth.Caller, in wire.PairingCode) (wire.PairingPreview, error) {
	row, err := s.queries("").PairingByCode(ctx, auth.UserCodeHash(in.Body.Code))
	if db.NoRows(err) {
		err = errNoSuchCode
	}
	terms := wire.MachineTerms{Name: row.Name, Hostname: row.Hostname, OS: row.Os, Roots: row.Roots}
	return wire.PairingPreview{MachineTerms: terms, Address: row.Address, ExpiresAt: row.ExpiresAt}, err
}

// ConfirmPairing makes the machine behind a code the caller's.
func (s *Service) ConfirmPairing(ctx context.Context, caller auth.Caller, in wire.PairingCode) (wire.Runner, error) {
	var machine store.Machine
	err := s.change(ctx, caller.UserID, func(q *store.Queries) error {
		pairing, err := q.ConfirmPairing(ctx, auth.UserCodeHash(in.Body.Code))
		if db.NoRows(err) {
			return errNoSuchCode
		} else if err != nil {
			return err
		}
		machines, err := q.Machines(ctx)
		if err != nil {
			return err
		}
		id, count := pairing.Replaces, len(machines)
		if !slices.ContainsFunc(machines, func(own store.Machine) bool { return own.RunnerID == id }) {
			id, count = db.NewID("machine"), count+1
		}
		machine, err = q.PutMachine(ctx, store.PutMachineParams{
			RunnerID: id, Name: pairing.Name, Hostname: pairing.Hostname, Os: pairing.Os, SecretHash: pairing.SecretHash, ConfirmedRoots: pairing.Roots,
		})
		return cmp.Or(err, atMost(maxMachines, count, "machines"))
	})
	if err != nil {
		return wire.Runner{}, err
	}
	s.relay.recheck(ctx, machinePeer(machine))
	return machineOf(machine), nil
}

// CollectPairing tells a machine whether it was confirmed. Its credential is made of
// the secret that it already holds, so the server never stores one.
func (s *Service) CollectPairing(ctx context.Context, _ auth.Caller, in wire.CollectPairing) (wire.Paired, error) {
	pairing, err := s.queries("").PairingBySecret(ctx, hash(in.Body.Secret))
	var machine store.Machine
	if err == nil && pairing.ConfirmedBy != "" {
		machine, err = s.queries(pairing.ConfirmedBy).MachineBySecret(ctx, pairing.SecretHash)
	}
	if db.NoRows(err) {
		err = wire.Refuse(http.StatusBadRequest, wire.CodePairingInvalid, "the code was not confirmed within %v: run clark connect again for a new one", pairingLife)
	}
	if err != nil || pairing.ConfirmedBy == "" {
		return wire.Paired{}, err
	}
	account, err := s.auth.Account(ctx, auth.Caller{UserID: machine.UserID}, wire.None{})
	return wire.Paired{Confirmed: true, RunnerID: machine.RunnerID, Account: account.Name, Credential: machineCredential(machine.UserID, in.Body.Secret)}, err
}
