-- +goose Up
-- The model's vectors now allow for words that it lacks. The next cycle embeds again what may have such words.
UPDATE texts SET embedder = '' WHERE embedder = 'all-MiniLM-L6-v2' AND (octet_length(text) > length(text) OR text ~ '\w{101}');
UPDATE patterns SET embedder = '' WHERE embedder = 'all-MiniLM-L6-v2' AND octet_length(embedded) > length(embedded);
UPDATE concepts SET embedder = '' WHERE embedder = 'all-MiniLM-L6-v2' AND octet_length(content) > length(content);
UPDATE topics SET embedder = '' WHERE embedder = 'all-MiniLM-L6-v2' AND octet_length(exemplars::text) > length(exemplars::text);
