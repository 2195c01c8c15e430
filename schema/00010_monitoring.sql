-- +goose Up
-- Sums of runs. They outlast the runs, and spare every figure a scan of them.
CREATE TABLE tallies (
    project    text NOT NULL,
    night      integer NOT NULL,
    day        date NOT NULL, -- of the runs' own timestamps, in UTC
    agent_type text NOT NULL,
    task_type  text NOT NULL,
    sums       double precision[] NOT NULL, -- in the order of model.Sums
    PRIMARY KEY (project, night, day, agent_type, task_type)
);

CREATE TABLE snapshots (
    project  text NOT NULL,
    day      date NOT NULL,
    metrics  jsonb NOT NULL,
    taken_at timestamptz NOT NULL DEFAULT now(),
    PRIMARY KEY (project, day)
);

CREATE TABLE alerts (
    project    text NOT NULL,
    id         text NOT NULL DEFAULT left(md5(gen_random_uuid()::text), 12),
    seq        bigserial,
    kind       text NOT NULL,
    subject    text NOT NULL,
    message    text NOT NULL,
    remedy     text NOT NULL,
    told       text NOT NULL DEFAULT '', -- the status that the webhook last took
    opened_at  timestamptz NOT NULL DEFAULT now(),
    acked_at   timestamptz,
    cleared_at timestamptz,
    PRIMARY KEY (project, id)
);
CREATE UNIQUE INDEX alerts_open ON alerts (project, kind, subject) WHERE cleared_at IS NULL;

CREATE TABLE reports (
    project    text NOT NULL,
    day        date NOT NULL,
    seq        bigserial,
    report     jsonb NOT NULL,
    PRIMARY KEY (project, day)
);

ALTER TABLE recalls ADD COLUMN quoted boolean NOT NULL DEFAULT false;
ALTER TABLE cycles ADD COLUMN workflow_run text NOT NULL DEFAULT '';
CREATE INDEX observations_by_seq ON observations (project, seq);

-- Copies from the lesson, so that a report need not open every version.
ALTER TABLE pattern_versions ADD COLUMN status text NOT NULL DEFAULT '', ADD COLUMN at timestamptz NOT NULL DEFAULT now();
UPDATE pattern_versions SET status = lesson->>'status', at = (lesson->>'updatedAt')::timestamptz;
