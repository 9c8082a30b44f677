-- +goose Up

CREATE TABLE model_profiles (
    user_id    text NOT NULL REFERENCES users ON DELETE CASCADE,
    profile_id text NOT NULL,
    settings   json NOT NULL,
    sealed_key bytea, -- opens only for this person and the profile's origin
    active     boolean NOT NULL DEFAULT false,
    created_at timestamptz NOT NULL DEFAULT now(),
    PRIMARY KEY (user_id, profile_id)
);
CREATE UNIQUE INDEX ON model_profiles (user_id) WHERE active;
CALL isolate('model_profiles');

-- Private origins, such as a local Ollama, that an administrator opened to profiles.
CREATE TABLE local_model_origins (
    origin text PRIMARY KEY
);
GRANT SELECT, INSERT, DELETE ON local_model_origins TO clark_tenant;

-- One row for each model call. It outlives the conversation, and holds no text.
CREATE TABLE model_usage (
    user_id            text NOT NULL REFERENCES users ON DELETE CASCADE,
    usage_id           text NOT NULL,
    run_id             text NOT NULL,
    profile_id         text NOT NULL,
    model              text NOT NULL,
    input_tokens       bigint NOT NULL,
    output_tokens      bigint NOT NULL,
    cache_read_tokens  bigint NOT NULL,
    cache_write_tokens bigint NOT NULL,
    estimated          boolean NOT NULL, -- the provider reported no counts
    cost               double precision, -- US dollars; NULL when the price is unknown
    created_at         timestamptz NOT NULL DEFAULT now(),
    PRIMARY KEY (user_id, usage_id)
);
CREATE INDEX ON model_usage (user_id, run_id);
CALL isolate('model_usage');
