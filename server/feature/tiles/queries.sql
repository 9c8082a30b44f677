-- name: Key :one
SELECT origin, sealed_key FROM tile_keys;

-- name: PutKey :exec
INSERT INTO tile_keys (origin, sealed_key) VALUES ($1, $2)
ON CONFLICT (user_id) DO UPDATE SET origin = excluded.origin, sealed_key = excluded.sealed_key;

-- name: DeleteKey :execrows
DELETE FROM tile_keys WHERE user_id = $1;
