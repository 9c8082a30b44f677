-- name: Connectors :many
SELECT * FROM connectors ORDER BY name;

-- name: Connector :one
SELECT * FROM connectors WHERE connector_id = $1;

-- name: Insert :one
INSERT INTO connectors (connector_id, name, origin, path, header, sealed_access, runner_id, command, directory, secrets, trust_hints, timeout_seconds)
VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, false, $11) RETURNING *;

-- name: SetTerms :exec
UPDATE connectors SET trust_hints = $2, timeout_seconds = $3 WHERE connector_id = $1;

-- name: SetAccess :one
UPDATE connectors SET header = $2, sealed_access = $3, sealed_grant = $4, grant_version = grant_version + 1, refreshing_to = 'epoch',
    sealed_sign_in = NULL, sign_in_hash = NULL, needs_sign_in = false, wanted_scope = '', revision = revision + 1
WHERE connector_id = $1 RETURNING *;

-- name: Delete :one
DELETE FROM connectors WHERE connector_id = $1 RETURNING *;

-- name: NoteListed :execrows
UPDATE connectors SET listed_at = now(), fault = '', needs_sign_in = needs_sign_in AND (wanted_scope <> '' OR sealed_grant IS NULL)
WHERE connector_id = $1 AND revision = $2;

-- name: NoteFault :exec
UPDATE connectors SET fault = $3 WHERE connector_id = $1 AND revision = $2;

-- name: NoteNeedsSignIn :execrows
UPDATE connectors SET needs_sign_in = true, wanted_scope = $3, fault = '' WHERE connector_id = $1 AND revision = $2 AND NOT needs_sign_in;

-- name: BeginSignIn :exec
UPDATE connectors SET sealed_sign_in = $2, sign_in_hash = $3 WHERE connector_id = $1;

-- name: UseSignIn :one
UPDATE connectors SET sign_in_hash = NULL WHERE sign_in_hash = $1 RETURNING *;

-- name: ClaimRefresh :execrows
UPDATE connectors SET refreshing_to = now() + make_interval(secs => @seconds::float8)
WHERE connector_id = @connector_id AND grant_version = @grant_version AND refreshing_to < now();

-- name: ReleaseRefresh :exec
UPDATE connectors SET refreshing_to = 'epoch' WHERE connector_id = $1 AND grant_version = $2;

-- name: ReplaceGrant :exec
UPDATE connectors SET sealed_grant = $3, grant_version = grant_version + 1, refreshing_to = 'epoch' WHERE connector_id = $1 AND grant_version = $2;

-- name: Tools :many
SELECT * FROM connector_tools WHERE connector_id = $1 ORDER BY name;

-- name: Digests :many
SELECT name, digest, accepted_digest FROM connector_tools WHERE connector_id = $1;

-- name: PutTool :exec
INSERT INTO connector_tools (connector_id, name, definition, digest) VALUES ($1, $2, $3, $4)
ON CONFLICT (user_id, connector_id, name) DO UPDATE SET definition = excluded.definition, digest = excluded.digest;

-- name: KeepTools :exec
DELETE FROM connector_tools WHERE connector_id = @connector_id AND name <> ALL (@names::text[]);

-- name: ChooseTools :exec
UPDATE connector_tools SET reviewed_digest = digest,
    accepted_digest = CASE WHEN digest = ANY (@digests::text[]) THEN digest ELSE '' END,
    accepted = CASE WHEN digest = ANY (@digests::text[]) THEN definition END
WHERE connector_id = @connector_id;

-- name: Sets :many
SELECT c.name, array_agg(t.name ORDER BY t.name)::text[] AS tools
FROM connectors AS c JOIN connector_tools AS t USING (user_id, connector_id)
WHERE t.accepted_digest = t.digest GROUP BY c.name ORDER BY c.name;

-- name: ToolsThatAreOn :many
SELECT t.name, t.definition FROM connectors AS c JOIN connector_tools AS t USING (user_id, connector_id)
WHERE c.name = $1 AND t.accepted_digest = t.digest ORDER BY t.name;

-- name: ToolByName :one
SELECT sqlc.embed(c), sqlc.embed(t) FROM connectors AS c JOIN connector_tools AS t ON t.user_id = c.user_id AND t.connector_id = c.connector_id
WHERE t.name = $1;
