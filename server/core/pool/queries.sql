-- name: Profiles :many
SELECT * FROM model_profiles ORDER BY created_at;

-- name: Profile :one
SELECT * FROM model_profiles WHERE profile_id = $1;

-- name: ActiveProfile :one
SELECT * FROM model_profiles WHERE active;

-- name: CreateProfile :one
INSERT INTO model_profiles (profile_id, settings, sealed_key, active) VALUES ($1, $2, $3, true) RETURNING *;

-- name: UpdateProfile :one
UPDATE model_profiles SET settings = $2, sealed_key = $3 WHERE profile_id = $1 RETURNING *;

-- name: Deactivate :exec
UPDATE model_profiles SET active = false WHERE active;

-- name: Activate :execrows
UPDATE model_profiles SET active = true WHERE profile_id = $1;

-- name: DeleteProfile :execrows
DELETE FROM model_profiles WHERE profile_id = $1;

-- name: LocalOrigins :many
SELECT origin FROM local_model_origins ORDER BY origin;

-- name: AllowLocalOrigins :exec
INSERT INTO local_model_origins SELECT unnest(@origins::text[]) ON CONFLICT DO NOTHING;

-- name: KeepLocalOrigins :exec
DELETE FROM local_model_origins WHERE origin <> ALL (@origins::text[]);
