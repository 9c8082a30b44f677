-- name: InsertDataset :exec
INSERT INTO datasets (dataset_id, conversation_id, name, columns, row_count, cells) VALUES ($1, $2, $3, $4, $5, $6);

-- name: Dataset :one
SELECT name, columns, row_count, cells FROM datasets WHERE dataset_id = $1;

-- name: Datasets :many
SELECT dataset_id, name, columns, row_count FROM datasets WHERE conversation_id = $1 ORDER BY created_at DESC;

-- name: Counts :one
SELECT (SELECT count(*) FROM widgets WHERE widgets.conversation_id = $1) AS widgets,
    (SELECT count(*) FROM datasets WHERE datasets.conversation_id = $1) AS datasets;

-- name: InsertWidget :exec
INSERT INTO widgets (instance_id, conversation_id, kind, props, state, data, origin, scopes, token_id)
VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9);

-- name: ReplaceProps :one
UPDATE widgets SET props = $2, state = $3, data = $4, origin = $5, scopes = $6, token_id = $7,
    revision = revision + 1, props_revision = revision + 1, state_revision = state_revision + 1
WHERE instance_id = $1 AND state_revision = $8
RETURNING revision;

-- name: Widgets :many
SELECT sqlc.embed(widgets), coalesce(action_outcome(nullif(run_id, '')), '')::text AS outcome FROM widgets
WHERE conversation_id = $1 AND (instance_id = ANY(@ids::text[]) OR @pinned::boolean AND pin_id <> '')
ORDER BY pin_id, instance_id;

-- name: RecentWidgets :many
SELECT sqlc.embed(widgets), coalesce(action_outcome(nullif(run_id, '')), '')::text AS outcome FROM widgets
WHERE conversation_id = $1 AND (used_at IS NOT NULL OR NOT @only_used::boolean)
ORDER BY CASE WHEN @only_used::boolean THEN used_at END DESC, instance_id DESC LIMIT @size;

-- name: SaveAction :execrows
UPDATE widgets SET state = $2, data = $3, run_id = $4, run_calls = $5, run_part = $6,
    revision = revision + 1, state_revision = state_revision + 1, used_at = clock_timestamp()
WHERE instance_id = $1 AND state_revision = $7;

-- name: SaveViewState :execrows
UPDATE widgets SET state = $2, view_sequence = $3, state_revision = state_revision + 1, used_at = clock_timestamp()
WHERE instance_id = $1 AND state_revision = $4;

-- name: Invocation :one
SELECT digest, run_id, coalesce(action_outcome(nullif(run_id, '')), 'done')::text AS outcome FROM widget_invocations
WHERE instance_id = $1 AND invocation_id = $2;

-- name: InsertInvocation :exec
WITH forgotten AS (
    DELETE FROM widget_invocations AS old WHERE old.instance_id = @instance_id AND old.revision <= @forget_until::bigint
)
INSERT INTO widget_invocations (instance_id, invocation_id, digest, revision, run_id)
VALUES (@instance_id, @invocation_id, @digest, @revision, @run_id);

-- name: CallsOfRun :one
SELECT run_calls FROM widgets WHERE conversation_id = $1 AND run_id = $2;

-- name: Pin :one
UPDATE widgets SET pin_id = coalesce(nullif(pin_id, ''), @pin_id::text), pin_mode = @pin_mode
WHERE conversation_id = @conversation_id AND instance_id = @instance_id
RETURNING pin_id;

-- name: Unpin :execrows
UPDATE widgets SET pin_id = '', pin_mode = '' WHERE conversation_id = $1 AND pin_id = $2;
