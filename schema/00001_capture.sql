-- +goose Up
CREATE EXTENSION IF NOT EXISTS vector;

-- A phase locks its project's row, so one writer at a time moves these counters.
CREATE TABLE projects (
    project    text PRIMARY KEY,
    lineage    uuid        NOT NULL DEFAULT gen_random_uuid(), -- shared with exports and their copies
    enabled    boolean     NOT NULL DEFAULT true,
    revision   bigint      NOT NULL DEFAULT 0, -- rises when what recall serves may have changed
    digested   bigint      NOT NULL DEFAULT 0, -- the last run ordinal that N1 gave out
    mined      bigint      NOT NULL DEFAULT 0, -- ... that N2 has seen
    dreamed    bigint      NOT NULL DEFAULT 0, -- ... that REM has seen
    nights     integer     NOT NULL DEFAULT 0, -- how often N2 has looked at new runs
    created_at timestamptz NOT NULL DEFAULT now()
);

CREATE TABLE experiences (
    project     text        NOT NULL,
    id          text        NOT NULL,
    seq         bigserial,
    agent_type  text        NOT NULL,
    hashes      text[]      NOT NULL, -- of each version as it was sent
    body        json        NOT NULL,
    revision    integer     NOT NULL DEFAULT 1,
    -- A state, not a cursor: a run that commits late is still found.
    state       text        NOT NULL DEFAULT 'new' CHECK (state IN ('new', 'digested', 'set_aside')),
    attempts    integer     NOT NULL DEFAULT 0,
    failure     text,
    received_at timestamptz NOT NULL DEFAULT now(),
    PRIMARY KEY (project, id)
);
CREATE INDEX experiences_by_seq ON experiences (project, seq);
CREATE INDEX experiences_backlog ON experiences (project, seq) WHERE state = 'new';

CREATE TABLE runs (
    project   text   NOT NULL,
    id        text   NOT NULL,
    ordinal   bigint NOT NULL,
    task_type text   NOT NULL,
    text_hash text   NOT NULL,
    features  json   NOT NULL,
    PRIMARY KEY (project, id),
    FOREIGN KEY (project, id) REFERENCES experiences ON DELETE CASCADE
);
CREATE INDEX runs_by_ordinal ON runs (project, ordinal);
CREATE INDEX runs_by_task_type ON runs (project, task_type, ordinal);

-- Each distinct task text, with one vector.
CREATE TABLE texts (
    project   text NOT NULL,
    hash      text NOT NULL,
    text      text NOT NULL,
    embedder  text NOT NULL DEFAULT '',
    embedding vector(384),
    PRIMARY KEY (project, hash)
);
CREATE INDEX texts_by_embedder ON texts (project, embedder);
