-- name: X :exec
SELECT 1;
