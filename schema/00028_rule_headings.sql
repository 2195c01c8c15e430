-- +goose Up
-- A rule that was moved out of its file was served without its heading, which may have limited it or turned it round.
-- It now names that heading. One that the heading forbids is also pinned, since no task may go without a prohibition that
-- could be about something dangerous.
WITH bare AS (
    SELECT project, id, translate(lesson->'file'->>'section', '[]', '()') AS heading FROM patterns
    WHERE lesson->'file'->>'moved' = 'true' AND lesson->'file'->>'section' !~* '^(\S+\.mdc?)?$'
        AND NOT starts_with(lesson->>'description', rtrim(lesson->'file'->>'section', ':') || ': ')
), revised AS (
    UPDATE projects SET revision = revision + 1 WHERE project IN (SELECT project FROM bare) RETURNING project, revision
)
UPDATE patterns SET revision = revised.revision, lesson = lesson
    || jsonb_build_object('description', '[' || heading || '] ' || (lesson->>'description'))
    || CASE WHEN status IN ('trial', 'proven') AND heading ~* '\m(never|not|don.?ts?|avoid|forbidden|prohibited|banned)\M'
        THEN '{"pinned": true}'::jsonb ELSE '{}' END
FROM bare JOIN revised USING (project) WHERE patterns.project = bare.project AND patterns.id = bare.id;
