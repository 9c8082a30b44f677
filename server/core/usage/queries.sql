-- name: Record :exec
INSERT INTO model_usage (usage_id, run_id, profile_id, model, input_tokens, output_tokens,
    cache_read_tokens, cache_write_tokens, estimated, cost)
VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10);
