-- name: Repositories :many
SELECT * FROM repositories ORDER BY name, repository_id;

-- name: Repository :one
SELECT * FROM repositories WHERE repository_id = $1;

-- name: InsertRepository :one
INSERT INTO repositories (repository_id, name, remote) VALUES ($1, $2, $3) RETURNING *;

-- name: ReleaseFolder :exec
UPDATE repositories SET folders = array_remove(folders, @folder::text) WHERE @folder::text = ANY (folders);

-- name: SetCheckout :one
UPDATE repositories SET remote = $2, folders = $3, head = $4, first_commit = $5, total_commits = $6 WHERE repository_id = $1 RETURNING *;

-- name: SetRun :exec
UPDATE repositories SET run_id = $2, run_terms = $3, url = $4, problem = '' WHERE repository_id = $1;

-- name: SetProblem :exec
UPDATE repositories SET problem = $2 WHERE repository_id = $1;

-- name: DeleteRepository :execrows
DELETE FROM repositories WHERE repository_id = $1;

-- name: CountCommits :many
SELECT state, count(*), min(committed_at)::timestamptz AS oldest FROM commits WHERE repository_id = $1 AND NOT aside GROUP BY state;

-- name: CountDecisions :one
SELECT count(*) FILTER (WHERE review <> 'rejected') AS total,
    count(*) FILTER (WHERE review <> 'rejected' AND evidence = 'stated') AS stated,
    count(*) FILTER (WHERE review <> 'rejected' AND evidence = 'inferred') AS inferred,
    count(*) FILTER (WHERE review <> 'rejected' AND reverted_by <> '') AS stale,
    count(*) FILTER (WHERE review = 'rejected') AS rejected
FROM decisions WHERE decisions.repository_id = $1 AND decisions.sha NOT IN (SELECT c.sha FROM commits c WHERE c.repository_id = $1 AND c.aside);

-- name: CommitStates :many
SELECT sha, state FROM commits WHERE repository_id = $1 AND sha = ANY (@shas::text[]) AND NOT aside;

-- name: RecentCommits :many
SELECT sha FROM commits WHERE repository_id = $1 AND NOT aside ORDER BY position DESC LIMIT $2;

-- name: AsideAmong :many
SELECT sha FROM commits WHERE repository_id = $1 AND sha = ANY (@shas::text[]) AND aside;

-- name: SetAside :many
UPDATE commits SET aside = $2 WHERE repository_id = $1 AND sha = ANY (@shas::text[]) AND aside <> $2 RETURNING sha;

-- name: NumbersOf :many
SELECT number FROM decisions WHERE repository_id = $1 AND sha = ANY (@shas::text[]);

-- name: PutCommit :exec
INSERT INTO commits (repository_id, sha, state, committed_at, position, content) VALUES ($1, $2, $3, $4, $5, $6)
ON CONFLICT (user_id, repository_id, sha) DO UPDATE SET state = $3, content = $6;

-- name: CountWaiting :one
SELECT count(*) FROM commits WHERE repository_id = $1 AND state = 'waiting';

-- name: Waiting :many
SELECT content FROM commits WHERE repository_id = $1 AND state = 'waiting' ORDER BY position DESC LIMIT $2;

-- name: SettleCommits :many
UPDATE commits SET state = $2, content = NULL WHERE repository_id = $1 AND sha = ANY (@shas::text[]) AND state = 'waiting' RETURNING sha;

-- name: DeleteCommits :exec
DELETE FROM commits WHERE repository_id = $1 AND sha = ANY (@shas::text[]);

-- name: AddRenames :exec
INSERT INTO commit_renames (repository_id, sha, position, from_key, to_path)
SELECT $1, $2, $3, unnest(@from_keys::bigint[]), unnest(@to_paths::text[]) ON CONFLICT DO NOTHING;

