-- +goose Up
-- Other names of a project: those that it had before a rename or a merge, and those of its repository.
CREATE TABLE aliases (
    alias   text PRIMARY KEY,
    project text NOT NULL
);

-- A digest is made with the project's name, so a tombstone that moves to another project must keep the old one.
ALTER TABLE tombstones ADD COLUMN salt text NOT NULL DEFAULT '';
