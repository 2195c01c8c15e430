-- +goose Up
-- The parts of OpenTelemetry spans that make a run. A trace may arrive in many batches.
CREATE TABLE spans (
    project     text        NOT NULL,
    trace_id    text        NOT NULL,
    id          text        NOT NULL,
    span        json        NOT NULL,
    received_at timestamptz NOT NULL DEFAULT now(),
    PRIMARY KEY (project, trace_id, id)
);

-- Agents' own notes. They are not evidence, and nothing is learned from them.
CREATE TABLE memories (
    project    text        NOT NULL,
    namespace  text        NOT NULL,
    agent_id   text        NOT NULL,
    key        text        NOT NULL,
    seq        bigserial,
    value      json        NOT NULL,
    updated_at timestamptz NOT NULL DEFAULT now(),
    PRIMARY KEY (project, namespace, agent_id, key)
);
