-- +goose Up
-- The task of each run that a lesson cites and that retention has deleted, so that forgetting the task still finds the lesson.
CREATE TABLE swept_runs (
    project text NOT NULL,
    id      text NOT NULL,
    task_id text NOT NULL,
    PRIMARY KEY (project, id)
);
