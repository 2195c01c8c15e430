package capture

import (
	"bytes"
	"encoding/json"
	"errors"
	"reflect"
	"slices"
	"strings"

	"github.com/nightlearn/nightlearn/client/wire"
	"github.com/nightlearn/nightlearn/internal/model"
)

// Read decodes a stored body.
//
// Fields that the server does not know are stored unchecked. A body may therefore have a field of the wrong type
// from before that field had a meaning, and is read without it.
func Read(body []byte) (model.Record, error) {
	record, err := decodeRecord(body)
	if _, wrongType := errors.AsType[*json.UnmarshalTypeError](err); wrongType {
		record, err = readWithoutMisfits(body)
	}

	if tokens := record.Outcome.Tokens; tokens != nil && *tokens < 0 {
		record.Outcome.Tokens = nil
	}
	return record, err
}

func decodeRecord(body []byte) (model.Record, error) {
	var record model.Record
	decoder := json.NewDecoder(bytes.NewReader(body))
	decoder.UseNumber()
	err := decoder.Decode(&record)
	return record, err
}

func readWithoutMisfits(body []byte) (model.Record, error) {
	record, err := Decode(body)
	if err != nil {
		return model.Record{}, err
	}

	dropMisfits(record["context"], reflect.TypeFor[wire.RunContext](), "corrections", "conversation_id", "working_dir", "started_by",
		"remarks", "requests", "rewound", "interrupted", "catches", "repository_root", "main_checkout")
	dropMisfits(record["outcome"], reflect.TypeFor[wire.Outcome](), "tokens", "tokens_by_model")
	steps, _ := record["steps"].([]any)
	for _, step := range steps {
		dropMisfits(step, reflect.TypeFor[wire.Step](), "result_status", "correction", "working_dir", "added_lines", "duration_ms", "may_include_wait", "result_bytes")
	}

	body, err = Encode(record)
	if err != nil {
		return model.Record{}, err
	}
	return decodeRecord(body)
}

// dropMisfits deletes those of the named fields that do not have their type. Like encoding/json, it ignores case.
func dropMisfits(value any, t reflect.Type, names ...string) {
	object, _ := value.(map[string]any)
	for _, field := range Fields(t) {
		if !slices.Contains(names, field.Name) {
			continue
		}
		for key, item := range object {
			if strings.EqualFold(key, field.Name) && checkShape(item, field.Type) != nil {
				delete(object, key)
			}
		}
	}
}
