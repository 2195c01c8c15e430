-- +goose Up
-- Before pgvector 0.8.4, vacuum can damage an HNSW index. One that exists may be damaged already.
DROP INDEX texts_by_meaning;

-- Every start calls this, since pgvector may be upgraded at any time. Without the index, searches are exact.
-- +goose StatementBegin
CREATE FUNCTION reconcile_text_index() RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    mended boolean := (SELECT string_to_array(default_version, '.')::int[] >= '{0,8,4}' FROM pg_available_extensions WHERE name = 'vector');
    present boolean := to_regclass('texts_by_meaning') IS NOT NULL;
BEGIN
    IF mended AND NOT present THEN
        -- The index starts empty, and workers fill it in the background.
        UPDATE texts SET indexed = false WHERE indexed;
        CREATE INDEX texts_by_meaning ON texts USING hnsw (embedding vector_ip_ops) WHERE indexed;
    ELSIF present AND NOT mended THEN
        DROP INDEX texts_by_meaning;
    END IF;
END $$;
-- +goose StatementEnd
