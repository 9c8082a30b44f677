// Package doctor says what is wrong with a set-up, and how to fix it.
package doctor

import (
	"context"
	"fmt"
	"go/version"
	"strings"
	"time"

	"clark/db"
	"clark/server/platform/vault"
)

const (
	minPostgres = 15
	// minGo is the first release without known faults in the parts of the standard library that Clark calls.
	minGo = "go1.26.10"
	// spareConnections are those that a node holds beside its pool.
	spareConnections = 4
	// maxSkew is well under the minute for which nodes honour each other's tickets.
	maxSkew = 5 * time.Second
)

// Status is how a check went.
type Status string

// A warning leaves the server usable, and a failure does not.
const (
	Passed Status = "ok"
	Warned Status = "warn"
	Failed Status = "fail"
)

// Finding is the result of one check.
type Finding struct {
	Check  string `json:"check"`
	Status Status `json:"status"`
	Detail string `json:"detail"`
	Fix    string `json:"fix,omitempty"`
}

// Report is the findings of an examination, in order.
type Report []Finding

// Pass records a check that found nothing wrong.
func (r *Report) Pass(check, detail string) { *r = append(*r, Finding{check, Passed, detail, ""}) }

// Warn records something that works, but less well than it should.
func (r *Report) Warn(check, detail, fix string) {
	*r = append(*r, Finding{check, Warned, detail, fix})
}

// Fail records something that does not work.
func (r *Report) Fail(check, detail, fix string) {
	*r = append(*r, Finding{check, Failed, detail, fix})
}

// Failures counts the checks that failed.
func (r *Report) Failures() (count int) {
	for _, finding := range *r {
		if finding.Status == Failed {
			count++
		}
	}
	return count
}

// JudgeBuild records whether the Go that built the binary, as runtime.Version names it, is fit for a public server.
func (r *Report) JudgeBuild(built string) {
	release, _, _ := strings.Cut(built, " ") // Experiments may follow.
	if version.IsValid(release) && version.Compare(release, minGo) < 0 {
		r.Warn("build", release+" has known faults in net/http and TLS", "before serving the public, build with "+minGo+" or later")
	} else {
		r.Pass("build", "made with "+built)
	}
}

// JudgePostgres records what the facts of a database mean for a node.
func (r *Report) JudgePostgres(f db.Facts) {
	list := func(names []string) string { return strings.Join(names, ", ") }
	if f.Version < minPostgres {
		r.Fail("postgres", fmt.Sprintf("version %d is too old", f.Version), fmt.Sprintf("upgrade to Postgres %d or newer", minPostgres))
	} else {
		r.Pass("postgres", fmt.Sprintf("version %d", f.Version))
	}
	switch {
	case len(f.BypassingRoles) > 0:
		r.Fail("roles", list(f.BypassingRoles)+" can bypass row security", "as a superuser, run ALTER ROLE … NOSUPERUSER NOBYPASSRLS for each")
	case len(f.MissingRoles) > 0 && !f.MayCreateRoles:
		r.Fail("roles", "the database's user lacks "+list(f.MissingRoles), "as a superuser, run CREATE ROLE for each, and GRANT them to that user")
	case !f.MayCreateTables:
		r.Fail("roles", "the database's user may not create tables", "as a superuser, run ALTER DATABASE … OWNER TO that user")
	default:
		r.Pass("roles", "the database's user has what it needs")
	}
	if len(f.Unguarded) > 0 {
		r.Fail("row security", "it is not forced on "+list(f.Unguarded), "run ALTER TABLE … ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY for each")
	} else {
		r.Pass("row security", "no table of people's rows is without it")
	}
	switch known := db.KnownSchema(); {
	case f.Schema > known:
		r.Fail("schema", fmt.Sprintf("the database has %d, and this release knows only %d", f.Schema, known), "run a newer release of Clark")
	case f.Schema == 0:
		r.Pass("schema", "the first start creates it")
	case f.Schema < known:
		r.Warn("schema", fmt.Sprintf("the next start migrates it from %d to %d", f.Schema, known), "run clark admin backup first")
	default:
		r.Pass("schema", fmt.Sprintf("version %d", known))
	}
	if len(f.Unsafe) > 0 {
		r.Fail("durability", "a crash can lose messages, with "+list(f.Unsafe)+" off", "turn each on in postgresql.conf")
	} else {
		r.Pass("durability", "commits are flushed to disk")
	}
	detail := fmt.Sprintf("%d are free, and a node takes up to %d", f.FreeConnections, f.PoolSize+spareConnections)
	if f.FreeConnections < f.PoolSize+spareConnections {
		r.Warn("connections", detail, "raise max_connections, or lower pool_max_conns in the database's URL")
	} else {
		r.Pass("connections", detail)
	}
	if f.Skew > maxSkew {
		r.Fail("clock", fmt.Sprintf("it is %v from the database's", f.Skew.Round(time.Second)), "keep both machines' clocks with NTP")
	} else {
		r.Pass("clock", "it agrees with the database's")
	}
}

// JudgeKey records whether keys, which is nil if there are none, open a database that needs those fingerprints.
func (r *Report) JudgeKey(keys *vault.Vault, needed []string) {
	const check, fix = "secret key", "set CLARK_SECRET_KEY to the key that the database was set up with, or put it in secret.key"
	switch {
	case keys == nil && len(needed) == 0:
		r.Pass(check, "the first start makes one")
	case keys == nil:
		r.Fail(check, "there is none, and the database needs one", fix)
	case len(needed) == 0:
		r.Pass(check, "it is well formed")
	case len(needed) > 1 && !keys.Has(needed...):
		r.Fail(check, "a rotation is under way, and needs both keys", "set CLARK_SECRET_KEY to the new one and CLARK_SECRET_KEY_OLD to the old one")
	case !keys.Has(needed...):
		r.Fail(check, "it is not the database's", fix)
	case len(needed) > 1 || keys.Fingerprint() != needed[0]:
		r.Warn(check, "a rotation is not finished", "run clark admin key rotate")
	case len(keys.Fingerprints()) > 1:
		r.Warn(check, "the database does not use the second key", "unset CLARK_SECRET_KEY_OLD")
	default:
		r.Pass(check, "it is the database's")
	}
}

// JudgeRunners records whether commands have somewhere to run. builtIn says that this node brings a runner.
func (r *Report) JudgeRunners(ctx context.Context, q db.Querier, builtIn bool) {
	var online int
	var faults []string
	err := q.QueryRow(ctx, `
		WITH listed AS (SELECT *, link_id <> '' AND coalesce(seen_at > now() - interval '1 minute', false) AS online FROM hosted_runners)
		SELECT (SELECT count(*) FROM listed WHERE online AND unavailable = ''), ARRAY(
			SELECT name || CASE WHEN online THEN ': ' || unavailable ELSE ' is offline' END FROM listed
			WHERE secret_hash IS NOT NULL AND (NOT online OR unavailable <> '') ORDER BY name)`).Scan(&online, &faults)
	switch {
	case err != nil:
		r.Fail("runners", err.Error(), "use the database's owner in its URL")
	case len(faults) > 0:
		r.Warn("runners", strings.Join(faults, "; "), "start or mend each, or forget it with clark admin runner remove")
	case online == 0 && !builtIn:
		r.Warn("runners", "none is online, so commands have no sandbox", "add one with clark admin runner add, or drop --no-runner")
	default:
		r.Pass("runners", fmt.Sprintf("%d online", online))
	}
}
