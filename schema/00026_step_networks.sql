-- +goose Up
-- The deep learners of next steps. Each cycle with new steps trains them anew.
CREATE TABLE step_networks (
    project    text        NOT NULL,
    algorithm  text        NOT NULL,
    network    json        NOT NULL,
    trained_at timestamptz NOT NULL DEFAULT now(),
    PRIMARY KEY (project, algorithm)
);
