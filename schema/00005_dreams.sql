-- +goose Up
CREATE TABLE concepts (
    project    text             NOT NULL,
    id         text             NOT NULL,
    type       text             NOT NULL,
    content    text             NOT NULL,
    activation double precision NOT NULL DEFAULT 0,
    embedder   text             NOT NULL,
    embedding  vector(384)      NOT NULL,
    PRIMARY KEY (project, id)
);

CREATE TABLE concept_edges (
    project  text             NOT NULL,
    source   text             NOT NULL,
    target   text             NOT NULL,
    type     text             NOT NULL,
    weight   double precision NOT NULL,
    evidence integer          NOT NULL,
    signal   double precision NOT NULL,
    variance double precision NOT NULL,
    PRIMARY KEY (project, source, target, type),
    FOREIGN KEY (project, source) REFERENCES concepts ON DELETE CASCADE,
    FOREIGN KEY (project, target) REFERENCES concepts ON DELETE CASCADE
);
CREATE INDEX concept_edges_by_target ON concept_edges (project, target);

CREATE TABLE dreams (
    project    text        NOT NULL,
    id         text        NOT NULL,
    seq        bigserial,
    dream      jsonb       NOT NULL,
    created_at timestamptz NOT NULL DEFAULT now(),
    PRIMARY KEY (project, id)
);

CREATE TABLE insights (
    project    text        NOT NULL,
    id         text        NOT NULL,
    seq        bigserial,
    insight    jsonb       NOT NULL,
    lesson     jsonb, -- what applying an untested insight would put on trial
    created_at timestamptz NOT NULL DEFAULT now(),
    PRIMARY KEY (project, id)
);
