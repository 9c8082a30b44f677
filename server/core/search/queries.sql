-- name: AddPassages :exec
INSERT INTO passages (passage_id, source, ref, conversation_id, memory_id, artifact_id, sequence, label, class, body, terms, created_at)
SELECT passage_id, source, ref, nullif(conversation_id, ''), CASE WHEN source = 'memory' THEN ref END, CASE WHEN source = 'file' THEN ref END,
    sequence, label, class, body, terms::tsvector, created_at
FROM (
    SELECT unnest(@ids::text[]) AS passage_id, unnest(@sources::text[]) AS source, unnest(@refs::text[]) AS ref, unnest(@conversations::text[]) AS conversation_id,
        unnest(@sequences::bigint[]) AS sequence, unnest(@labels::text[]) AS label, unnest(@classes::text[]) AS class, unnest(@bodies::text[]) AS body,
        unnest(@terms::text[]) AS terms, unnest(@times::timestamptz[]) AS created_at
) AS given
ON CONFLICT DO NOTHING;

-- name: DropNote :exec
DELETE FROM passages WHERE memory_id = @memory_id::text;

-- name: WithAll :many
-- A common word is slow in the index and quick to meet among the latest passages, and a rare
-- one the reverse. So a glance at the very latest says which to try first, and the other is
-- tried only if the first leaves too few matches, or may have left out the latest.
WITH glance AS MATERIALIZED (
    SELECT count(*) >= 3 AS common FROM (
        SELECT terms FROM passages WHERE created_at >= @since::timestamptz AND created_at < @until::timestamptz ORDER BY created_at DESC LIMIT 150
    ) AS latest
    WHERE latest.terms @@ (SELECT (@wanted::text)::tsquery && (@tag::text)::tsquery)
), indexed AS MATERIALIZED ( -- Postgres computes it only if it is read.
    SELECT unnest(passages_matching(ARRAY[(@wanted::text)::tsquery], @scope::text, tstzrange(@since, @until), @before_sequence::bigint, 400))::text AS passage_id
), latest_matches AS MATERIALIZED (
    SELECT latest.passage_id FROM (
        SELECT passage_id, terms FROM passages WHERE created_at >= @since::timestamptz AND created_at < @until::timestamptz ORDER BY created_at DESC LIMIT 2000
    ) AS latest
    WHERE CASE WHEN (SELECT common FROM glance) THEN true ELSE (SELECT count(*) FROM indexed) = 400 END
        AND latest.terms @@ (SELECT (@wanted::text)::tsquery && (@tag::text)::tsquery) LIMIT 200
), some_matches AS (
    SELECT passage_id FROM indexed WHERE (SELECT count(*) FROM latest_matches) < 120
)
SELECT found.passage_id::text AS passage_id, found.score::float8 AS score
FROM (SELECT passage_id FROM some_matches UNION SELECT passage_id FROM latest_matches) AS candidate, LATERAL (
    SELECT passages.passage_id, passages.created_at, ts_rank(passages.terms, (SELECT (@ranked::text)::tsquery)) AS score
    FROM passages WHERE passages.passage_id = candidate.passage_id LIMIT 1
) AS found
ORDER BY found.score DESC, found.created_at DESC LIMIT @size;

-- name: LatestCounts :many
WITH latest AS MATERIALIZED (SELECT terms FROM passages ORDER BY created_at DESC LIMIT 1000)
SELECT (SELECT count(*) FROM latest WHERE latest.terms @@ asked.query) FROM (SELECT unnest((@queries::text[])::tsquery[]) AS query) AS asked;

-- name: Matching :many
SELECT passages_matching((@queries::text[])::tsquery[], @scope::text, tstzrange(@since::timestamptz, @until::timestamptz), @before_sequence::bigint, @most::integer)::text[];

-- name: Latest :many
SELECT passage_id, 0::float8 AS score FROM passages
WHERE created_at >= @since AND created_at < @until AND @source::text IN ('', source) AND @conversation_id::text IN ('', conversation_id)
ORDER BY created_at DESC LIMIT @size;

-- name: Respellings :many
SELECT held.term::text FROM (
    SELECT DISTINCT unnest(tsvector_to_array(terms)) AS term FROM passages WHERE passage_id = ANY (ARRAY(SELECT passages_resembling(@word::text, 8)))
) AS held
WHERE held.term NOT LIKE '@%' AND (strpos(held.term, @word) > 0 OR word_similarity(@word, held.term) >= 0.4)
ORDER BY similarity(@word, held.term) DESC LIMIT 8;

-- name: Passages :many
SELECT found.passage_id, found.source, found.ref, coalesce(found.conversation_id, '')::text AS conversation_id, found.sequence, found.label, found.class, found.body, found.created_at,
    coalesce((SELECT title FROM conversations WHERE conversations.conversation_id = found.conversation_id), '')::text AS title
FROM (SELECT unnest(@ids::text[]) AS passage_id) AS wanted, LATERAL (SELECT * FROM passages WHERE passages.passage_id = wanted.passage_id LIMIT 1) AS found
WHERE NOT coalesce((SELECT replaced FROM messages WHERE messages.conversation_id = found.conversation_id AND message_id = found.ref), false);

-- name: EmbeddingMark :one
SELECT * FROM embedding_marks;

-- name: StartEmbedding :exec
WITH dropped AS (DELETE FROM passage_vectors)
INSERT INTO embedding_marks (model, indexed_at, passage_id) VALUES ($1, 'epoch', '')
ON CONFLICT (user_id) DO UPDATE SET model = excluded.model, indexed_at = excluded.indexed_at, passage_id = excluded.passage_id;

-- name: Unembedded :many
SELECT passage_id, source, ref, class, body, indexed_at FROM passages
WHERE (indexed_at, passage_id) > (@at::timestamptz, @id::text) ORDER BY indexed_at, passage_id LIMIT @size;

-- name: MoveEmbeddingMark :execrows
UPDATE embedding_marks SET indexed_at = @at, passage_id = @id WHERE model = @model AND (indexed_at, passage_id) < (@at::timestamptz, @id::text);

-- name: AddVector :exec
INSERT INTO passage_vectors (passage_id, signs, vector)
SELECT passages.passage_id, (@signs::text)::varbit, @vector::real[] FROM passages WHERE passages.passage_id = @passage_id AND indexed_at = @indexed_at
ON CONFLICT DO NOTHING;
