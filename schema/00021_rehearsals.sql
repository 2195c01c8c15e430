-- +goose Up
-- Each run of an agent that Nightlearn started: its place among those running, its charge on the budget, and its result.
CREATE TABLE agent_runs (
    project     text        NOT NULL,
    id          text        NOT NULL,
    seq         bigserial,
    owner       text        NOT NULL, -- the rehearsal or the pursuit
    date        date        NOT NULL, -- the local date whose budget pays
    attempt     integer     NOT NULL DEFAULT 1,
    reserved    bigint      NOT NULL, -- held back from the budget while it runs
    tokens      bigint      NOT NULL DEFAULT 0,
    lost_tokens bigint      NOT NULL DEFAULT 0, -- used by attempts that were cut off
    seen_at     timestamptz,          -- when its worker last reported; null unless it is running
    result      jsonb,
    patch       bytea,                -- what it changed, until that has been judged
    created_at  timestamptz NOT NULL DEFAULT now(),
    PRIMARY KEY (project, id)
);
CREATE INDEX agent_runs_by_date ON agent_runs (date);
CREATE INDEX agent_runs_running ON agent_runs (seen_at) WHERE seen_at IS NOT NULL;

-- Commits whose tests have been run before and after them.
CREATE TABLE scenarios (
    project    text        NOT NULL,
    recipe     text        NOT NULL, -- a hash of the commands that set up and test a copy
    commit     text        NOT NULL,
    scenario   jsonb       NOT NULL,
    created_at timestamptz NOT NULL DEFAULT now(),
    PRIMARY KEY (project, recipe, commit)
);

CREATE TABLE rehearsals (
    project    text        NOT NULL,
    id         text        NOT NULL,
    seq        bigserial,
    pattern_id text        NOT NULL, -- empty for a file
    request    jsonb       NOT NULL,
    subject    text        NOT NULL,
    status     text        NOT NULL DEFAULT 'running',
    reason     text        NOT NULL DEFAULT '',
    script     jsonb       NOT NULL DEFAULT '{}', -- the advice and the scenarios, fixed when it begins
    pairs      jsonb       NOT NULL DEFAULT '[]',
    result     jsonb       NOT NULL DEFAULT '{"verdict": "undecided"}',
    created_at timestamptz NOT NULL DEFAULT now(),
    resumed_at timestamptz NOT NULL DEFAULT now(),
    ended_at   timestamptz,
    PRIMARY KEY (project, id)
);

ALTER TABLE pursuits
    ADD COLUMN folder text  NOT NULL DEFAULT '',   -- the folder that it has to itself, if it works in place
    ADD COLUMN work   jsonb NOT NULL DEFAULT '{}', -- what it found at the start, and what its sensors last printed
    ADD COLUMN patch  bytea,                       -- its changes so far, if it works in a copy
    ADD COLUMN branch jsonb;

ALTER TABLE plan_steps
    ADD COLUMN prompt text NOT NULL DEFAULT '',
    ADD COLUMN dir    text NOT NULL DEFAULT '';
