-- +goose Up

ALTER TABLE users ADD suspended_at timestamptz;
CREATE INDEX ON users (created_at, user_id);
CREATE INDEX ON users (suspended_at) WHERE suspended_at IS NOT NULL;

ALTER TABLE invitations ADD invitation_id text NOT NULL UNIQUE DEFAULT gen_random_uuid()::text,
    ADD note text NOT NULL DEFAULT '',
    ADD created_at timestamptz NOT NULL DEFAULT now();

-- The models that everyone can pick. The row 'operator' holds only the prices of CLARK_MODEL.
CREATE TABLE shared_models (
    profile_id text PRIMARY KEY,
    settings   json NOT NULL,
    sealed_key bytea, -- opens only for a shared model at the profile's origin
    is_default boolean NOT NULL DEFAULT false,
    created_at timestamptz NOT NULL DEFAULT now(),
    EXCLUDE (is_default WITH =) WHERE (is_default) DEFERRABLE
);
INSERT INTO shared_models (profile_id, settings) VALUES ('operator', '{}');
GRANT SELECT, INSERT, UPDATE, DELETE ON shared_models TO clark_tenant;

-- The shared model that a person picked. It may have been removed since.
CREATE TABLE model_picks (
    user_id    text PRIMARY KEY REFERENCES users ON DELETE CASCADE,
    profile_id text NOT NULL
);
CALL isolate('model_picks');

-- model_usage, added up by the day in UTC. Reports and quotas read only this.
CREATE TABLE usage_days (
    user_id        text NOT NULL REFERENCES users ON DELETE CASCADE,
    day            date NOT NULL,
    model          text NOT NULL,
    shared         boolean NOT NULL, -- the operator pays, not the person
    calls          bigint NOT NULL,
    unpriced_calls bigint NOT NULL,
    input_tokens   bigint NOT NULL,
    output_tokens  bigint NOT NULL,
    priced_cost    double precision NOT NULL,
    PRIMARY KEY (user_id, day, model, shared)
);
CREATE INDEX ON usage_days (day);
CALL isolate('usage_days');
GRANT SELECT (user_id, day, model, shared, calls, unpriced_calls, input_tokens, output_tokens, priced_cost) ON usage_days TO clark_system;
CREATE POLICY system ON usage_days FOR SELECT TO clark_system USING (true);

CREATE TABLE default_quotas (
    only_row boolean PRIMARY KEY DEFAULT true CHECK (only_row),
    quotas   json NOT NULL
);
INSERT INTO default_quotas (quotas) VALUES ('{}');
GRANT SELECT, UPDATE ON default_quotas TO clark_tenant;

CREATE TABLE personal_quotas (
    user_id text PRIMARY KEY REFERENCES users ON DELETE CASCADE,
    quotas  json NOT NULL
);
CALL isolate('personal_quotas');

ALTER TABLE conversations ADD stored_bytes bigint NOT NULL DEFAULT 0;

-- Whether the person's working runs, this transaction's included, are within a limit. A
-- function, because the count that follows the lock needs a snapshot of its own. The
-- count before it keeps a flood that will be refused from queueing for the lock.
-- +goose StatementBegin
CREATE FUNCTION working_runs_within(most bigint) RETURNS boolean LANGUAGE plpgsql VOLATILE AS $$
BEGIN
    IF (SELECT count(*) FROM runs WHERE status IN ('ready', 'running')) > most THEN
        RETURN false;
    END IF;
    PERFORM pg_advisory_xact_lock(hashtextextended(current_user_id() || '/working runs', 0));
    RETURN (SELECT count(*) FROM runs WHERE status IN ('ready', 'running')) <= most;
END $$;
-- +goose StatementEnd
