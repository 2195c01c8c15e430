-- +goose Up
CREATE TABLE q_values (
    project     text NOT NULL,
    key         text NOT NULL, -- a hash of the next four, which may be too long for an index
    algorithm   text NOT NULL,
    agent       text NOT NULL,
    state       text NOT NULL,
    action      text NOT NULL,
    seq         bigserial,
    value       double precision NOT NULL,
    visits      integer NOT NULL,
    last_reward double precision NOT NULL,
    updated_at  timestamptz NOT NULL DEFAULT now(),
    PRIMARY KEY (project, key)
);
CREATE INDEX q_values_by_state ON q_values (project, algorithm, md5(state));
CREATE INDEX q_values_by_seq ON q_values (project, seq);

CREATE TABLE routes (
    project    text NOT NULL,
    id         text NOT NULL,
    seq        bigserial,
    task_type  text NOT NULL,
    agent_type text NOT NULL,
    explored   boolean NOT NULL,
    critical   boolean NOT NULL,
    weight     double precision NOT NULL, -- of the learned signal, for the best candidate
    scores     json NOT NULL,
    run_id     text NOT NULL DEFAULT '', -- the first run that quoted it
    ran_by     text NOT NULL DEFAULT '',
    reward     double precision,
    cost       double precision,
    created_at timestamptz NOT NULL DEFAULT now(),
    PRIMARY KEY (project, id)
);
CREATE INDEX routes_by_seq ON routes (project, seq);

ALTER TABLE projects ADD COLUMN hand_offs jsonb NOT NULL DEFAULT '{}';
