package capture

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"github.com/nightlearn/nightlearn/internal/ingest/redact"
	"github.com/nightlearn/nightlearn/internal/model"
)

// idFields are the fields of a run that tell it, its task and its agent from others.
var idFields = []string{"id", "agentId", "agentType", "taskId", "taskType", "recallId", "recallIds", "routeId"}

// Clean repairs what PostgreSQL cannot store, and redacts secrets.
func Clean(text string) string {
	return redact.Text(CleanID(text))
}

// CleanID only repairs what PostgreSQL cannot store. Ids are never redacted, since two that were would become one.
func CleanID(id string) string {
	return strings.ReplaceAll(strings.ToValidUTF8(id, "\ufffd"), "\x00", "\ufffd")
}

// CleanAll cleans each text in place.
func CleanAll(texts ...*string) {
	for _, text := range texts {
		*text = Clean(*text)
	}
}

// CleanIDs repairs each id in place.
func CleanIDs(ids ...*string) {
	for _, id := range ids {
		*id = CleanID(*id)
	}
}

// CleanList returns the distinct, cleaned, non-blank texts, sorted.
func CleanList(texts []string) []string {
	var list []string
	for _, text := range texts {
		text = strings.TrimSpace(Clean(text))
		if text != "" {
			list = append(list, text)
		}
	}
	return model.Set(list...)
}

// CleanObject cleans the keys and values of decoded JSON in place, at any depth.
func CleanObject(object map[string]any) map[string]any {
	new(cleaner).cleanObject(object)
	return object
}

// cleaner cleans the texts of one record, and notes the secrets that it finds.
type cleaner struct{ secrets redact.Known }

// CleanRecord cleans a decoded run in place, and reports whether that changed it. Its ids are not redacted.
func CleanRecord(record map[string]any) (changed bool) { return new(cleaner).cleanRecord(record) }

func (c *cleaner) cleanRecord(record map[string]any) (changed bool) {
	ids := map[string]any{}
	for _, field := range idFields {
		if id, isID, repaired := cleanIDField(record[field]); isID {
			ids[field] = id
			changed = changed || repaired
			delete(record, field)
		}
	}

	changed = c.cleanObject(record) || changed
	if !c.secrets.IsEmpty() {
		hideInRecord(record, c.secrets.Hide)
	}

	maps.Copy(record, ids)
	return changed
}

// cleanIDField repairs an id or a list of them.
func cleanIDField(value any) (clean any, isID, changed bool) {
	if id, isText := value.(string); isText {
		repaired := CleanID(id)
		return repaired, true, repaired != id
	}
	if !isListOfText(value) {
		return value, false, false
	}

	list := value.([]any)
	for i, id := range list {
		list[i] = CleanID(id.(string))
		changed = changed || list[i] != id
	}
	return list, true, changed
}

func (c *cleaner) cleanObject(object map[string]any) (changed bool) {
	var unclean []string
	for key, value := range object {
		if clean, cleaned := c.cleanValue(nameOf(key, object), value); cleaned {
			object[key] = clean
			changed = true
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

// nameOf returns what names a field's value: its key, or the name beside it in {"name": "DB_PASSWORD", "value": "…"}.
// What a browser tool types into a password field is named "password".
func nameOf(key string, object map[string]any) string {
	if (key == "text" || key == "value") && redact.IsPasswordField(object) {
		return "password"
	}
	if !strings.EqualFold(key, "value") {
		return key
	}

	for _, sibling := range []string{"name", "Name", "key", "Key"} {
		if name, isText := object[sibling].(string); isText {
			return name
		}
	}
	return key
}

func (c *cleaner) cleanValue(name string, value any) (clean any, changed bool) {
	switch v := value.(type) {
	case string:
		if redact.IsSecretField(name, v) {
			c.secrets.Add(v)
			return redact.Mark, true
		}
		text := c.secrets.Redact(CleanID(v))
		return text, text != v
	case json.Number:
		if redact.IsSecretField(name, v.String()) {
			return redact.Mark, true
		}
	case map[string]any:
		changed = c.cleanObject(v)
	case []any:
		changed = c.cleanItems(name, v)
	}
	return value, changed
}

func (c *cleaner) cleanItems(name string, list []any) (changed bool) {
	if isListOfText(list) {
		words := make([]string, len(list))
		for i, item := range list {
			words[i] = item.(string)
		}

		for _, i := range redact.Arguments(words) {
			c.secrets.Add(words[i])
			list[i] = redact.Mark
			changed = true
		}
	}

	for i, item := range list {
		if clean, cleaned := c.cleanValue(name, item); cleaned {
			list[i] = clean
			changed = true
		}
	}
	return changed
}
