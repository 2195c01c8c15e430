-- +goose Up
CREATE TABLE cycles (
    project    text        NOT NULL,
    id         text        NOT NULL,
    seq        bigserial,
    trigger    text        NOT NULL,
    agent_type text        NOT NULL,
    status     text        NOT NULL DEFAULT 'running',
    horizon    bigint, -- the last experience stored when the cycle began; null while it is queued
    woken_by   jsonb,
    error      text        NOT NULL DEFAULT '',
    created_at timestamptz NOT NULL DEFAULT now(),
    ended_at   timestamptz,
    PRIMARY KEY (project, id)
);
CREATE INDEX cycles_by_seq ON cycles (project, seq);
CREATE INDEX cycles_by_end ON cycles (ended_at);
CREATE INDEX cycles_running ON cycles (project) WHERE status = 'running';

CREATE TABLE phases (
    project    text        NOT NULL,
    cycle_id   text        NOT NULL,
    name       text        NOT NULL,
    status     text        NOT NULL DEFAULT 'running',
    counts     jsonb       NOT NULL DEFAULT '{}',
    summary    text        NOT NULL DEFAULT '',
    started_at timestamptz NOT NULL DEFAULT now(),
    ended_at   timestamptz,
    PRIMARY KEY (project, cycle_id, name),
    FOREIGN KEY (project, cycle_id) REFERENCES cycles ON DELETE CASCADE
);

CREATE TABLE topics (
    project   text             NOT NULL,
    id        text             NOT NULL,
    label     text             NOT NULL,
    exemplars text[]           NOT NULL,
    embedder  text             NOT NULL,
    centroid  vector(384)      NOT NULL,
    radius    double precision NOT NULL,
    PRIMARY KEY (project, id)
);

CREATE TABLE patterns (
    project   text   NOT NULL,
    id        text   NOT NULL,
    seq       bigserial,
    status    text   NOT NULL,
    revision  bigint NOT NULL, -- the project's, at the latest version
    lesson    jsonb  NOT NULL,
    embedder  text   NOT NULL DEFAULT '',
    embedded  text   NOT NULL DEFAULT '', -- the text behind the vector
    embedding vector(384),
    PRIMARY KEY (project, id)
);
CREATE INDEX patterns_by_seq ON patterns (project, seq);

CREATE TABLE pattern_versions (
    project    text    NOT NULL,
    pattern_id text    NOT NULL,
    version    integer NOT NULL,
    lesson     jsonb   NOT NULL,
    PRIMARY KEY (project, pattern_id, version),
    FOREIGN KEY (project, pattern_id) REFERENCES patterns ON DELETE CASCADE
);
