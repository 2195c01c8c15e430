-- +goose Up
-- What lists of runs are filtered and sorted by. N1 writes it, so that capture stays quick and no list opens a record.
CREATE TABLE run_outlines (
    project      text        NOT NULL,
    id           text        NOT NULL,
    ordinal      bigint      NOT NULL,
    at           timestamptz NOT NULL,
    agent_type   text        NOT NULL,
    task_type    text        NOT NULL,
    task_id      text        NOT NULL,
    conversation text        NOT NULL,
    task         text        NOT NULL,
    outcome      text        NOT NULL,
    steps        integer     NOT NULL,
    failed_steps integer     NOT NULL,
    corrections  integer     NOT NULL,
    tokens       double precision,
    error_ids    text[]      NOT NULL,
    words        text        NOT NULL, -- what a search looks through, in lower case
    PRIMARY KEY (project, id),
    FOREIGN KEY (project, id) REFERENCES experiences ON DELETE CASCADE
);
CREATE INDEX run_outlines_by_time ON run_outlines (project, at, id);

-- Each distinct error of each run, with what it cost that run.
CREATE TABLE run_errors (
    project    text    NOT NULL,
    run_id     text    NOT NULL,
    error_id   text    NOT NULL,
    ordinal    bigint  NOT NULL, -- the run's
    signature  text    NOT NULL,
    command    text    NOT NULL,
    finding    boolean NOT NULL,
    first_step integer NOT NULL,
    times      integer NOT NULL,
    steps_lost integer NOT NULL,
    PRIMARY KEY (project, run_id, error_id),
    FOREIGN KEY (project, run_id) REFERENCES experiences ON DELETE CASCADE
);

-- What a person has taken out of the inbox.
CREATE TABLE dismissals (
    project text    NOT NULL,
    id      text    NOT NULL,
    tasks   integer NOT NULL, -- how many a near miss had come up in by then
    PRIMARY KEY (project, id)
);

CREATE INDEX patterns_by_status ON patterns (project, status, seq);
