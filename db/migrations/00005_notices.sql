-- +goose Up

CREATE TABLE notices (
    user_id         text NOT NULL REFERENCES users ON DELETE CASCADE,
    notice_id       text NOT NULL,
    subject         text NOT NULL,
    source_kind     text NOT NULL,
    category        text NOT NULL,
    severity        text NOT NULL,
    title           text NOT NULL,
    body            text NOT NULL,
    conversation_id text NOT NULL,
    run_id          text NOT NULL,
    question_id     text NOT NULL,
    created_at      timestamptz NOT NULL DEFAULT clock_timestamp(),
    read_at         timestamptz,
    PRIMARY KEY (user_id, notice_id),
    FOREIGN KEY (user_id, conversation_id) REFERENCES conversations ON DELETE CASCADE
);
CREATE INDEX ON notices (user_id, created_at, notice_id);
CALL isolate('notices');
