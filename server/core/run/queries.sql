-- name: Insert :one
-- With an owner, a run whose lane is free is stored as already claimed.
INSERT INTO runs (run_id, kind, lane, conversation_id, origin, scopes, token_id, request_key, request_digest, title, parent_conversation_id, status, owner, epoch)
SELECT @run_id, @kind, @lane, @conversation_id, @origin, @scopes, @token_id, @request_key, @request_digest, @title, @parent_conversation_id,
    status, CASE status WHEN 'running' THEN @owner::text ELSE '' END, CASE status WHEN 'running' THEN 1 ELSE 0 END
FROM (SELECT CASE
    WHEN EXISTS (SELECT FROM runs WHERE lane = @lane AND status IN ('queued', 'ready', 'running')) THEN 'queued'
    WHEN @owner::text = '' THEN 'ready' ELSE 'running' END AS status OFFSET 0) AS start
RETURNING *;

-- name: Working :one
SELECT count(*) FROM runs WHERE status IN ('ready', 'running');

-- name: WorkingWithin :one
SELECT working_runs_within(@most::bigint)::boolean;

-- name: Get :one
SELECT * FROM runs WHERE run_id = $1;

-- name: ByRequestKey :one
SELECT * FROM runs WHERE lane = $1 AND request_key = $2;

-- name: UnfinishedInConversation :many
SELECT * FROM runs
WHERE (conversation_id = $1 OR parent_conversation_id = $1) AND status IN ('queued', 'ready', 'running', 'parked') ORDER BY created_at;

-- name: List :many
SELECT * FROM runs
WHERE (@kind::text = '' OR kind = @kind) AND (cardinality(@statuses::text[]) = 0 OR status = ANY (@statuses))
    AND (created_at, run_id) < (@at::timestamptz, @id::text)
ORDER BY created_at DESC, run_id DESC LIMIT @size;

-- name: Claim :one
UPDATE runs SET status = 'running', owner = $2, epoch = epoch + 1, wake_at = NULL, updated_at = now()
WHERE run_id = $1 AND status = 'ready' RETURNING *;

-- name: Fence :one
SELECT stop_requested FROM runs WHERE run_id = $1 AND epoch = $2 AND status = 'running' FOR NO KEY UPDATE;

-- name: Leave :execrows
UPDATE runs SET status = @status, outcome = @outcome, owner = '', mishaps = mishaps + @mishap::integer, updated_at = now(),
    wake_at = CASE WHEN stop_requested THEN now() ELSE least(wake_at, sqlc.narg(wake_at)) END
WHERE run_id = @run_id AND epoch = @epoch AND status = 'running';

-- name: Wake :one
-- A run that has not parked yet keeps wake_at, and so goes on as soon as it does.
UPDATE runs SET wake_at = now(), updated_at = now(), outcome = '', status = CASE
    WHEN status <> 'parked' THEN status
    WHEN EXISTS (SELECT FROM runs AS other WHERE other.lane = runs.lane AND other.status IN ('ready', 'running')) THEN 'queued'
    ELSE 'ready' END
WHERE runs.run_id = $1 AND status IN ('queued', 'ready', 'running', 'parked') RETURNING *;

-- name: Woken :one
SELECT (wake_at IS NOT NULL)::boolean FROM runs WHERE run_id = $1;

-- name: Restrict :exec
UPDATE runs SET origin = $2, scopes = $3, token_id = $4 WHERE run_id = $1;

-- name: PromoteNext :one
UPDATE runs SET status = 'ready', updated_at = now()
WHERE run_id = (SELECT run_id FROM runs AS next WHERE next.lane = @lane AND next.status = 'queued' ORDER BY created_at LIMIT 1)
    AND NOT EXISTS (SELECT FROM runs AS other WHERE other.lane = @lane AND other.status IN ('ready', 'running'))
RETURNING *;

-- name: TouchReady :execrows
UPDATE runs SET updated_at = now() WHERE run_id = $1 AND status = 'ready' AND updated_at = $2;

-- name: Stop :many
UPDATE runs SET stop_requested = true, wake_at = now()
WHERE run_id IN (
    -- Locked oldest first, as a finishing run and its successor are.
    SELECT run_id FROM runs AS chosen
    WHERE chosen.status IN ('queued', 'ready', 'running', 'parked') AND chosen.status = ANY (@statuses::text[])
        AND @lane::text IN ('', chosen.lane) AND @run_id::text IN ('', chosen.run_id) AND @token_id::text IN ('', chosen.token_id)
    ORDER BY created_at FOR NO KEY UPDATE)
RETURNING *;

-- name: AppendStep :exec
INSERT INTO run_steps (run_id, position, kind, data)
VALUES (@run_id, (SELECT coalesce(max(position), 0) + 1 FROM run_steps WHERE run_id = @run_id), @kind, @data);

-- name: Steps :many
SELECT kind, data, created_at FROM run_steps WHERE run_id = $1 ORDER BY position;

-- name: RenewLease :exec
INSERT INTO node_leases (node_id, expires_at) VALUES (@node_id, now() + make_interval(secs => @seconds::float8))
ON CONFLICT (node_id) DO UPDATE SET expires_at = excluded.expires_at;

-- name: DropLeases :exec
DELETE FROM node_leases WHERE node_id = $1 OR expires_at < now() - interval '1 day';

-- name: OwnedAcrossTenants :many
SELECT user_id, run_id, lane, epoch, stop_requested FROM runs WHERE status = 'running' AND owner = $1;

-- name: StrandedAcrossTenants :many
SELECT user_id, run_id, lane, epoch, status, updated_at FROM runs
WHERE status IN ('ready', 'running') AND CASE status
    WHEN 'ready' THEN updated_at < now() - make_interval(secs => @ready_seconds::float8)
    ELSE owner NOT IN (SELECT node_id FROM node_leases WHERE expires_at > now()) END
LIMIT 500;

-- name: DueAcrossTenants :many
SELECT user_id, run_id, lane FROM runs WHERE status = 'parked' AND wake_at <= now() LIMIT 500;
