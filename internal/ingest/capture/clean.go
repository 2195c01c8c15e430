package capture

import (
	"encoding/json"
	"slices"
	"strings"

	"github.com/nightlearn/nightlearn/internal/ingest/redact"
	"github.com/nightlearn/nightlearn/internal/model"
)

// Clean repairs what PostgreSQL cannot store, and redacts secrets.
func Clean(text string) string {
	return redact.Text(strings.ReplaceAll(strings.ToValidUTF8(text, "\ufffd"), "\x00", "\ufffd"))
}

// CleanAll cleans each text in place.
func CleanAll(texts ...*string) {
	for _, text := range texts {
		*text = Clean(*text)
	}
}

// CleanList returns the distinct, cleaned, non-blank texts, sorted.
func CleanList(texts []string) []string {
	var list []string
	for _, text := range texts {
		if text = strings.TrimSpace(Clean(text)); text != "" {
			list = append(list, text)
		}
	}
	return model.Set(list...)
}

// CleanObject cleans the keys and values of decoded JSON in place, at any depth.
func CleanObject(object map[string]any) map[string]any {
	cleanObject(object)
	return object
}

func cleanObject(object map[string]any) (changed bool) {
	var unclean []string
	for key, value := range object {
		clean, cleaned := cleanValue(value)
		switch value.(type) {
		case string, json.Number:
			if value != "" && redact.IsSecretKey(key) {
				clean, cleaned = redact.Mark, true
			}
		}
		if cleaned {
			object[key], changed = clean, true
		}
		if Clean(key) != key {
			unclean = append(unclean, key)
		}
	}
	slices.Sort(unclean)
	for _, key := range unclean {
		name := Clean(key)
		// Two keys may be the same once repaired; both values are kept.
		for _, taken := object[name]; taken; _, taken = object[name] {
			name += "\ufffd"
		}
		object[name] = object[key]
		delete(object, key)
	}
	return changed || len(unclean) > 0
}

func cleanValue(value any) (clean any, changed bool) {
	switch v := value.(type) {
	case string:
		if text := Clean(v); text != v {
			return text, true
		}
	case map[string]any:
		changed = cleanObject(v)
	case []any:
		for i := range v {
			item, cleaned := cleanValue(v[i])
			v[i], changed = item, changed || cleaned
		}
	}
	return value, changed
}
