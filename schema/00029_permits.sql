-- +goose Up
-- A permit says that Nightlearn itself asked for some work. Its subject is a hash, so it holds no project's text.
CREATE TABLE permits (
    subject    text PRIMARY KEY,
    expires_at timestamptz NOT NULL
);
