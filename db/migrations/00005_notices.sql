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
    conversation_id text,
    run_id          text NOT NULL,
    question_id     text NOT NULL,
    created_at      timestamptz NOT NULL DEFAULT clock_timestamp(),
    read_at         timestamptz,
    snoozed_until   timestamptz,
    dismissed_at    timestamptz,
    followed_up     boolean NOT NULL DEFAULT false, -- retried, or asked again
    PRIMARY KEY (user_id, notice_id),
    FOREIGN KEY (user_id, conversation_id) REFERENCES conversations ON DELETE CASCADE
);
CREATE INDEX ON notices (user_id, created_at, notice_id);
CALL isolate('notices');

CREATE TABLE suppressed_subjects (
    user_id text NOT NULL REFERENCES users ON DELETE CASCADE,
    subject text NOT NULL,
    PRIMARY KEY (user_id, subject)
);
CALL isolate('suppressed_subjects');

-- The installation's VAPID key.
CREATE TABLE push_key (
    only_row   boolean PRIMARY KEY DEFAULT true CHECK (only_row),
    public_key text NOT NULL,
    sealed     bytea NOT NULL
);
GRANT SELECT, INSERT ON push_key TO clark_tenant;

-- A subscription belongs to a sign-in, and ends with it.
CREATE TABLE push_subscriptions (
    user_id       text NOT NULL,
    session_id    text NOT NULL,
    endpoint_hash bytea NOT NULL,
    sealed        bytea NOT NULL,
    language      text NOT NULL,
    failure       text NOT NULL DEFAULT '', -- of the last push
    PRIMARY KEY (user_id, session_id),
    FOREIGN KEY (user_id, session_id) REFERENCES sessions ON DELETE CASCADE
);
CALL isolate('push_subscriptions');

-- The outbox. A row is committed with its item, and a node claims it by putting it off.
CREATE TABLE pushes (
    user_id    text NOT NULL,
    session_id text NOT NULL,
    item_id    text NOT NULL,
    subject    text NOT NULL,
    attempts   integer NOT NULL DEFAULT 0,
    due_at     timestamptz NOT NULL,
    PRIMARY KEY (user_id, session_id, item_id),
    FOREIGN KEY (user_id, session_id) REFERENCES push_subscriptions ON DELETE CASCADE
);
CREATE INDEX ON pushes (due_at);
CALL isolate('pushes');
GRANT SELECT (user_id, due_at) ON pushes TO clark_system;
CREATE POLICY system ON pushes FOR SELECT TO clark_system USING (true);
