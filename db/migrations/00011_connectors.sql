-- +goose Up

-- The MCP servers that a person uses: a remote one has an origin, and any other a command.
-- Sealed values open only for this person, connector and origin.
CREATE TABLE connectors (
    user_id         text NOT NULL REFERENCES users ON DELETE CASCADE,
    connector_id    text NOT NULL,
    name            text NOT NULL,
    origin          text NOT NULL,
    path            text NOT NULL, -- without the query, which may hold a key
    header          text NOT NULL, -- the name of the one that carries a key, or ''
    sealed_access   bytea, -- the whole URL and the key
    sealed_grant    bytea, -- OAuth's client and tokens
    sealed_sign_in  bytea, -- a sign-in that has begun
    sign_in_hash    bytea, -- of its state
    grant_version   bigint NOT NULL DEFAULT 0,
    refreshing_to   timestamptz NOT NULL DEFAULT 'epoch', -- until then, one node is refreshing the grant
    needs_sign_in   boolean NOT NULL DEFAULT false,
    wanted_scope    text NOT NULL DEFAULT '', -- what the server last said was missing
    runner_id       text NOT NULL,
    command         text NOT NULL,
    directory       text NOT NULL,
    secrets         text[] NOT NULL,
    trust_hints     boolean NOT NULL,
    timeout_seconds integer NOT NULL,
    revision        bigint NOT NULL DEFAULT 1, -- rises when open sessions no longer stand
    fault           text NOT NULL DEFAULT '',
    listed_at       timestamptz,
    created_at      timestamptz NOT NULL DEFAULT now(),
    PRIMARY KEY (user_id, connector_id),
    UNIQUE (user_id, name)
);
CALL isolate('connectors');

-- A tool is on while the definition that the person accepted is the server's present one.
CREATE TABLE connector_tools (
    user_id         text NOT NULL,
    connector_id    text NOT NULL,
    name            text NOT NULL, -- as a model calls it
    definition      json NOT NULL,
    digest          text NOT NULL,
    accepted        json,
    accepted_digest text NOT NULL DEFAULT '',
    reviewed_digest text NOT NULL DEFAULT '', -- as it was when the person last chose tools
    PRIMARY KEY (user_id, connector_id, name),
    FOREIGN KEY (user_id, connector_id) REFERENCES connectors ON DELETE CASCADE
);
CALL isolate('connector_tools');
