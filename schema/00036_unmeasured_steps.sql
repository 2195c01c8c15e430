-- +goose Up
-- A step is marked from its start until its effects have been measured.
ALTER TABLE plan_steps ADD COLUMN unmeasured boolean NOT NULL DEFAULT false;
