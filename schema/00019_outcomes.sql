-- +goose Up
-- A late outcome is kept apart from its run, which may arrive after it, or be replaced by a longer one.
CREATE TABLE late_outcomes (
    project     text        NOT NULL,
    id          text        NOT NULL,
    outcome     jsonb       NOT NULL,
    applied_at  integer     NOT NULL DEFAULT 0, -- the run's revision that has it; 0 if none has
    received_at timestamptz NOT NULL DEFAULT now(),
    PRIMARY KEY (project, id)
);

-- Until now, only a late outcome raised a run's revision without adding a hash.
INSERT INTO late_outcomes (project, id, outcome, applied_at)
SELECT project, id, jsonb_strip_nulls(jsonb_build_object('success', body->'execution'->'success',
    'quality_score', body->'outcome'->'quality_score', 'user_feedback', body->'outcome'->'user_feedback')), revision
FROM experiences WHERE revision > cardinality(hashes);

-- There can be no foreign key to a run that has yet to arrive.
-- +goose StatementBegin
CREATE FUNCTION delete_late_outcomes() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    DELETE FROM late_outcomes o USING deleted d WHERE o.project = d.project AND o.id = d.id;
    RETURN NULL;
END $$;
-- +goose StatementEnd

CREATE TRIGGER delete_late_outcomes AFTER DELETE ON experiences REFERENCING OLD TABLE AS deleted
    FOR EACH STATEMENT EXECUTE FUNCTION delete_late_outcomes();
