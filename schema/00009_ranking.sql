-- +goose Up
CREATE TABLE rankings (
    project  text NOT NULL,
    version  integer NOT NULL,
    embedder text NOT NULL,
    seen     bigint NOT NULL, -- the last run ordinal that existed when it was made
    ranker   json NOT NULL,
    report   jsonb NOT NULL,
    PRIMARY KEY (project, version)
);

-- The project's revision at the last write of any kind, so that an API process reloads only what changed.
ALTER TABLE patterns ADD COLUMN touched bigint NOT NULL DEFAULT 0;

-- Tokens spent on the language model, by all projects, on each local date.
CREATE TABLE model_usage (
    date   date PRIMARY KEY,
    tokens bigint NOT NULL
);
