-- +goose Up
-- convert_lessons brings a project's lessons into their present form. It is run here for every project, and again whenever
-- an export is restored, since that may be of any age. Running it twice changes nothing.
-- +goose StatementBegin
CREATE FUNCTION convert_lessons(name text) RETURNS void LANGUAGE sql AS $$
    -- A merged lesson named the broader one only in its reason.
    UPDATE patterns SET lesson = lesson || jsonb_build_object('mergedInto', substr(lesson->>'reason', length('merged into ') + 1))
    WHERE project = name AND lesson->>'verdict' = 'merge' AND NOT lesson ? 'mergedInto' AND starts_with(lesson->>'reason', 'merged into ');

    -- A trial had only the odds of help against harm.
    UPDATE patterns SET lesson = jsonb_set(lesson, '{trialState,helps}', lesson->'trialState'->'odds')
    WHERE project = name AND lesson->'trialState' ? 'odds' AND NOT lesson->'trialState' ? 'helps';

    -- A trial that counted the steps until its own fix was run showed only that agents obey, so it starts again.
    WITH unsound AS (
        SELECT id FROM patterns
        WHERE project = name AND status IN ('trial', 'proven') AND NOT lesson ? 'pinned' AND jsonb_typeof(lesson->'evidence'->'trial') = 'object'
            AND coalesce(nullif(lesson->'evidence'->'trial'->>'metric', ''), lesson->'evidence'->>'metric') = 'steps_lost'
    ), revised AS (
        UPDATE projects SET revision = revision + 1 WHERE project = name AND EXISTS (SELECT FROM unsound) RETURNING revision, nights
    ), reopened AS (
        UPDATE patterns SET status = 'trial', revision = revised.revision, touched = revised.revision,
            lesson = (lesson #- '{evidence,trial}') || jsonb_build_object(
                'status', 'trial', 'version', (lesson->>'version')::int + 1, 'updatedAt', now(), 'confidence', 0.9 * (lesson->>'prior')::float8,
                'reason', 'back on trial: it was judged by a measure that counted running the fix as success, even where the fix failed',
                'trialState', jsonb_build_object('since', revised.nights + 1, 'warmedUp', true, 'earlierNumber', coalesce(lesson->'trialState'->'number', '0')))
        FROM revised WHERE project = name AND id IN (SELECT id FROM unsound) RETURNING id, lesson
    )
    INSERT INTO pattern_versions (project, pattern_id, version, lesson, status)
    SELECT name, id, (lesson->>'version')::int, lesson, 'trial' FROM reopened;
$$;
-- +goose StatementEnd

SELECT convert_lessons(project) FROM projects;