-- name: RenamesFrom :many
SELECT from_key, to_path, position FROM commit_renames
WHERE from_key = ANY (@from_keys::bigint[]) AND commit_renames.sha NOT IN (SELECT c.sha FROM commits c WHERE c.repository_id = $1 AND c.aside)
ORDER BY position, sha;

-- name: RenamesBy :many
SELECT from_key, to_path FROM commit_renames WHERE repository_id = $1 AND sha = ANY (@shas::text[]);

-- name: AddReverts :exec
INSERT INTO commit_reverts (repository_id, sha, undone) SELECT $1, $2, unnest(@undone::text[]) ON CONFLICT DO NOTHING;

-- name: Reverts :many
SELECT sha, undone FROM commit_reverts
WHERE commit_reverts.repository_id = $1 AND commit_reverts.sha NOT IN (SELECT c.sha FROM commits c WHERE c.repository_id = $1 AND c.aside)
ORDER BY sha;

-- name: MarkReverted :many
UPDATE decisions SET reverted_by = reverts.revert
FROM (SELECT unnest(@undone::text[]) AS undone, unnest(@reverts::text[]) AS revert) AS reverts
WHERE repository_id = $1 AND sha = reverts.undone AND reverted_by <> reverts.revert RETURNING number;

-- name: ClearReverted :many
UPDATE decisions SET reverted_by = '' WHERE repository_id = $1 AND reverted_by <> '' AND sha <> ALL (@undone::text[]) RETURNING number;

-- name: DeleteUnreviewed :exec
DELETE FROM decisions WHERE repository_id = $1 AND sha = ANY (@shas::text[]) AND review = 'none';

-- name: ReserveNumbers :one
UPDATE repositories SET last_decision = last_decision + @count::bigint WHERE repository_id = $1 RETURNING last_decision;

-- name: InsertDecision :exec
INSERT INTO decisions (repository_id, number, sha, committed_at, position, author, title, summary, rationale, reason_quote, evidence, confidence, found_by, touched, paths)
VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12, $13, $14, $14) ON CONFLICT DO NOTHING;

-- name: Review :execrows
UPDATE decisions SET review = @review, title = coalesce(nullif(@title::text, ''), title),
    summary = coalesce(nullif(@summary::text, ''), summary), rationale = coalesce(nullif(@rationale::text, ''), rationale)
WHERE repository_id = $1 AND number = $2;

-- name: Numbered :many
SELECT * FROM decisions WHERE repository_id = $1 AND number = ANY (@numbers::bigint[]);

-- name: SetPaths :exec
UPDATE decisions SET paths = $3 WHERE repository_id = $1 AND number = $2;

-- name: NumbersAt :many
SELECT DISTINCT number FROM decision_paths WHERE path_key = ANY (@path_keys::bigint[]);

-- name: Unlink :exec
WITH paths AS (DELETE FROM decision_paths WHERE decision_paths.repository_id = $1 AND decision_paths.number = ANY (@numbers::bigint[]))
DELETE FROM decision_terms WHERE decision_terms.repository_id = $1 AND decision_terms.number = ANY (@numbers::bigint[]);

-- name: LinkPaths :exec
INSERT INTO decision_paths (repository_id, number, path_key, committed_at, confidence, binding)
SELECT $1, unnest(@numbers::bigint[]), unnest(@path_keys::bigint[]), unnest(@times::timestamptz[]), unnest(@confidences::float8[]), unnest(@bindings::boolean[]);

-- name: LinkTerms :exec
INSERT INTO decision_terms (repository_id, number, terms) SELECT $1, unnest(@numbers::bigint[]), unnest(@terms::text[])::tsvector;

-- name: NewestAt :many
SELECT number FROM decision_paths WHERE path_key = $1
ORDER BY committed_at DESC, confidence DESC, number DESC LIMIT $2;

-- name: BindingOn :many
SELECT recent.number FROM unnest(@path_keys::bigint[]) AS wanted, LATERAL (
    SELECT number, committed_at, confidence, binding FROM decision_paths WHERE path_key = wanted
    ORDER BY committed_at DESC, confidence DESC, number DESC LIMIT @per_file::integer) AS recent
