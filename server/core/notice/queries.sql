-- name: Insert :exec
INSERT INTO notices (notice_id, subject, source_kind, category, severity, title, body, conversation_id, run_id, question_id)
VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10);
