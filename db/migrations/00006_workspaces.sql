-- +goose Up

-- The runners that host sandboxes. The node at node_url holds the link, for as long
-- as it keeps seen_at fresh.
CREATE TABLE hosted_runners (
    runner_id   text PRIMARY KEY,
    name        text NOT NULL UNIQUE,
    built_in    boolean NOT NULL,
    secret_hash bytea UNIQUE, -- NULL when built in or revoked
    unavailable text NOT NULL DEFAULT '',
    warnings    text[] NOT NULL DEFAULT '{}',
    link_id     text NOT NULL DEFAULT '',
    node_url    text NOT NULL DEFAULT '',
    seen_at     timestamptz,
    created_at  timestamptz NOT NULL DEFAULT now()
);
GRANT SELECT, INSERT, UPDATE, DELETE ON hosted_runners TO clark_tenant;

-- Which hosted runner keeps a person's files.
CREATE TABLE workspaces (
    user_id   text PRIMARY KEY REFERENCES users ON DELETE CASCADE,
    runner_id text NOT NULL
);
CALL isolate('workspaces');

-- People's own machines, linked as hosted runners are.
CREATE TABLE machines (
    user_id         text NOT NULL REFERENCES users ON DELETE CASCADE,
    runner_id       text NOT NULL,
    name            text NOT NULL,
    hostname        text NOT NULL,
    os              text NOT NULL,
    secret_hash     bytea NOT NULL,
    confirmed_roots text[] NOT NULL,
    roots           text[] NOT NULL, -- those it last offered, all within the confirmed ones
    unavailable     text NOT NULL DEFAULT '',
    warnings        text[] NOT NULL DEFAULT '{}',
    link_id         text NOT NULL DEFAULT '',
    node_url        text NOT NULL DEFAULT '',
    seen_at         timestamptz,
    created_at      timestamptz NOT NULL DEFAULT now(),
    PRIMARY KEY (user_id, runner_id),
    UNIQUE (user_id, secret_hash)
);
CALL isolate('machines');

-- Machines that wait for somebody to confirm their code.
CREATE TABLE pairings (
    secret_hash  bytea PRIMARY KEY,
    code_hash    bytea NOT NULL UNIQUE,
    name         text NOT NULL,
    hostname     text NOT NULL,
    os           text NOT NULL,
    roots        text[] NOT NULL,
    address      text NOT NULL,
    replaces     text NOT NULL, -- the machine whose credential came with the request, or ''
    confirmed_by text NOT NULL DEFAULT '',
    expires_at   timestamptz NOT NULL
);
GRANT SELECT, INSERT, UPDATE, DELETE ON pairings TO clark_tenant;

CREATE TABLE projects (
    user_id    text NOT NULL REFERENCES users ON DELETE CASCADE,
    project_id text NOT NULL,
    name       text NOT NULL,
    runner_id  text NOT NULL, -- a machine's, or 'sandbox'
    path       text NOT NULL,
    created_at timestamptz NOT NULL DEFAULT now(),
    PRIMARY KEY (user_id, project_id)
);
CALL isolate('projects');

CREATE TABLE secrets (
    user_id    text NOT NULL REFERENCES users ON DELETE CASCADE,
    name       text NOT NULL,
    sealed     bytea NOT NULL, -- opens only for this person and name
    updated_at timestamptz NOT NULL DEFAULT now(),
    PRIMARY KEY (user_id, name)
);
CALL isolate('secrets');

CREATE TABLE allowed_hosts (
    user_id      text NOT NULL REFERENCES users ON DELETE CASCADE,
    host_id      text NOT NULL,
    host         text NOT NULL,
    git_origin   text NOT NULL DEFAULT '',
    git_user     text NOT NULL DEFAULT '',
    sealed_token bytea, -- opens only for this person and git_origin
    created_at   timestamptz NOT NULL DEFAULT now(),
    PRIMARY KEY (user_id, host_id),
    UNIQUE (user_id, host)
);
CALL isolate('allowed_hosts');

-- What the proxy lets one process do beyond the allowed hosts, and what it refused it.
CREATE TABLE process_egress (
    user_id       text NOT NULL REFERENCES users ON DELETE CASCADE,
    process_id    text NOT NULL,
    may_push      boolean NOT NULL DEFAULT false,
    blocked_push  boolean NOT NULL DEFAULT false,
    blocked_hosts text[] NOT NULL DEFAULT '{}',
    created_at    timestamptz NOT NULL DEFAULT now(),
    PRIMARY KEY (user_id, process_id)
);
CALL isolate('process_egress');

-- The version of a file that the model last read or wrote in a conversation.
CREATE TABLE seen_files (
    user_id         text NOT NULL,
    conversation_id text NOT NULL,
    place_hash      bytea NOT NULL, -- of the runner and the path, which can outgrow an index
    digest          text NOT NULL,
    PRIMARY KEY (user_id, conversation_id, place_hash),
    FOREIGN KEY (user_id, conversation_id) REFERENCES conversations ON DELETE CASCADE
);
CALL isolate('seen_files');
