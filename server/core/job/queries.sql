-- name: Insert :exec
INSERT INTO jobs (run_id, input) VALUES ($1, $2);

-- name: Get :one
SELECT input, output, error FROM jobs WHERE run_id = $1;

-- name: Conclude :exec
UPDATE jobs SET output = $2, error = $3 WHERE run_id = $1;

-- name: Unfinished :one
SELECT count(*) FROM runs JOIN jobs USING (user_id, run_id) WHERE runs.status IN ('queued', 'ready', 'running', 'parked');

-- name: PutArtifact :execrows
INSERT INTO job_artifacts (run_id, name, content) VALUES ($1, $2, $3) ON CONFLICT DO NOTHING;

-- name: Artifacts :many
SELECT name, octet_length(content)::integer AS bytes, (CASE WHEN name = @name::text THEN content ELSE '' END)::text AS content
FROM job_artifacts WHERE run_id = @run_id AND @name::text IN ('', name) ORDER BY name;

-- name: Lane :one
SELECT events, position FROM log_lanes WHERE run_id = $1 AND lane = $2;

-- name: Lanes :many
SELECT lane, events FROM log_lanes WHERE run_id = $1 ORDER BY created_at;

-- name: AddEvents :exec
WITH moved AS (
    INSERT INTO log_lanes (run_id, lane, events, position) VALUES (@run_id, @lane, cardinality(@kinds::text[]), @position)
    ON CONFLICT (user_id, run_id, lane) DO UPDATE SET events = log_lanes.events + excluded.events, position = excluded.position)
INSERT INTO log_events (run_id, sequence, lane, kind, text)
SELECT @run_id, (SELECT coalesce(max(last.sequence), 0) FROM log_events AS last WHERE last.run_id = @run_id) + added.n, @lane, added.kind, added.text
FROM (SELECT generate_subscripts(@kinds::text[], 1) AS n, unnest(@kinds::text[]) AS kind, unnest(@texts::text[]) AS text) AS added;

-- name: Events :many
SELECT sequence, created_at, lane, kind, text FROM log_events
WHERE run_id = @run_id AND sequence > @after AND (cardinality(@kinds::text[]) = 0 OR kind = ANY (@kinds))
ORDER BY sequence LIMIT @size;

-- name: EventsOfLane :many
SELECT sequence, created_at, lane, kind, text FROM log_events
WHERE run_id = @run_id AND lane = @lane AND sequence > @after AND (cardinality(@kinds::text[]) = 0 OR kind = ANY (@kinds))
ORDER BY sequence LIMIT @size;

-- name: RunsWithArtifacts :many
WITH page AS (
    SELECT runs.run_id, runs.kind, runs.title, runs.created_at FROM runs
    WHERE (runs.created_at, runs.run_id) < (@at::timestamptz, @id::text) AND EXISTS (
        SELECT FROM job_artifacts AS made WHERE made.run_id = runs.run_id AND strpos(lower(runs.title || ' ' || made.name), lower(@text::text)) > 0)
    ORDER BY runs.created_at DESC, runs.run_id DESC LIMIT @size)
SELECT page.run_id, page.kind, page.title, page.created_at,
    array_agg(made.name ORDER BY made.name)::text[] AS names, array_agg(octet_length(made.content) ORDER BY made.name)::integer[] AS sizes
FROM page JOIN job_artifacts AS made ON made.run_id = page.run_id
GROUP BY page.run_id, page.kind, page.title, page.created_at ORDER BY page.created_at DESC, page.run_id DESC;
