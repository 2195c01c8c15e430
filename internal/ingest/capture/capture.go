// Package capture turns a record, as it was sent, into a run that is safe to store.
package capture

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/nightlearn/nightlearn/client/wire"
	"github.com/nightlearn/nightlearn/internal/ingest/bounded"
	"github.com/nightlearn/nightlearn/internal/ingest/redact"
	"github.com/nightlearn/nightlearn/internal/model"
)

// The limits on input.
const (
	MaxRecordBytes = 8 << 20
	MaxBodyBytes   = 64 << 20
	// MaxValues counts the strings, numbers, lists and objects in a record.
	MaxValues    = 200_000
	MaxDepth     = 64
	MaxNameBytes = 256
)

// Parsed is a valid, cleaned run.
type Parsed struct {
	model.Record
	// Hash identifies the content as it was sent, whatever its spacing and key order.
	Hash string
	// Body is what to store. It keeps the fields that Experience does not know.
	Body json.RawMessage
	// Secrets are those that were taken out of it.
	Secrets *redact.Known
}

// Parse checks and cleans one record. Its errors name the field, and never quote a secret.
func Parse(data []byte, now time.Time) (*Parsed, error) {
	if err := CheckValues(data); err != nil {
		return nil, err
	}

	object, err := Decode(data)
	if err != nil {
		return nil, err
	}

	canonical, err := Encode(object)
	if err != nil {
		return nil, err
	}
	parsed := &Parsed{Hash: hashOf(canonical), Body: canonical}

	var c cleaner
	changed := c.cleanRecord(object)
	parsed.Secrets = &c.secrets
	if err := checkShape(object, reflect.TypeFor[model.Record]()); err != nil {
		return nil, errors.New(strings.TrimPrefix(err.Error(), "."))
	}

	changed = reduceSteps(object) || changed
	changed = trimNames(object) || changed
	if id := object["id"]; id == nil || id == "" {
		object["id"] = "run-" + parsed.Hash
		changed = true
	}
	if object["timestamp"] == nil {
		object["timestamp"] = now.UTC().Format(time.RFC3339Nano)
		changed = true
	}

	if changed {
		if parsed.Body, err = Encode(object); err != nil {
			return nil, err
		}
	}
	if parsed.Record, err = decodeRecord(parsed.Body); err != nil {
		return nil, err
	}
	return parsed, checkValues(&parsed.Record)
}

// trimNames keeps a stray space from making another agent or task.
func trimNames(record map[string]any) (changed bool) {
	for _, field := range []string{"agentId", "agentType", "taskType", "taskId"} {
		name, isText := record[field].(string)
		if trimmed := strings.TrimSpace(name); isText && trimmed != name {
			record[field] = trimmed
			changed = true
		}
	}
	return changed
}

// Hash returns what Parse would give as a record's hash.
func Hash(data []byte) (string, error) {
	object, err := Decode(data)
	if err != nil {
		return "", err
	}

	canonical, err := Encode(object)
	return hashOf(canonical), err
}

func hashOf(canonical []byte) string {
	sum := sha256.Sum256(canonical)
	return hex.EncodeToString(sum[:16])
}

// Decode reads one JSON object, keeping its numbers as they were written.
func Decode(data []byte) (map[string]any, error) {
	var value any
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.UseNumber()
	if err := decoder.Decode(&value); err != nil {
		if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
			return nil, fmt.Errorf("broken JSON at byte %d of the record: %w", syntax.Offset, err)
		}
		return nil, errors.New("broken JSON: the record is cut off")
	}

	if rest := data[decoder.InputOffset():]; len(bytes.TrimSpace(rest)) > 0 {
		return nil, fmt.Errorf("broken JSON: the record goes on after it closes at byte %d", decoder.InputOffset())
	}
	object, ok := value.(map[string]any)
	if !ok {
		return nil, fmt.Errorf("a record must be an object, not %s", kindOf(value))
	}
	if deeperThan(object, MaxDepth) {
		return nil, fmt.Errorf("the record is nested more than %d deep", MaxDepth)
	}
	return object, nil
}

// Encode writes decoded JSON on one line, leaving <, > and & as they are.
func Encode(value any) (json.RawMessage, error) {
	var text bytes.Buffer
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	err := encoder.Encode(value)
	return bytes.TrimSpace(text.Bytes()), err
}

func deeperThan(value any, limit int) bool {
	switch v := value.(type) {
	case map[string]any:
		for _, item := range v {
			if deeperThan(item, limit-1) {
				return true
			}
		}
	case []any:
		if slices.ContainsFunc(v, func(item any) bool { return deeperThan(item, limit-1) }) {
			return true
		}
	default:
		return false
	}
	return limit <= 0
}

// WithOutcome returns a stored body with a late outcome written into it.
func WithOutcome(body []byte, late wire.LateOutcome) (json.RawMessage, error) {
	object, err := Decode(body)
	if err != nil {
		return nil, err
	}

	set := func(section, key string, value any) {
		inner, ok := object[section].(map[string]any)
		if !ok {
			inner = map[string]any{}
		}
		inner[key], object[section] = value, inner
	}

	if late.Success != nil {
		set("execution", "success", *late.Success)
	}
	if late.QualityScore != nil {
		set("outcome", "quality_score", *late.QualityScore)
	}
	if late.UserFeedback != "" {
		set("outcome", "user_feedback", late.UserFeedback)
	}
	return Encode(object)
}

// CheckSize refuses a record that is past the limit.
func CheckSize(bytes int) error {
	if bytes > MaxRecordBytes {
		return fmt.Errorf("the record has %d bytes, and the limit is %d", bytes, MaxRecordBytes)
	}
	return nil
}

// CheckValues refuses a record that would take too much memory to decode.
func CheckValues(data []byte) error {
	if len(data) <= MaxValues {
		return nil
	}

	if values := bounded.Measure(data).Values; values > MaxValues {
		return fmt.Errorf("the record has %d values, and the limit is %d", values, MaxValues)
	}
	return nil
}
