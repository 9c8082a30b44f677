-- +goose Up

CREATE TABLE conversations (
    user_id         text NOT NULL REFERENCES users ON DELETE CASCADE,
    conversation_id text NOT NULL,
    title           text NOT NULL,
    -- Counters, so that no read grows with the conversation.
    last_sequence   bigint NOT NULL DEFAULT 0,
    message_count   bigint NOT NULL DEFAULT 0,
    turn_count      bigint NOT NULL DEFAULT 0,
    change_count    bigint NOT NULL DEFAULT 0,
    created_at      timestamptz NOT NULL DEFAULT now(),
    updated_at      timestamptz NOT NULL DEFAULT now(),
    PRIMARY KEY (user_id, conversation_id)
);
CREATE INDEX ON conversations (user_id, updated_at, conversation_id);
CALL isolate('conversations');

-- Documents are json, not jsonb: providers need a tool call's arguments back
-- byte for byte.
CREATE TABLE messages (
    user_id         text NOT NULL,
    conversation_id text NOT NULL,
    message_id      text NOT NULL,
    sequence        bigint, -- NULL while the message is queued
    role            text NOT NULL,
    blocks          json NOT NULL, -- what people see
    transcript      json,          -- what a model is sent again, where that differs
    run_id          text NOT NULL,
    origin          text NOT NULL,
    replaced        boolean NOT NULL DEFAULT false, -- by an edit or a retry
    created_at      timestamptz NOT NULL DEFAULT clock_timestamp(),
    PRIMARY KEY (user_id, conversation_id, message_id),
    FOREIGN KEY (user_id, conversation_id) REFERENCES conversations ON DELETE CASCADE
);
CREATE UNIQUE INDEX ON messages (user_id, conversation_id, sequence) WHERE NOT replaced;
CREATE INDEX ON messages (user_id, run_id);
CALL isolate('messages');

-- The last checkpoint of the reply that a conversation is writing.
CREATE TABLE drafts (
    user_id         text NOT NULL,
    conversation_id text NOT NULL,
    draft           json NOT NULL,
    PRIMARY KEY (user_id, conversation_id),
    FOREIGN KEY (user_id, conversation_id) REFERENCES conversations ON DELETE CASCADE
);
CALL isolate('drafts');

CREATE TABLE runs (
    user_id         text NOT NULL REFERENCES users ON DELETE CASCADE,
    run_id          text NOT NULL,
    kind            text NOT NULL,
    lane            text NOT NULL, -- runs of one lane work one at a time, in order
    conversation_id text,
    status          text NOT NULL
        CHECK (status IN ('queued', 'ready', 'running', 'parked', 'done', 'failed', 'stopped')),
    outcome         text NOT NULL DEFAULT '',
    origin          text NOT NULL,
    scopes          text[] NOT NULL,
    token_id        text NOT NULL, -- empty for a person's run
    request_key     text,
    request_digest  bytea,
    owner           text NOT NULL DEFAULT '', -- the node that runs it
    epoch           bigint NOT NULL DEFAULT 0, -- rises with each claim
    mishaps         integer NOT NULL DEFAULT 0, -- claims that ended in a crash or an error
    stop_requested  boolean NOT NULL DEFAULT false,
    created_at      timestamptz NOT NULL DEFAULT clock_timestamp(),
    updated_at      timestamptz NOT NULL DEFAULT now(),
    PRIMARY KEY (user_id, run_id),
    FOREIGN KEY (user_id, conversation_id) REFERENCES conversations ON DELETE CASCADE
);
CREATE UNIQUE INDEX ON runs (user_id, lane) WHERE status IN ('ready', 'running');
CREATE UNIQUE INDEX ON runs (user_id, lane, request_key) WHERE request_key IS NOT NULL;
CREATE INDEX ON runs (user_id, conversation_id, status);
CREATE INDEX ON runs (user_id, lane, created_at) WHERE status IN ('queued', 'ready', 'running', 'parked');
CALL isolate('runs');
-- Nodes look across tenants for runs that lost their owner, and then act as the tenant.
GRANT SELECT (user_id, run_id, lane, status, owner, epoch, stop_requested, updated_at) ON runs TO clark_system;
CREATE POLICY system ON runs FOR SELECT TO clark_system USING (true);

-- The journal: what a run has finished, so that a takeover does not repeat it.
CREATE TABLE run_steps (
    user_id    text NOT NULL,
    run_id     text NOT NULL,
    position   integer NOT NULL,
    kind       text NOT NULL,
    data       json NOT NULL,
    created_at timestamptz NOT NULL DEFAULT now(),
    PRIMARY KEY (user_id, run_id, position),
    FOREIGN KEY (user_id, run_id) REFERENCES runs ON DELETE CASCADE
);
CALL isolate('run_steps');

CREATE TABLE node_leases (
    node_id    text PRIMARY KEY,
    expires_at timestamptz NOT NULL
);
GRANT SELECT, INSERT, UPDATE, DELETE ON node_leases TO clark_system;
