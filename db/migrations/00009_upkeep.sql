-- +goose Up

ALTER TABLE installation
    ADD next_key_fingerprint text, -- while stored values may be under either of two keys
    ADD pruned_at timestamptz;
GRANT UPDATE ON push_key TO clark_tenant;

-- The key that each running node seals with. A rotation waits until all agree.
CREATE TABLE node_keys (
    node_id         text PRIMARY KEY,
    key_fingerprint text NOT NULL,
    expires_at      timestamptz NOT NULL
);
GRANT SELECT, INSERT, UPDATE, DELETE ON node_keys TO clark_tenant;

-- How many days each kind of record is kept. Zero, or no row, is for ever.
CREATE TABLE retention (
    only_row      boolean PRIMARY KEY DEFAULT true CHECK (only_row),
    conversations integer NOT NULL,
    journals      integer NOT NULL,
    audit         integer NOT NULL,
    usage         integer NOT NULL,
    notices       integer NOT NULL
);
GRANT SELECT, INSERT, UPDATE ON retention TO clark_tenant;

CREATE FUNCTION run_unfinished(id text) RETURNS boolean LANGUAGE sql STABLE
    RETURN EXISTS (SELECT FROM runs
        WHERE user_id = current_user_id() AND run_id = id AND status IN ('queued', 'ready', 'running', 'parked'));

-- The service cannot delete from the audit trail. This removes only what has outlived its retention.
-- +goose StatementBegin
CREATE FUNCTION prune_audit(batch integer) RETURNS bigint LANGUAGE sql SECURITY DEFINER
BEGIN ATOMIC
    WITH pruned AS (
        DELETE FROM audit_entries WHERE user_id = current_user_id() AND audit_id IN (
            SELECT audit_id FROM audit_entries
            WHERE user_id = current_user_id() AND NOT run_unfinished(run_id)
                AND created_at < (SELECT now() - make_interval(days => audit) FROM retention WHERE audit > 0)
            LIMIT batch)
        RETURNING 1)
    SELECT count(*) FROM pruned;
END;
-- +goose StatementEnd
REVOKE ALL ON FUNCTION prune_audit FROM PUBLIC;
GRANT EXECUTE ON FUNCTION prune_audit TO clark_tenant;
