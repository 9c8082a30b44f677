-- +goose Up

-- The tile policy itself is a preference.
CREATE TABLE tile_keys (
    user_id    text PRIMARY KEY REFERENCES users ON DELETE CASCADE,
    origin     text NOT NULL,
    sealed_key bytea NOT NULL -- opens only for this person and origin
);
CALL isolate('tile_keys');
