-- name: RegisterClient :exec
-- The oldest unused ones make room, so that a flood locks nobody out.
WITH surplus AS (
    DELETE FROM oauth_clients WHERE client_id IN (
        SELECT client_id FROM oauth_clients WHERE NOT used ORDER BY expires_at DESC OFFSET @keep::integer FOR UPDATE SKIP LOCKED)
)
INSERT INTO oauth_clients (client_id, name, redirect_uris, expires_at) VALUES (@client_id, @name, @redirect_uris, @expires_at);

-- name: RegisteredClient :one
SELECT name, redirect_uris FROM oauth_clients WHERE client_id = $1 AND expires_at > now();

-- name: KeepClient :exec
-- It writes once a day, since everyone who uses a client shares its row.
UPDATE oauth_clients SET used = true, expires_at = @until
WHERE client_id = @client_id AND expires_at + interval '1 day' < @until;

-- name: CountApps :one
SELECT count(*) FROM connected_apps WHERE expires_at > now();

-- name: CreateApp :exec
INSERT INTO connected_apps (app_id, client_id, name, audience, scopes, code_hash, code_challenge, redirect_uri, expires_at)
VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9);

-- name: AppByCode :one
SELECT * FROM connected_apps WHERE code_hash = $1 AND expires_at > now();

-- name: AppByFamily :one
SELECT * FROM connected_apps WHERE family_hash = $1 AND expires_at > now();

-- name: AppByToken :one
SELECT connected_apps.* FROM connected_apps JOIN app_tokens USING (user_id, app_id) WHERE secret_hash = $1;

-- name: SpendCode :exec
UPDATE connected_apps SET family_hash = $2 WHERE app_id = $1;

-- name: TouchApp :exec
UPDATE connected_apps SET last_used_at = now(), expires_at = $2 WHERE app_id = $1;

-- name: Apps :many
SELECT * FROM connected_apps
WHERE family_hash IS NOT NULL AND expires_at > now() AND (created_at, app_id) < (@at::timestamptz, @id::text)
ORDER BY created_at DESC, app_id DESC LIMIT @size;

-- name: DeleteApp :execrows
DELETE FROM connected_apps WHERE app_id = $1;

-- name: CreateAppToken :exec
-- One that has only just expired may still serve a call that began in time.
WITH surplus AS (
    DELETE FROM app_tokens AS old WHERE old.app_id = @app_id AND old.kind = @kind AND (
        old.expires_at < now() - interval '5 minutes' OR old.secret_hash IN (
            SELECT kept.secret_hash FROM app_tokens AS kept WHERE kept.app_id = @app_id AND kept.kind = @kind
            ORDER BY kept.expires_at DESC NULLS FIRST, kept.created_at DESC OFFSET @keep::integer))
)
INSERT INTO app_tokens (secret_hash, app_id, kind, scopes, expires_at) VALUES (@secret_hash, @app_id, @kind, @scopes, @expires_at);

-- name: SpendRefreshToken :execrows
UPDATE app_tokens SET expires_at = coalesce(expires_at, now() + make_interval(secs => @grace::float8))
WHERE secret_hash = @secret_hash AND kind = 'refresh' AND (expires_at IS NULL OR expires_at > now());

-- name: AccessToken :one
SELECT app.app_id, app.audience, app.last_used_at, token.scopes, users.suspended_at
FROM app_tokens AS token JOIN connected_apps AS app USING (user_id, app_id) JOIN users USING (user_id)
WHERE token.secret_hash = @secret_hash AND token.kind = 'access' AND app.expires_at > now()
    AND (token.expires_at IS NULL OR token.expires_at > @at::timestamptz);

-- name: CreateDeviceCode :execrows
WITH expired AS (DELETE FROM device_codes WHERE device_codes.expires_at < now())
INSERT INTO device_codes (secret_hash, code_hash, name, address, scopes, expires_at)
SELECT @secret_hash, @code_hash, @name, @address, @scopes::text[], @expires_at
WHERE (SELECT count(*) FROM device_codes AS waiting WHERE waiting.expires_at >= now()) < @most::bigint;

-- name: DeviceByCode :one
SELECT * FROM device_codes WHERE code_hash = $1 AND decided_by = '' AND expires_at > now();

-- name: DecideDevice :one
UPDATE device_codes SET decided_by = current_user_id(), granted = $2
WHERE code_hash = $1 AND decided_by = '' AND expires_at > now() RETURNING *;

-- name: DeviceBySecret :one
SELECT * FROM device_codes WHERE secret_hash = $1 AND expires_at > now();
