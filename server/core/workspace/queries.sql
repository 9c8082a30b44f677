-- name: HostedRunners :many
SELECT * FROM hosted_runners ORDER BY created_at;

-- name: HostedRunner :one
SELECT * FROM hosted_runners WHERE runner_id = $1;

-- name: HostedRunnerBySecret :one
SELECT * FROM hosted_runners WHERE secret_hash = $1;

-- name: AddBuiltInRunner :exec
INSERT INTO hosted_runners (runner_id, name, built_in) VALUES ($1, $1, true) ON CONFLICT DO NOTHING;

-- name: AddHostedRunner :one
INSERT INTO hosted_runners (runner_id, name, built_in, secret_hash) VALUES ($1, $2, false, $3)
ON CONFLICT (name) DO UPDATE SET secret_hash = excluded.secret_hash, link_id = '' WHERE NOT hosted_runners.built_in
RETURNING *;

-- name: RevokeHostedRunner :one
UPDATE hosted_runners SET secret_hash = NULL, link_id = '' WHERE name = $1 AND NOT built_in RETURNING *;

-- name: RemoveHostedRunner :one
DELETE FROM hosted_runners WHERE name = $1 RETURNING *;

-- name: LinkHostedRunner :execrows
UPDATE hosted_runners SET link_id = $2, node_url = $3, unavailable = $4, warnings = $5, seen_at = now()
WHERE runner_id = $1 AND (built_in OR secret_hash = $6);

-- name: RenewHostedLink :execrows
UPDATE hosted_runners SET seen_at = now() WHERE runner_id = $1 AND link_id = $2;

-- name: UnlinkHostedRunner :exec
UPDATE hosted_runners SET link_id = '', seen_at = now() WHERE runner_id = $1 AND link_id = $2;

-- name: WorkspaceRunner :one
SELECT hosted_runners.* FROM workspaces JOIN hosted_runners USING (runner_id);

-- name: AssignWorkspace :exec
INSERT INTO workspaces (runner_id) VALUES ($1) ON CONFLICT (user_id) DO UPDATE SET runner_id = excluded.runner_id;

-- name: Machines :many
SELECT * FROM machines ORDER BY created_at;

-- name: Machine :one
SELECT * FROM machines WHERE runner_id = $1;

-- name: MachineBySecret :one
SELECT * FROM machines WHERE secret_hash = $1;

-- name: MachineAndOwnerBySecret :one
SELECT sqlc.embed(machines), suspended_at FROM machines JOIN users USING (user_id) WHERE secret_hash = $1;

-- name: PutMachine :one
INSERT INTO machines (runner_id, name, hostname, os, secret_hash, confirmed_roots, roots) VALUES ($1, $2, $3, $4, $5, $6, $6)
ON CONFLICT (user_id, runner_id) DO UPDATE SET name = $2, hostname = $3, os = $4, secret_hash = $5, confirmed_roots = $6, roots = $6, link_id = '', unavailable = ''
RETURNING *;

-- name: DeleteMachine :one
DELETE FROM machines WHERE runner_id = $1 RETURNING *;

-- name: LinkMachine :execrows
UPDATE machines SET link_id = $2, node_url = $3, unavailable = $4, warnings = $5, roots = $7, seen_at = now()
WHERE runner_id = $1 AND secret_hash = $6 AND EXISTS (SELECT FROM users WHERE suspended_at IS NULL);

-- name: UnlinkMachines :many
UPDATE machines SET link_id = '' WHERE link_id <> '' RETURNING *;

-- name: NoteMachineRefused :exec
UPDATE machines SET unavailable = $2 WHERE runner_id = $1 AND link_id = '';

-- name: RenewMachineLink :execrows
UPDATE machines SET seen_at = now() WHERE runner_id = $1 AND link_id = $2;

-- name: UnlinkMachine :exec
UPDATE machines SET link_id = '', seen_at = now() WHERE runner_id = $1 AND link_id = $2;

-- name: BeginPairing :execrows
WITH expired AS (DELETE FROM pairings WHERE expires_at < now())
INSERT INTO pairings (secret_hash, code_hash, name, hostname, os, roots, address, replaces, expires_at)
SELECT $1, $2, $3, $4, $5, $6, $7, $8, $9 WHERE (SELECT count(*) FROM pairings WHERE expires_at >= now()) < @most::bigint;

-- name: PairingBySecret :one
SELECT * FROM pairings WHERE secret_hash = $1 AND expires_at > now();

-- name: PairingByCode :one
SELECT * FROM pairings WHERE code_hash = $1 AND confirmed_by = '' AND expires_at > now();

-- name: ConfirmPairing :one
UPDATE pairings SET confirmed_by = current_user_id(), expires_at = expires_at + interval '1 minute'
WHERE code_hash = $1 AND confirmed_by = '' AND expires_at > now() RETURNING *;

-- name: Projects :many
SELECT * FROM projects ORDER BY name;

-- name: CreateProject :one
INSERT INTO projects (project_id, name, runner_id, path) VALUES ($1, $2, $3, $4) RETURNING *;

-- name: DeleteProject :execrows
DELETE FROM projects WHERE project_id = $1;

-- name: DeleteProjectsOn :exec
DELETE FROM projects WHERE runner_id = $1;

-- name: Secrets :many
SELECT * FROM secrets ORDER BY name;

-- name: PutSecret :one
INSERT INTO secrets (name, sealed) VALUES ($1, $2) ON CONFLICT (user_id, name) DO UPDATE SET sealed = $2, updated_at = now() RETURNING *;

-- name: DeleteSecret :execrows
DELETE FROM secrets WHERE name = $1;

-- name: AllowedHosts :many
SELECT * FROM allowed_hosts ORDER BY host;

-- name: AllowHost :one
INSERT INTO allowed_hosts (host_id, host) VALUES ($1, $2) ON CONFLICT (user_id, host) DO UPDATE SET host = $2 RETURNING *;

-- name: SetGitToken :one
UPDATE allowed_hosts SET git_origin = $2, git_user = $3, sealed_token = $4 WHERE host_id = $1 RETURNING *;

-- name: DeleteAllowedHost :execrows
DELETE FROM allowed_hosts WHERE host_id = $1;

-- name: ProcessEgress :one
SELECT * FROM process_egress WHERE process_id = $1;

-- name: NoteEgress :exec
WITH old AS (DELETE FROM process_egress WHERE created_at < now() - interval '7 days' AND process_id <> $1)
INSERT INTO process_egress AS known (process_id, may_push, blocked_push, blocked_hosts) VALUES ($1, $2, $3, $4)
ON CONFLICT (user_id, process_id) DO UPDATE SET may_push = known.may_push OR $2, blocked_push = known.blocked_push OR $3,
    blocked_hosts = CASE WHEN known.blocked_hosts @> $4 OR cardinality(known.blocked_hosts) >= @most_hosts::int
        THEN known.blocked_hosts ELSE known.blocked_hosts || $4 END;

-- name: NoteSeen :exec
INSERT INTO seen_files (conversation_id, place_hash, digest) VALUES ($1, $2, $3)
ON CONFLICT (user_id, conversation_id, place_hash) DO UPDATE SET digest = $3;

-- name: Seen :one
SELECT digest FROM seen_files WHERE conversation_id = $1 AND place_hash = $2;
