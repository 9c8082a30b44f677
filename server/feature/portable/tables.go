package portable

import "clark/server/wire"

// table says how a tenant table travels.
type table struct {
	name string
	// order is that of its rows, where the primary key's will not do. where selects them.
	order, where string
	// local columns stay behind. An import gives each its expression, or its default if that is empty.
	local map[string]string
	// through columns pass an expression, both on the way out and on the way in.
	through map[string]string
	// most is the stated limit on its rows, if it has one.
	most int
}

const imported = "'" + string(wire.OriginImport) + "'"

// Whatever an archive says, its words are a machine's, and no token of this server's wrote them.
var byNobody = map[string]string{"origin": imported, "token_id": "''"}

// content is what an import takes in, parents first.
var content = []table{
	{name: "conversations", order: "created_at, conversation_id", local: map[string]string{
		"last_sequence": "", "message_count": "", "turn_count": "", "change_count": "", "pin_count": "", "stored_bytes": "", "indexed_sequence": "",
	}},
	{name: "messages", order: "conversation_id, created_at, sequence, message_id", where: "sequence IS NOT NULL", local: map[string]string{
		"origin": "CASE role WHEN 'user' THEN " + imported + " ELSE '' END",
	}},
	{name: "recaps"},
	{name: "memories", most: 2000, local: map[string]string{"origin": imported, "indexed": ""}},
	{name: "artifacts", local: map[string]string{"indexed": "true"}}, // Until its chunks have come.
	{name: "artifact_chunks"},
	{name: "datasets"},
	{name: "widgets", local: map[string]string{"origin": imported, "token_id": "''", "run_id": "", "run_calls": "", "run_part": ""}},

	{name: "runs", local: map[string]string{
		"origin": imported, "token_id": "''", "request_key": "", "request_digest": "", "owner": "", "epoch": "", "mishaps": "", "stop_requested": "", "wake_at": "",
	}, through: map[string]string{"status": "CASE WHEN status IN ('done', 'failed') THEN status ELSE 'stopped' END"}},
	{name: "jobs"},
	{name: "job_artifacts"},
	{name: "log_lanes"},
	{name: "log_events"},
	{name: "delegated_turns"},
	{name: "bundles"},
	{name: "workflows", most: 100, local: byNobody},
	{name: "workflow_runs"},
	{name: "stage_attempts"},
	{name: "schedules", most: 100, local: map[string]string{
		"origin": imported, "status": "'" + wire.ScheduleProposed + "'", "grants": "'[]'", "next_at": "", "sealed_secret": "",
	}},

	{name: "routines"},
	{name: "routine_tasks"},
	{name: "routine_versions"},
	{name: "routine_terms"},
	{name: "routine_runs"},
	{name: "routine_days"},
	{name: "routine_observations"},

	{name: "repositories", local: map[string]string{"run_id": "", "run_terms": "", "problem": ""}},
	{name: "commits"},
	{name: "commit_renames"},
	{name: "commit_reverts"},
	{name: "decisions"},
	{name: "decision_paths"},
	{name: "decision_terms", local: map[string]string{"linked_at": ""}},
}

// records are exported for the person to read, and never imported: they guard the account, or tell
// what happened on this server. Their binary columns, which are keys and hashes, stay behind.
var records = []string{
	"users", "preferences", "grants", "approvals", "effects", "questions", "audit_entries",
	"passkeys", "sessions", "tokens", "connected_apps", "secrets", "allowed_hosts", "machines", "projects", "tile_keys",
	"model_profiles", "model_picks", "model_usage", "usage_days", "personal_quotas",
	"connectors", "connector_tools", "adapters", "notices", "suppressed_subjects", "firings",
	"routine_projects", "routine_learning", "routine_lessons", "trackers", "agent_profiles", "tracker_bindings",
}

const (
	derived     = "it is derived from what is exported"
	credential  = "it is a credential, or part of a sign-in" //nolint:gosec // It is a reason.
	bookkeeping = "it only serves work on this server, and holds nothing that the person wrote"
	unsettled   = "it is work in progress, which ends as a message"
)

// exempt says why each other table is not exported.
var exempt = map[string]string{
	"passages": derived, "passage_vectors": derived, "embedding_marks": derived, "instruction_faults": derived, "model_sends": derived, "bookmarks": derived,
	"decision_vectors": derived, "decision_embedding_marks": derived,

	"enrolment_links": credential, "recovery_codes": credential, "spent_challenges": credential, "app_tokens": credential, "push_subscriptions": credential,

	"drafts": unsettled, "run_steps": unsettled,

	"pushes": bookkeeping, "workspaces": bookkeeping, "process_egress": bookkeeping, "seen_files": bookkeeping, "widget_invocations": bookkeeping,
	"routine_offers": bookkeeping, "project_requests": bookkeeping, "tracker_attempts": bookkeeping, "tracker_requests": bookkeeping, "imports": bookkeeping,

	"lent_grants": "it copies a schedule's grants for one run",
}
