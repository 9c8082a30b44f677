-- +goose Up

CREATE TABLE preferences (
    user_id    text NOT NULL REFERENCES users ON DELETE CASCADE,
    key        text NOT NULL,
    value      json,          -- NULL for the default
    earlier    json NOT NULL, -- the values that undo goes back through
    revision   bigint NOT NULL,
    updated_at timestamptz NOT NULL DEFAULT now(),
    PRIMARY KEY (user_id, key)
);
CALL isolate('preferences');

-- A background task talks in a conversation of its own, beneath the one it reports to.
ALTER TABLE conversations ADD parent_id text,
    ADD FOREIGN KEY (user_id, parent_id) REFERENCES conversations ON DELETE CASCADE;
CREATE INDEX ON conversations (user_id, parent_id) WHERE parent_id IS NOT NULL;

ALTER TABLE runs ADD title text NOT NULL DEFAULT '',
    ADD parent_conversation_id text,
    ADD wake_at timestamptz; -- when a parked run goes on regardless
CREATE INDEX ON runs (user_id, created_at, run_id);
CREATE INDEX ON runs (user_id, parent_conversation_id) WHERE parent_conversation_id IS NOT NULL;
CREATE INDEX ON runs (wake_at) WHERE status = 'parked';
GRANT SELECT (wake_at) ON runs TO clark_system;

CREATE TABLE grants (
    user_id         text NOT NULL REFERENCES users ON DELETE CASCADE,
    grant_id        text NOT NULL,
    kind            text NOT NULL,
    pattern         text NOT NULL,
    exact           boolean NOT NULL,
    deny            boolean NOT NULL,
    runner_id       text NOT NULL, -- empty for everywhere
    conversation_id text,
    created_at      timestamptz NOT NULL DEFAULT clock_timestamp(),
    PRIMARY KEY (user_id, grant_id),
    FOREIGN KEY (user_id, conversation_id) REFERENCES conversations ON DELETE CASCADE
);
CALL isolate('grants');

-- step names the place in a run that asked, so that the run finds its answer again.
CREATE TABLE approvals (
    user_id     text NOT NULL,
    approval_id text NOT NULL,
    run_id      text NOT NULL,
    step        text NOT NULL,
    operation   json NOT NULL,
    card        json NOT NULL,
    status      text NOT NULL DEFAULT 'pending' CHECK (status IN ('pending', 'granted', 'denied', 'expired', 'cancelled')),
    reason      text NOT NULL DEFAULT '',
    created_at  timestamptz NOT NULL DEFAULT now(),
    expires_at  timestamptz NOT NULL,
    PRIMARY KEY (user_id, approval_id),
    UNIQUE (user_id, run_id, step),
    FOREIGN KEY (user_id, run_id) REFERENCES runs ON DELETE CASCADE
);
CREATE INDEX ON approvals (user_id) WHERE status = 'pending';
CALL isolate('approvals');

-- The ledger. A row is committed before its effect begins, and a step has only one,
-- which is also what makes an approval good for one use.
CREATE TABLE effects (
    user_id    text NOT NULL,
    effect_id  text NOT NULL,
    run_id     text NOT NULL,
    step       text NOT NULL,
    kind       text NOT NULL,
    operation  json NOT NULL,
    status     text NOT NULL DEFAULT 'begun' CHECK (status IN ('begun', 'done', 'unknown', 'reconciled')),
    failed     boolean NOT NULL DEFAULT false,
    outcome    json,
    updated_at timestamptz NOT NULL DEFAULT now(),
    PRIMARY KEY (user_id, effect_id),
    UNIQUE (user_id, run_id, step),
    FOREIGN KEY (user_id, run_id) REFERENCES runs ON DELETE CASCADE
);
CREATE INDEX ON effects (user_id) WHERE status = 'unknown';
CALL isolate('effects');

CREATE TABLE questions (
    user_id     text NOT NULL,
    question_id text NOT NULL,
    run_id      text NOT NULL,
    step        text NOT NULL,
    card        json NOT NULL,
    status      text NOT NULL DEFAULT 'waiting' CHECK (status IN ('waiting', 'answered', 'cancelled', 'expired')),
    answer      json,
    asked_again boolean NOT NULL DEFAULT false,
    created_at  timestamptz NOT NULL DEFAULT clock_timestamp(),
    expires_at  timestamptz NOT NULL,
    PRIMARY KEY (user_id, question_id),
    FOREIGN KEY (user_id, run_id) REFERENCES runs ON DELETE CASCADE
);
CREATE INDEX ON questions (user_id, run_id);
CREATE INDEX ON questions (user_id) WHERE status = 'waiting';
CALL isolate('questions');

-- The trail outlives conversations, and the service cannot alter it.
CREATE TABLE audit_entries (
    user_id         text NOT NULL REFERENCES users ON DELETE CASCADE,
    audit_id        text NOT NULL,
    action          text NOT NULL,
    reason          text NOT NULL,
    description     text NOT NULL,
    category        text NOT NULL,
    origin          text NOT NULL,
    run_id          text NOT NULL,
    conversation_id text NOT NULL,
    created_at      timestamptz NOT NULL DEFAULT clock_timestamp(),
    PRIMARY KEY (user_id, audit_id)
);
CREATE INDEX ON audit_entries (user_id, created_at, audit_id);
CALL isolate('audit_entries');
REVOKE UPDATE, DELETE ON audit_entries FROM clark_tenant;
