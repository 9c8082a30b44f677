-- name: Insert :one
INSERT INTO notices (notice_id, subject, source_kind, category, severity, title, body, conversation_id, run_id, question_id, read_at)
VALUES (@notice_id, @subject, @source_kind, @category, @severity, @title, @body, nullif(@conversation_id::text, ''), @run_id, @question_id,
    (SELECT now() FROM suppressed_subjects WHERE suppressed_subjects.subject = @subject))
RETURNING read_at;

-- name: Prune :exec
DELETE FROM notices WHERE notice_id IN (SELECT notice_id FROM notices ORDER BY created_at DESC OFFSET $1 FOR UPDATE SKIP LOCKED);

-- name: List :many
SELECT sqlc.embed(notices), (notices.subject IN (SELECT suppressed_subjects.subject FROM suppressed_subjects))::boolean AS suppressed FROM notices
WHERE @notice_id::text IN ('', notice_id) ORDER BY created_at DESC;

-- name: CountUnread :one
SELECT count(*) FROM notices WHERE read_at IS NULL AND dismissed_at IS NULL AND (snoozed_until IS NULL OR snoozed_until <= now());

-- name: MarkRead :execrows
UPDATE notices SET read_at = now() WHERE read_at IS NULL AND CASE
    WHEN @every::boolean THEN dismissed_at IS NULL AND (snoozed_until IS NULL OR snoozed_until <= now())
    ELSE notice_id = ANY (@ids::text[]) END;

-- name: Update :exec
UPDATE notices SET read_at = $2, snoozed_until = $3, dismissed_at = $4 WHERE notice_id = $1;

-- name: SetFollowedUp :exec
UPDATE notices SET followed_up = $2, read_at = coalesce(read_at, now()) WHERE notice_id = $1;

-- name: Suppress :exec
INSERT INTO suppressed_subjects (subject) VALUES ($1) ON CONFLICT DO NOTHING;

-- name: Unsuppress :exec
DELETE FROM suppressed_subjects WHERE subject = $1;

-- name: PushKey :one
SELECT public_key, sealed FROM push_key;

-- name: InsertPushKey :exec
INSERT INTO push_key (public_key, sealed) VALUES ($1, $2) ON CONFLICT DO NOTHING;

-- name: Subscription :one
SELECT * FROM push_subscriptions WHERE session_id = $1;

-- name: Subscribe :exec
WITH earlier AS (DELETE FROM push_subscriptions WHERE endpoint_hash = @endpoint_hash AND session_id <> @session_id)
INSERT INTO push_subscriptions (session_id, endpoint_hash, sealed, language) VALUES (@session_id, @endpoint_hash, @sealed, @language)
ON CONFLICT (user_id, session_id) DO UPDATE SET endpoint_hash = excluded.endpoint_hash, sealed = excluded.sealed, language = excluded.language,
    failure = CASE WHEN push_subscriptions.endpoint_hash = excluded.endpoint_hash THEN push_subscriptions.failure ELSE '' END;

-- name: Unsubscribe :execrows
DELETE FROM push_subscriptions WHERE session_id = $1;

-- name: RecordPush :exec
UPDATE push_subscriptions SET failure = $2 WHERE session_id = $1 AND failure <> $2;

-- name: QueuePushes :exec
INSERT INTO pushes (session_id, item_id, subject, due_at)
SELECT session_id, @item_id, @subject, @due_at FROM push_subscriptions WHERE failure <> 'gone' FOR KEY SHARE
ON CONFLICT (user_id, session_id, item_id) DO UPDATE SET due_at = excluded.due_at, attempts = 0;

-- name: ClaimPush :one
UPDATE pushes SET attempts = attempts + 1, due_at = now() + make_interval(secs => @seconds::float8)
WHERE (session_id, item_id) = (SELECT session_id, item_id FROM pushes WHERE due_at <= now() ORDER BY due_at LIMIT 1 FOR UPDATE SKIP LOCKED)
RETURNING *;

-- name: DropPush :execrows
DELETE FROM pushes WHERE session_id = $1 AND item_id = $2;

-- name: DropPushes :exec
DELETE FROM pushes WHERE item_id = $1;

-- name: DueAcrossTenants :many
SELECT user_id FROM pushes WHERE due_at <= now() GROUP BY user_id ORDER BY min(due_at) LIMIT 500;
