package capture

import (
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/nightlearn/nightlearn/client/wire"
	"github.com/nightlearn/nightlearn/internal/model"
)

// Field is a member of a wire type under its JSON name.
type Field struct {
	Name string
	Type reflect.Type
}

var fieldCache sync.Map

// Fields lists a wire struct's members, with pointers followed.
func Fields(t reflect.Type) []Field {
	if cached, ok := fieldCache.Load(t); ok {
		return cached.([]Field)
	}
	var fields []Field
	for field := range t.Fields() {
		name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
		if field.Type.Kind() == reflect.Pointer {
			field.Type = field.Type.Elem()
		}
		fields = append(fields, Field{name, field.Type})
	}
	fieldCache.Store(t, fields)
	return fields
}

var jsonKinds = map[reflect.Kind]string{
	reflect.String: "a string", reflect.Bool: "true or false", reflect.Float64: "a number", reflect.Int: "a number", reflect.Int64: "a number",
	reflect.Slice: "a list", reflect.Map: "an object", reflect.Struct: "an object",
}

// checkShape compares decoded JSON with a wire type. Unlike encoding/json, it names the index of a bad list item.
// An error gathers its path on the way out, so that a good record pays for none.
func checkShape(value any, t reflect.Type) error {
	if value == nil || t.Kind() == reflect.Interface {
		return nil
	}
	if t == reflect.TypeFor[time.Time]() {
		if text, ok := value.(string); !ok || new(time.Time).UnmarshalText([]byte(text)) != nil {
			return fmt.Errorf(": must be an RFC 3339 time such as 2026-03-01T09:30:00Z, not %s", model.Shorten(fmt.Sprint(value), 40))
		}
		return nil
	}

	if got, wanted := kindOf(value), jsonKinds[t.Kind()]; got != wanted {
		return fmt.Errorf(": must be %s, not %s", wanted, got)
	}

	switch v := value.(type) {
	case json.Number:
		if _, err := v.Float64(); err != nil {
			return errors.New(": the number is out of range")
		}
		if t.Kind() != reflect.Float64 {
			if whole, err := v.Int64(); err != nil || whole < 0 {
				return fmt.Errorf(": must be a whole number of 0 or more, not %s", model.Shorten(v.String(), 40))
			}
		}
	case []any:
		for i, item := range v {
			if err := checkShape(item, t.Elem()); err != nil {
				return fmt.Errorf("[%d]%w", i, err)
			}
		}
	case map[string]any:
		return checkMembers(v, t)
	}

	return nil
}

func checkMembers(object map[string]any, t reflect.Type) error {
	if t.Kind() == reflect.Map {
		for _, key := range model.SortedKeys(object) {
			if err := checkShape(object[key], t.Elem()); err != nil {
				return fmt.Errorf(".%s%w", model.Shorten(key, 40), err)
			}
		}
		return nil
	}

	for _, field := range Fields(t) {
		if err := checkShape(object[field.Name], field.Type); err != nil {
			return fmt.Errorf(".%s%w", field.Name, err)
		}
	}
	return nil
}

func kindOf(value any) string {
	switch value.(type) {
	case string:
		return "a string"
	case bool:
		return "true or false"
	case json.Number:
		return "a number"
	case []any:
		return "a list"
	case map[string]any:
		return "an object"
	default:
		return "null"
	}
}

func checkValues(e *model.Record) error {
	for _, name := range [][2]string{
		{"id", e.ID}, {"agentId", e.AgentID}, {"agentType", e.AgentType}, {"taskType", e.TaskType}, {"taskId", e.TaskID},
	} {
		if len(name[1]) > MaxNameBytes {
			return fmt.Errorf("%s: has %d bytes, and the limit is %d", name[0], len(name[1]), MaxNameBytes)
		}
	}

	switch score, duration, cost := e.Outcome.QualityScore, e.Execution.Duration, e.Outcome.CostUSD; {
	case strings.TrimSpace(e.Agent()) == "":
		return errors.New("agentType or agentId: one is required")
	case e.Timestamp.UTC().Year() < 1 || e.Timestamp.UTC().Year() > 9999:
		return errors.New("timestamp: in UTC it is outside the years 1 to 9999")
	case score != nil && (*score < 0 || *score > 1):
		return fmt.Errorf("outcome.quality_score: %v is outside 0 to 1", *score)
	case duration != nil && *duration < 0:
		return fmt.Errorf("execution.duration: %v is negative", *duration)
	case cost != nil && *cost < 0:
		return fmt.Errorf("outcome.cost_usd: %v is negative", *cost)
	case e.Outcome.Tokens != nil && *e.Outcome.Tokens < 0:
		return fmt.Errorf("outcome.tokens: %v is negative", *e.Outcome.Tokens)
	case !slices.Contains([]string{"", "positive", "negative", "neutral"}, e.Outcome.UserFeedback):
		return fmt.Errorf("outcome.user_feedback: %q is not positive, negative or neutral", model.Shorten(e.Outcome.UserFeedback, 40))
	}

	return checkSteps(e.Steps)
}

func checkSteps(steps []wire.Step) error {
	known := []wire.StepResult{"", wire.StepWorked, wire.StepExitedZero, wire.StepUnknown, wire.StepRefused, wire.StepStopped}
	for i, step := range steps {
		if !slices.Contains(known, step.Result) {
			return fmt.Errorf("steps[%d].result_status: %q is not worked, exit_zero, unknown, refused or stopped", i, model.Shorten(string(step.Result), 40))
		}
		if step.Duration < 0 {
			return fmt.Errorf("steps[%d].duration_ms: %v is negative", i, step.Duration)
		}
	}
	return nil
}
