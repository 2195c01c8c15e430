-- +goose Up
-- These tables are the server's, not a project's memory: an export leaves them out, and a reset leaves them alone.
CREATE TABLE tokens (
    project    text        NOT NULL,
    id         text        PRIMARY KEY,
    seq        bigserial,
    name       text        NOT NULL,
    hash       bytea       NOT NULL UNIQUE, -- SHA-256 of the token
    scopes     text[]      NOT NULL,
    created_at timestamptz NOT NULL DEFAULT now(),
    revoked_at timestamptz
);
CREATE UNIQUE INDEX tokens_by_name ON tokens (project, name) WHERE revoked_at IS NULL;

CREATE TABLE audit (
    project text        NOT NULL, -- empty for what concerns every project
    seq     bigserial   PRIMARY KEY,
    at      timestamptz NOT NULL DEFAULT now(),
    actor   text        NOT NULL,
    action  text        NOT NULL,
    subject text        NOT NULL,
    status  integer     NOT NULL DEFAULT 0 -- of the reply; 0 until there is one
);
CREATE INDEX audit_by_project ON audit (project, seq);

-- What `forget` deleted, as hashes, so that it is not stored again.
CREATE TABLE tombstones (
    project  text    NOT NULL,
    kind     text    NOT NULL CHECK (kind IN ('run', 'task', 'text')),
    digest   text    NOT NULL,
    length   integer NOT NULL,
    checksum integer NOT NULL,
    PRIMARY KEY (project, kind, digest)
);
