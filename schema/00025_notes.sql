-- +goose Up
-- A note is found by its meaning too, and may stand for a lesson.
ALTER TABLE memories
    ADD COLUMN pattern_id text NOT NULL DEFAULT '',
    ADD COLUMN embedder   text NOT NULL DEFAULT '',
    ADD COLUMN embedding  vector(384);
