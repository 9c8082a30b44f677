-- +goose Up

-- The person whose transaction this is, or NULL, which matches no row.
CREATE FUNCTION current_user_id() RETURNS text LANGUAGE sql STABLE PARALLEL SAFE
    RETURN nullif(current_setting('clark.user_id', true), '');

-- Every table with a user_id passes through here.
-- +goose StatementBegin
CREATE PROCEDURE isolate(tenant_table regclass) LANGUAGE plpgsql AS $$
BEGIN
    EXECUTE format('ALTER TABLE %s ALTER user_id SET DEFAULT current_user_id(),
        ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY', tenant_table);
    EXECUTE format('CREATE POLICY tenant ON %s TO clark_tenant
        USING (user_id = current_user_id())', tenant_table);
    EXECUTE format('GRANT SELECT, INSERT, UPDATE, DELETE ON %s TO clark_tenant', tenant_table);
END $$;
-- +goose StatementEnd

-- The one row that describes this installation.
CREATE TABLE installation (
    only_row        boolean PRIMARY KEY DEFAULT true CHECK (only_row),
    installation_id text NOT NULL,
    key_fingerprint text NOT NULL,
    sign_up         text NOT NULL DEFAULT 'invite' CHECK (sign_up IN ('invite', 'open', 'closed')),
    operator_id     text,
    created_at      timestamptz NOT NULL DEFAULT now()
);
GRANT SELECT, INSERT, UPDATE ON installation TO clark_tenant;

CREATE TABLE users (
    user_id    text PRIMARY KEY,
    name       text NOT NULL,
    admin      boolean NOT NULL,
    created_at timestamptz NOT NULL DEFAULT now()
);
CALL isolate('users');
GRANT SELECT ON users TO clark_system;
CREATE POLICY system ON users FOR SELECT TO clark_system USING (true);

CREATE TABLE passkeys (
    user_id       text NOT NULL REFERENCES users ON DELETE CASCADE,
    passkey_id    text NOT NULL,
    credential_id bytea NOT NULL,
    credential    json NOT NULL,
    name          text NOT NULL,
    created_at    timestamptz NOT NULL DEFAULT now(),
    last_used_at  timestamptz,
    PRIMARY KEY (user_id, passkey_id),
    UNIQUE (user_id, credential_id)
);
CALL isolate('passkeys');

CREATE TABLE sessions (
    user_id      text NOT NULL,
    session_id   text NOT NULL,
    secret_hash  bytea NOT NULL,
    passkey_id   text NOT NULL,
    device       text NOT NULL,
    address      text NOT NULL,
    created_at   timestamptz NOT NULL DEFAULT now(),
    last_seen_at timestamptz NOT NULL DEFAULT now(),
    expires_at   timestamptz NOT NULL,
    PRIMARY KEY (user_id, session_id),
    UNIQUE (user_id, secret_hash),
    FOREIGN KEY (user_id, passkey_id) REFERENCES passkeys ON DELETE CASCADE
);
CALL isolate('sessions');

CREATE TABLE tokens (
    user_id      text NOT NULL REFERENCES users ON DELETE CASCADE,
    token_id     text NOT NULL,
    secret_hash  bytea NOT NULL,
    name         text NOT NULL,
    scopes       text[] NOT NULL,
    created_at   timestamptz NOT NULL DEFAULT now(),
    expires_at   timestamptz,
    last_used_at timestamptz,
    PRIMARY KEY (user_id, token_id),
    UNIQUE (user_id, secret_hash)
);
CALL isolate('tokens');

-- Single-use links at which an existing person creates a passkey.
CREATE TABLE enrolment_links (
    user_id     text NOT NULL REFERENCES users ON DELETE CASCADE,
    secret_hash bytea NOT NULL,
    expires_at  timestamptz NOT NULL,
    PRIMARY KEY (user_id, secret_hash)
);
CALL isolate('enrolment_links');

-- A code is typed without a name, so finding its owner crosses tenants.
CREATE TABLE recovery_codes (
    user_id   text NOT NULL REFERENCES users ON DELETE CASCADE,
    code_hash bytea NOT NULL,
    PRIMARY KEY (user_id, code_hash)
);
CREATE INDEX ON recovery_codes (code_hash);
CALL isolate('recovery_codes');
GRANT SELECT ON recovery_codes TO clark_system;
CREATE POLICY system ON recovery_codes FOR SELECT TO clark_system USING (true);

-- A challenge is stored only once it has been answered, to refuse a replay.
CREATE TABLE spent_challenges (
    user_id    text NOT NULL REFERENCES users ON DELETE CASCADE,
    challenge  text NOT NULL,
    expires_at timestamptz NOT NULL,
    PRIMARY KEY (user_id, challenge)
);
CALL isolate('spent_challenges');

-- Single-use links at which a new person creates an account.
CREATE TABLE invitations (
    secret_hash bytea PRIMARY KEY,
    expires_at  timestamptz NOT NULL
);
GRANT SELECT, INSERT, DELETE ON invitations TO clark_tenant;
