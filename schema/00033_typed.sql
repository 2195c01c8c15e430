-- +goose Up
-- What the user typed in a run, without what they pasted. N1 derives it.
CREATE TABLE typed_turns (
    project  text        NOT NULL,
    id       text        NOT NULL,
    task_id  text        NOT NULL,
    at       timestamptz NOT NULL,
    tokens   bigint      NOT NULL,
    turn     jsonb       NOT NULL,
    -- A language model has read the first few of its messages.
    messages integer     NOT NULL,
    read     integer     NOT NULL DEFAULT 0,
    PRIMARY KEY (project, id),
    FOREIGN KEY (project, id) REFERENCES experiences ON DELETE CASCADE
);
CREATE INDEX typed_turns_by_task ON typed_turns (project, task_id, at);
CREATE INDEX typed_turns_unread ON typed_turns (project, at) WHERE read < messages;

-- One question that the reader put to a language model.
CREATE TABLE readings (
    project  text        NOT NULL,
    id       uuid        NOT NULL DEFAULT gen_random_uuid(),
    at       timestamptz NOT NULL DEFAULT now(),
    tokens   bigint      NOT NULL,
    messages integer     NOT NULL,
    -- errors has the ids of the recurring errors that it was asked about.
    errors   text[]      NOT NULL,
    PRIMARY KEY (project, id)
);
