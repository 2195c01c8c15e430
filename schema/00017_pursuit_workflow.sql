-- +goose Up
-- The workflow that runs a pursuit, once it has begun. One that is started through Temporal may have any id.
ALTER TABLE pursuits ADD COLUMN workflow_id text NOT NULL DEFAULT '';
