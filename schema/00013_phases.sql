-- +goose Up
-- Where a phase of several steps goes on.
ALTER TABLE phases ADD COLUMN stage text NOT NULL DEFAULT '';

-- The length of a run's features as text, which bounds what a phase loads. It is null for runs from before.
ALTER TABLE runs ADD COLUMN size integer;

-- A phase computes without the project's lock. This count tells it that something it read may have been deleted since.
ALTER TABLE projects ADD COLUMN deletions bigint NOT NULL DEFAULT 0;

-- +goose StatementBegin
CREATE FUNCTION count_deletion() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    UPDATE projects SET deletions = deletions + 1 WHERE project IN (SELECT project FROM deleted);
    RETURN NULL;
END $$;
-- +goose StatementEnd

CREATE TRIGGER count_deletion AFTER DELETE ON experiences REFERENCING OLD TABLE AS deleted
    FOR EACH STATEMENT EXECUTE FUNCTION count_deletion();
CREATE TRIGGER count_deletion AFTER DELETE ON patterns REFERENCING OLD TABLE AS deleted
    FOR EACH STATEMENT EXECUTE FUNCTION count_deletion();
