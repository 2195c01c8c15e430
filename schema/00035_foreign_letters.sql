-- +goose Up
-- A text in another script than Latin is now embedded by its words. What may have such letters is embedded again.
UPDATE texts SET embedder = '' WHERE embedder = 'all-MiniLM-L6-v2' AND octet_length(text) > length(text);
UPDATE patterns SET embedder = '' WHERE embedder = 'all-MiniLM-L6-v2' AND octet_length(embedded) > length(embedded);
UPDATE concepts SET embedder = '' WHERE embedder = 'all-MiniLM-L6-v2' AND octet_length(content) > length(content);
UPDATE topics SET embedder = '' WHERE embedder = 'all-MiniLM-L6-v2' AND octet_length(exemplars::text) > length(exemplars::text);
UPDATE memories SET embedder = '' WHERE embedder = 'all-MiniLM-L6-v2' AND octet_length(key || value::text) > length(key || value::text);
