-- +goose Up
CREATE TABLE agents (
    project    text        NOT NULL,
    id         text        NOT NULL,
    seq        bigserial,
    profile    jsonb       NOT NULL,
    busy_until timestamptz,
    seen_at    timestamptz NOT NULL DEFAULT now(),
    PRIMARY KEY (project, id)
);

CREATE TABLE disabled_agents (
    project    text NOT NULL,
    agent_type text NOT NULL,
    PRIMARY KEY (project, agent_type)
);

-- The first scheduled workflow to claim a local date runs its night.
CREATE TABLE nights (
    date        date PRIMARY KEY,
    workflow_id text NOT NULL
);
