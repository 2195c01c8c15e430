-- +goose Up
-- A project's own actions and goals. The built-in ones are in the binary.
CREATE TABLE library (
    project text  NOT NULL,
    kind    text  NOT NULL CHECK (kind IN ('action', 'goal')),
    name    text  NOT NULL,
    entry   jsonb NOT NULL,
    PRIMARY KEY (project, kind, name)
);

-- Solved problems, for reuse.
CREATE TABLE plans (
    project    text        NOT NULL,
    goal       text        NOT NULL, -- a hash of which facts the goal is about
    problem    text        NOT NULL, -- a hash of all that the plan's optimality rests on
    seq        bigserial,
    actions    text[]      NOT NULL,
    created_at timestamptz NOT NULL DEFAULT now(),
    PRIMARY KEY (project, goal, problem)
);

CREATE TABLE pursuits (
    project    text        NOT NULL,
    id         text        NOT NULL,
    seq        bigserial,
    request    jsonb       NOT NULL,
    status     text        NOT NULL DEFAULT 'running',
    reason     text        NOT NULL DEFAULT '',
    state      jsonb       NOT NULL DEFAULT '{}',
    plans      jsonb       NOT NULL DEFAULT '[]',
    created_at timestamptz NOT NULL DEFAULT now(),
    PRIMARY KEY (project, id)
);

CREATE TABLE plan_steps (
    project     text        NOT NULL,
    id          text        NOT NULL,
    seq         bigserial,
    pursuit_id  text        NOT NULL,
    workflow_id text        NOT NULL,
    action      text        NOT NULL,
    description text        NOT NULL,
    agent_type  text        NOT NULL,
    repeatable  boolean     NOT NULL,
    status      text        NOT NULL,
    agent_id    text        NOT NULL DEFAULT '',
    lease       text        NOT NULL DEFAULT '',
    lease_until timestamptz,
    output      text        NOT NULL DEFAULT '',
    started_at  timestamptz NOT NULL DEFAULT now(),
    ended_at    timestamptz,
    PRIMARY KEY (project, id),
    FOREIGN KEY (project, pursuit_id) REFERENCES pursuits ON DELETE CASCADE
);
CREATE INDEX plan_steps_by_pursuit ON plan_steps (project, pursuit_id);
