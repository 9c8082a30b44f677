-- name: Record :exec
INSERT INTO model_usage (usage_id, run_id, profile_id, model, input_tokens, output_tokens,
    cache_read_tokens, cache_write_tokens, estimated, cost)
VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10);

-- name: OfRun :one
SELECT count(*) AS calls, count(cost) AS priced, coalesce(sum(cost), 0)::float8 AS cost,
    coalesce(sum(input_tokens), 0)::bigint AS input_tokens, coalesce(sum(output_tokens), 0)::bigint AS output_tokens
FROM model_usage WHERE run_id = $1;
