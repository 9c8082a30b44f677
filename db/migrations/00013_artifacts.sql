-- +goose Up

-- A file: one that the person attached, or one that Clark made or fetched. Once
-- finalized it never changes.
CREATE TABLE artifacts (
    user_id         text NOT NULL,
    artifact_id     text NOT NULL,
    conversation_id text NOT NULL,
    source          text NOT NULL,
    source_detail   text NOT NULL, -- the origin that it was fetched from, or the widget that wrote it
    name            text NOT NULL,
    media_type      text NOT NULL, -- as declared, and once finalized, as sniffed
    size_bytes      bigint NOT NULL DEFAULT 0,
    finalized       boolean NOT NULL DEFAULT false,
    sha256          text NOT NULL DEFAULT '',
    seconds         double precision NOT NULL DEFAULT 0,
    width           integer NOT NULL DEFAULT 0,
    height          integer NOT NULL DEFAULT 0,
    pages           integer NOT NULL DEFAULT 0,
    -- What a model reads, where that is not the content itself: its text, or a small picture.
    derived_bytes   bigint NOT NULL DEFAULT 0,
    truncated       boolean NOT NULL DEFAULT false,
    problem         text NOT NULL DEFAULT '', -- why it cannot be read
    created_at      timestamptz NOT NULL DEFAULT clock_timestamp(),
    PRIMARY KEY (user_id, artifact_id),
    FOREIGN KEY (user_id, conversation_id) REFERENCES conversations ON DELETE CASCADE
);
CREATE INDEX ON artifacts (user_id, conversation_id);
CREATE INDEX ON artifacts (user_id, created_at, artifact_id);
CALL isolate('artifacts');

CREATE TABLE artifact_chunks (
    user_id     text NOT NULL,
    artifact_id text NOT NULL,
    derived     boolean NOT NULL,
    start       bigint NOT NULL,
    data        bytea NOT NULL,
    PRIMARY KEY (user_id, artifact_id, derived, start),
    FOREIGN KEY (user_id, artifact_id) REFERENCES artifacts ON DELETE CASCADE
);
-- Most files are compressed already.
ALTER TABLE artifact_chunks ALTER data SET STORAGE EXTERNAL;
CALL isolate('artifact_chunks');
