-- +goose Up
-- What a run cost: its tokens, its requests, and the size of each result. N1 derives it.
CREATE TABLE usages (
    project text NOT NULL,
    id      text NOT NULL,
    usage   json NOT NULL,
    PRIMARY KEY (project, id),
    FOREIGN KEY (project, id) REFERENCES experiences ON DELETE CASCADE
);

-- What a search looks through. Its words are in lower case, with one space around each.
CREATE TABLE run_words (
    project  text        NOT NULL,
    id       text        NOT NULL,
    revision integer     NOT NULL, -- the run's, when it was read
    task_id  text        NOT NULL,
    at       timestamptz NOT NULL,
    title    text        NOT NULL,
    words    text        NOT NULL,
    PRIMARY KEY (project, id),
    FOREIGN KEY (project, id) REFERENCES experiences ON DELETE CASCADE
);
CREATE INDEX run_words_by_task ON run_words (project, task_id, at);

-- The words are split already, so that flags, paths and numbers are found. The cost keeps the planner from calling this on each row.
-- +goose StatementBegin
CREATE FUNCTION lexemes_of(project text, words text) RETURNS tsvector LANGUAGE plpgsql IMMUTABLE PARALLEL SAFE COST 100000 AS $$
BEGIN
    RETURN pg_catalog.array_to_tsvector(pg_catalog.array_remove(pg_catalog.string_to_array('/' || project || words, ' '), ''));
END $$;
-- +goose StatementEnd
CREATE INDEX run_words_by_word ON run_words USING gin (lexemes_of(project, words)) WITH (gin_pending_list_limit = 1024);

ALTER TABLE run_outlines DROP COLUMN words;
