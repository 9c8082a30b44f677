-- +goose Up

-- Clients that registered themselves. One registration can serve many people.
CREATE TABLE oauth_clients (
    client_id     text PRIMARY KEY,
    name          text NOT NULL,
    redirect_uris text[] NOT NULL,
    used          boolean NOT NULL DEFAULT false, -- someone has consented to it
    expires_at    timestamptz NOT NULL
);
CREATE INDEX ON oauth_clients (expires_at) WHERE NOT used;
GRANT SELECT, INSERT, UPDATE, DELETE ON oauth_clients TO clark_tenant;

-- A person's consent to one client. Runs name it where they would name a token.
CREATE TABLE connected_apps (
    user_id        text NOT NULL REFERENCES users ON DELETE CASCADE,
    app_id         text NOT NULL,
    client_id      text NOT NULL,
    name           text NOT NULL,
    audience       text NOT NULL CHECK (audience IN ('mcp', 'server')),
    scopes         text[] NOT NULL,
    code_hash      bytea NOT NULL, -- kept once spent, to know a replay
    code_challenge text NOT NULL,
    redirect_uri   text NOT NULL,
    family_hash    bytea, -- of the part that its refresh tokens share; NULL until the code is spent
    created_at     timestamptz NOT NULL DEFAULT now(),
    last_used_at   timestamptz,
    expires_at     timestamptz NOT NULL,
    PRIMARY KEY (user_id, app_id),
    UNIQUE (user_id, code_hash),
    UNIQUE (user_id, family_hash)
);
CALL isolate('connected_apps');

CREATE TABLE app_tokens (
    user_id     text NOT NULL,
    secret_hash bytea NOT NULL,
    app_id      text NOT NULL,
    kind        text NOT NULL CHECK (kind IN ('access', 'refresh')),
    scopes      text[] NOT NULL,
    created_at  timestamptz NOT NULL DEFAULT clock_timestamp(),
    expires_at  timestamptz, -- NULL lasts as long as its app
    PRIMARY KEY (user_id, secret_hash),
    FOREIGN KEY (user_id, app_id) REFERENCES connected_apps ON DELETE CASCADE
);
CREATE INDEX ON app_tokens (user_id, app_id);
CALL isolate('app_tokens');

-- Terminals that wait for a person to enter their code.
CREATE TABLE device_codes (
    secret_hash bytea PRIMARY KEY,
    code_hash   bytea NOT NULL UNIQUE,
    name        text NOT NULL,
    address     text NOT NULL,
    scopes      text[] NOT NULL,
    decided_by  text NOT NULL DEFAULT '',
    granted     boolean NOT NULL DEFAULT false,
    expires_at  timestamptz NOT NULL
);
GRANT SELECT, INSERT, UPDATE, DELETE ON device_codes TO clark_tenant;
