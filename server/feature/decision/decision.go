// Package decision finds the reasons in git histories, and serves them before code is changed.
//
// Commits are sent by a client or read from a clone in the sandbox, and wait in the
// database until a run has a model, or else rules, look at them. They may come in any
// order: renames and reverts are kept as facts, and applied to records from either side.
// Whatever writes to a repository holds the lock named by its id, which is its runs' lane.
package decision

import (
	"log/slog"

	"clark/db"
	"clark/server/core/gate"
	"clark/server/core/pool"
	"clark/server/core/run"
	"clark/server/core/workspace"
	"clark/server/feature/decision/internal/store"
	"clark/server/platform/chore"
	"clark/server/wire"
)

// Config is what the service stands on.
type Config struct {
	DB        *db.DB
	Log       *slog.Logger
	Runs      *run.Engine
	Pool      *pool.Pool
	Gate      *gate.Gate
	Workspace *workspace.Service
}

// Service keeps repositories and their records. Its Work must be given to the run engine under RunKind,
// and it must be closed.
type Service struct {
	config    Config
	embedding *chore.Queue
}

// New returns the service.
func New(config Config) *Service {
	return &Service{config, chore.NewQueue(config.Log, "embedding decisions", 0)}
}

// Close ends the background work.
func (s *Service) Close() { s.embedding.Close() }

func (s *Service) queries(userID string) *store.Queries { return store.New(s.config.DB.As(userID)) }

func recordOf(row store.Decision) wire.DecisionRecord {
	return wire.DecisionRecord{
		ID: row.Number, Title: row.Title, Summary: row.Summary, Rationale: row.Rationale, ReasonQuote: row.ReasonQuote,
		Evidence: row.Evidence, Confidence: row.Confidence, CommitSHA: row.Sha, CommittedAt: row.CommittedAt, Author: row.Author,
		Paths: row.Paths, FoundBy: row.FoundBy, Review: row.Review, Stale: row.RevertedBy != "", RevertedBy: row.RevertedBy,
	}
}
