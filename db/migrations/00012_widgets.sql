-- +goose Up

-- So that a timeline asks for pins only when there are any.
ALTER TABLE conversations ADD pin_count integer NOT NULL DEFAULT 0;

-- A dataset never changes. Its cells are text, which keeps every digit of a number.
CREATE TABLE datasets (
    user_id         text NOT NULL,
    dataset_id      text NOT NULL,
    conversation_id text NOT NULL,
    name            text NOT NULL,
    columns         json NOT NULL,
    row_count       integer NOT NULL,
    cells           json NOT NULL,
    created_at      timestamptz NOT NULL DEFAULT clock_timestamp(),
    PRIMARY KEY (user_id, dataset_id),
    FOREIGN KEY (user_id, conversation_id) REFERENCES conversations ON DELETE CASCADE
);
CREATE INDEX ON datasets (user_id, conversation_id);
CALL isolate('datasets');

CREATE TABLE widgets (
    user_id         text NOT NULL,
    instance_id     text NOT NULL,
    conversation_id text NOT NULL,
    kind            text NOT NULL,
    props           json NOT NULL,
    state           json NOT NULL,
    data            json NOT NULL, -- what is drawn of its datasets, so that a read needs none of them
    revision        bigint NOT NULL DEFAULT 1,
    props_revision  bigint NOT NULL DEFAULT 1, -- the revision that brought these props
    state_revision  bigint NOT NULL DEFAULT 0,
    view_sequence   bigint NOT NULL DEFAULT 0, -- of the last light write
    -- Whose turn wrote the props. Their actions run no stronger than that.
    origin          text NOT NULL,
    scopes          text[] NOT NULL,
    token_id        text NOT NULL,
    -- The run that the last bound action began, what it calls, and the part that asked.
    run_id          text NOT NULL DEFAULT '',
    run_calls       json NOT NULL DEFAULT '[]',
    run_part        text NOT NULL DEFAULT '',
    pin_id          text NOT NULL DEFAULT '',
    pin_mode        text NOT NULL DEFAULT '',
    used_at         timestamptz, -- by the person
    PRIMARY KEY (user_id, instance_id),
    FOREIGN KEY (user_id, conversation_id) REFERENCES conversations ON DELETE CASCADE
);
CREATE INDEX ON widgets (user_id, conversation_id);
CALL isolate('widgets');

-- A widget's latest actions, so that repeating one does nothing.
CREATE TABLE widget_invocations (
    user_id       text NOT NULL,
    instance_id   text NOT NULL,
    invocation_id text NOT NULL,
    digest        bytea NOT NULL,
    revision      bigint NOT NULL,
    run_id        text NOT NULL,
    PRIMARY KEY (user_id, instance_id, invocation_id),
    FOREIGN KEY (user_id, instance_id) REFERENCES widgets ON DELETE CASCADE
);
CALL isolate('widget_invocations');

-- What became of the run of a widget's action, or NULL if there is no such run.
CREATE FUNCTION action_outcome(id text) RETURNS text LANGUAGE sql STABLE STRICT
    RETURN (SELECT CASE
        WHEN EXISTS (SELECT FROM effects WHERE effects.run_id = id AND effects.status = 'unknown') THEN 'uncertain'
        WHEN runs.status = 'parked' THEN 'approval-required'
        WHEN runs.status IN ('queued', 'ready', 'running') THEN 'background'
        WHEN runs.status = 'done' THEN 'done'
        -- It was stopped in the middle of an effect, and the person has said that it happened.
        WHEN runs.status = 'stopped' AND EXISTS (
            SELECT FROM effects WHERE effects.run_id = id AND effects.status = 'reconciled' AND NOT effects.failed) THEN 'done'
        ELSE 'failed' END
    FROM runs WHERE runs.user_id = current_user_id() AND runs.run_id = id);
