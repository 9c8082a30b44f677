-- +goose Up

-- Records are linked under their repository's lock, so this is the order of their commits, which embedding follows.
ALTER TABLE decision_terms ADD linked_at timestamptz NOT NULL DEFAULT 'epoch';
ALTER TABLE decision_terms ALTER linked_at SET DEFAULT clock_timestamp();
CREATE INDEX ON decision_terms (user_id, repository_id, linked_at, number) WHERE linked_at IS NOT NULL; -- only for embedding

-- A record's meaning goes with its words: when it is corrected, rejected or set aside.
CREATE TABLE decision_vectors (
    user_id       text NOT NULL,
    repository_id text NOT NULL,
    number        bigint NOT NULL,
    signs         bit varying NOT NULL, -- one for each dimension, to shortlist by
    vector        real[] NOT NULL,
    PRIMARY KEY (user_id, repository_id, number),
    FOREIGN KEY (user_id, repository_id, number) REFERENCES decision_terms ON DELETE CASCADE
) WITH (toast_tuple_target = 512);
ALTER TABLE decision_vectors ALTER vector SET STORAGE EXTERNAL, ALTER signs SET STORAGE MAIN;
CALL isolate('decision_vectors');

-- The model that made a repository's vectors, and the last record that it was given.
CREATE TABLE decision_embedding_marks (
    user_id       text NOT NULL,
    repository_id text NOT NULL,
    model         text NOT NULL,
    linked_at     timestamptz NOT NULL,
    number        bigint NOT NULL,
    PRIMARY KEY (user_id, repository_id),
    FOREIGN KEY (user_id, repository_id) REFERENCES repositories ON DELETE CASCADE
);
CALL isolate('decision_embedding_marks');
