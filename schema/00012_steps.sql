-- +goose Up
-- The version of the code that derived a run's features. N1 derives older ones again.
ALTER TABLE runs ADD COLUMN version smallint NOT NULL DEFAULT 1;
CREATE INDEX runs_by_version ON runs (project, version);

-- Lessons that were learned in a repository may be offered to the same user's others.
CREATE INDEX patterns_of_repositories ON patterns (project) WHERE lesson ? 'folders';

-- What came close to being a lesson when N2 last mined.
CREATE TABLE near_misses (
    project text PRIMARY KEY,
    misses  jsonb NOT NULL
);
