-- +goose Up
-- A trail is a run's commands and edits, which checks are backtested on. N1 derives it.
CREATE TABLE trails (
    project text NOT NULL,
    id      text NOT NULL,
    trail   json NOT NULL,
    -- added has the lines that each edit adds. It is most of the bytes, and few checks need it.
    added   text[] NOT NULL,
    PRIMARY KEY (project, id),
    FOREIGN KEY (project, id) REFERENCES experiences ON DELETE CASCADE
);

-- An instruction file of a project's repository, as it was last imported.
CREATE TABLE instruction_files (
    project text  NOT NULL,
    path    text  NOT NULL,
    file    jsonb NOT NULL,
    PRIMARY KEY (project, path)
);
