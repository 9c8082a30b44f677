package workspace

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"net/http"
	"strings"

	"clark/auth"
	"clark/db"
	"clark/server/wire"
)

// A hosted runner's credential is runner_SECRET. A machine's is machine_USER_SECRET,
// so that it is found among its owner's rows.
const (
	hostedPrefix  = "runner_"
	machinePrefix = "machine_"
	userPrefix    = "usr_"
)

var errBadCredential = wire.Refuse(http.StatusUnauthorized, wire.CodeUnauthenticated, "the runner's credential is wrong or was revoked")

func newSecret() string { return strings.ToLower(rand.Text()) }

func hash(text string) []byte {
	sum := sha256.Sum256([]byte(text))
	return sum[:]
}

func machineCredential(userID, secret string) string {
	return machinePrefix + strings.TrimPrefix(userID, userPrefix) + "_" + secret
}

// identify returns the runner that holds a credential.
func (s *Service) identify(ctx context.Context, credential string) (peer, error) {
	if secret, ok := strings.CutPrefix(credential, hostedPrefix); ok {
		row, err := s.queries("").HostedRunnerBySecret(ctx, hash(secret))
		return hostedPeer(row), orBadCredential(err)
	}
	rest, ok := strings.CutPrefix(credential, machinePrefix)
	owner, secret, _ := strings.Cut(rest, "_")
	if !ok || !db.ValidID(userPrefix+owner) {
		return peer{}, errBadCredential
	}
	row, err := s.queries(userPrefix+owner).MachineAndOwnerBySecret(ctx, hash(secret))
	if row.SuspendedAt != nil {
		return peer{}, auth.Suspended()
	}
	return machinePeer(row.Machine), orBadCredential(err)
}

func orBadCredential(err error) error {
	if db.NoRows(err) {
		return errBadCredential
	}
	return err
}