WHERE recent.binding GROUP BY recent.number, recent.committed_at, recent.confidence
ORDER BY count(*) DESC, recent.committed_at DESC, recent.confidence DESC, recent.number DESC LIMIT @most::integer;

-- name: List :many
SELECT * FROM decisions
WHERE decisions.repository_id = $1 AND decisions.committed_at IS NOT NULL AND (decisions.committed_at, number) < (@before_time::timestamptz, @before_number::bigint)
    AND review = ANY (@reviews::text[]) AND (reverted_by <> '' OR NOT @only_stale::boolean)
    AND decisions.sha NOT IN (SELECT c.sha FROM commits c WHERE c.repository_id = $1 AND c.aside)
ORDER BY committed_at DESC, number DESC LIMIT $2;

-- name: Matching :many
SELECT wanted::text, decisions_matching(@repository_id::text, wanted::tsquery, @most::integer)::bigint AS number FROM unnest(@queries::text[]) AS wanted;

-- name: BestOf :many
-- A record scores the weights of the words that it has.
WITH words AS MATERIALIZED (SELECT unnest(@words::text[])::tsquery AS word, unnest(@weights::float8[]) AS weight)
SELECT number, (SELECT coalesce(sum(weight), 0) FROM words WHERE terms @@ word)::float8 AS score
FROM decision_terms WHERE repository_id = $1 AND number = ANY (@numbers::bigint[])
ORDER BY score DESC, ts_rank(terms, (@any_word::text)::tsquery, 1) DESC, number DESC LIMIT $2;

-- name: CommonWords :many
WITH words AS MATERIALIZED (SELECT text, text::tsquery AS word FROM unnest(@words::text[]) AS text)
SELECT words.text::text FROM (SELECT terms FROM decision_terms WHERE repository_id = $1 ORDER BY number DESC LIMIT @sample::integer) AS sample
JOIN words ON sample.terms @@ words.word GROUP BY words.text HAVING count(*) >= @least::integer;

-- name: EmbeddingMark :one
SELECT model, linked_at, number FROM decision_embedding_marks WHERE repository_id = $1;

-- name: StartEmbedding :exec
WITH dropped AS (DELETE FROM decision_vectors WHERE decision_vectors.repository_id = $1)
INSERT INTO decision_embedding_marks (repository_id, model, linked_at, number) VALUES ($1, $2, 'epoch', 0)
ON CONFLICT (user_id, repository_id) DO UPDATE SET model = excluded.model, linked_at = excluded.linked_at, number = excluded.number;

-- name: Unembedded :many
SELECT linked.number, linked.linked_at, record.title, record.summary, record.rationale, record.reason_quote
FROM (SELECT t.number, t.linked_at FROM decision_terms t
    WHERE t.repository_id = @repository_id AND t.linked_at IS NOT NULL AND (t.linked_at, t.number) > (@at::timestamptz, @number::bigint)
    ORDER BY t.linked_at, t.number LIMIT @size) AS linked,
LATERAL (SELECT d.title, d.summary, d.rationale, d.reason_quote FROM decisions d WHERE d.repository_id = @repository_id AND d.number = linked.number LIMIT 1) AS record
ORDER BY linked.linked_at, linked.number;

-- name: MoveEmbeddingMark :execrows
UPDATE decision_embedding_marks SET linked_at = @at, number = @number
WHERE repository_id = @repository_id AND model = @model AND (linked_at, number) < (@at::timestamptz, @number::bigint);

-- name: AddVector :exec
INSERT INTO decision_vectors (repository_id, number, signs, vector)
SELECT t.repository_id, t.number, (@signs::text)::varbit, @vector::real[] FROM decision_terms t
WHERE t.repository_id = @repository_id AND t.number = @number AND t.linked_at = @linked_at
ON CONFLICT DO NOTHING;
