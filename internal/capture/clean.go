package capture

import (
	"encoding/json"
	"strings"

	"github.com/nightlearn/nightlearn/internal/model"
	"github.com/nightlearn/nightlearn/internal/redact"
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

// CleanObject cleans the keys and values of decoded JSON, at any depth.
func CleanObject(object map[string]any) map[string]any {
	clean := make(map[string]any, len(object))
	for _, key := range model.SortedKeys(object) {
		value, name := cleanValue(object[key]), Clean(key)
		switch value.(type) {
		case string, json.Number:
			if value != "" && redact.IsSecretKey(key) {
				value = redact.Mark
			}
		}
		// Two keys may be the same once repaired; both values are kept.
		for _, taken := clean[name]; taken; _, taken = clean[name] {
			name += "\ufffd"
		}
		clean[name] = value
	}
	return clean
}

func cleanValue(value any) any {
	switch v := value.(type) {
	case string:
		return Clean(v)
	case map[string]any:
		return CleanObject(v)
	case []any:
		for i := range v {
			v[i] = cleanValue(v[i])
		}
	}
	return value
}
