-- +goose Up
-- A worker moves texts into the index in the background. Until then a search compares them one by one.
ALTER TABLE texts ADD COLUMN indexed boolean NOT NULL DEFAULT false;
CREATE INDEX texts_by_meaning ON texts USING hnsw (embedding vector_ip_ops) WHERE indexed;
CREATE INDEX texts_unindexed ON texts (project) WHERE NOT indexed;
CREATE INDEX runs_by_text ON runs (project, text_hash);
