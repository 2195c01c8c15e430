-- +goose Up
-- A task id that comes back after its run was taken in is a new occasion, with draws of its own.
ALTER TABLE recalls ADD COLUMN occasion integer NOT NULL DEFAULT 0;

-- Hashes of the facts that were settled before the draw, with spaces between them.
ALTER TABLE observations ADD COLUMN known text NOT NULL DEFAULT '';
