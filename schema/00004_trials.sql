-- +goose Up
CREATE TABLE recalls (
    project    text        NOT NULL,
    id         text        NOT NULL,
    task_id    text        NOT NULL,
    agent_type text        NOT NULL,
    draws      jsonb       NOT NULL,
    advised    text[]      NOT NULL,
    created_at timestamptz NOT NULL DEFAULT now(),
    PRIMARY KEY (project, id)
);
CREATE INDEX recalls_by_task ON recalls (project, task_id) WHERE task_id <> '';

-- A draw joined with the run that quoted its recall.
CREATE TABLE observations (
    project    text             NOT NULL,
    pattern_id text             NOT NULL,
    run_id     text             NOT NULL,
    seq        bigserial,
    task       text             NOT NULL,
    agent_type text             NOT NULL,
    task_type  text             NOT NULL,
    night      integer          NOT NULL,
    served     boolean          NOT NULL,
    chance     double precision NOT NULL,
    measures   json             NOT NULL,
    created_at timestamptz      NOT NULL DEFAULT now(),
    PRIMARY KEY (project, pattern_id, run_id)
);

CREATE TABLE feedback (
    project    text        NOT NULL,
    pattern_id text        NOT NULL,
    voter      text        NOT NULL,
    person     boolean     NOT NULL,
    task_id    text        NOT NULL,
    helpful    boolean     NOT NULL,
    comment    text        NOT NULL,
    created_at timestamptz NOT NULL DEFAULT now(),
    PRIMARY KEY (project, pattern_id, voter, person, task_id),
    FOREIGN KEY (project, pattern_id) REFERENCES patterns ON DELETE CASCADE
);
