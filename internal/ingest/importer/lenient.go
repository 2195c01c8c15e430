package importer

import (
	"encoding/json"
	"fmt"
	"reflect"
	"strconv"
	"strings"
	"time"
	"unicode"

	"github.com/nightlearn/nightlearn/internal/ingest/capture"
	"github.com/nightlearn/nightlearn/internal/model"
	"github.com/nightlearn/nightlearn/internal/sys/lazyregexp"
)

// Tidy rewrites a record into what the strict API takes: keys in any case or style, and values as text.
// A record that is strict already is left as it is, so that the API and an import agree on duplicates.
// What it cannot read it leaves for the API to reject.
func Tidy(record map[string]any) error {
	_, err := tidy(record, reflect.TypeFor[model.Record](), "")
	return err
}

// fold makes taskType, task_type and "Task Type" the same.
func fold(key string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsLetter(r) || unicode.IsDigit(r) {
			return unicode.ToLower(r)
		}
		return -1
	}, key)
}

// tidy converts a value, as people write it, to what a field of type t takes.
func tidy(value any, t reflect.Type, path string) (any, error) {
	text, isText := value.(string)
	number, isNumber := value.(json.Number)
	if isNumber {
		text = number.String()
	}
	text = strings.TrimSpace(text)

	switch {
	case value == nil || t.Kind() == reflect.Interface:
		return value, nil
	case t.Kind() == reflect.String && isNumber:
		return text, nil
	case t.Kind() == reflect.String:
		return value, nil
	case isText && isBlank(text):
		return nil, nil
	case t == reflect.TypeFor[time.Time]() && (isText || isNumber):
		return tidyTime(text, path)
	case t.Kind() == reflect.Bool && (isText || isNumber):
		if truth, known := truths[strings.ToLower(text)]; known {
			return truth, nil
		}
	case isText && (t.Kind() == reflect.Float64 || t.Kind() == reflect.Int || t.Kind() == reflect.Int64):
		return tidyNumber(text, path)
	case t.Kind() == reflect.Slice:
		return tidyList(value, t, path)
	case t == reflect.TypeFor[map[string]any]() && (isText || isNumber):
		// A bare value in place of the input is the task's text.
		return map[string]any{"task": value}, nil
	case t.Kind() == reflect.Struct:
		if object, ok := value.(map[string]any); ok {
			return object, tidyObject(object, t, path)
		}
	}

	return value, nil
}

func isBlank(text string) bool {
	switch strings.ToLower(text) {
	case "", "null", "none", "n/a", "na", "nan", "-":
		return true
	}
	return false
}

var truths = map[string]bool{
	"true": true, "t": true, "yes": true, "y": true, "1": true, "1.0": true, "success": true, "pass": true, "passed": true, "ok": true,
	"false": false, "f": false, "no": false, "n": false, "0": false, "0.0": false, "failure": false, "fail": false, "failed": false,
}

func tidyList(value any, t reflect.Type, path string) (tidied any, err error) {
	list, isList := value.([]any)
	if !isList {
		list = []any{value}
	}

	for i := range list {
		if list[i], err = tidy(list[i], t.Elem(), fmt.Sprintf("%s[%d]", path, i)); err != nil {
			return nil, err
		}
	}
	return list, nil
}

func tidyObject(object map[string]any, t reflect.Type, path string) error {
	keys := model.GroupBy(model.SortedKeys(object), fold)
	for _, field := range capture.Fields(t) {
		spellings := keys[fold(field.Name)]
		fieldPath := strings.TrimPrefix(path+"."+field.Name, ".")
		if len(spellings) > 1 {
			return fmt.Errorf("%s: given twice, as %q and %q", fieldPath, spellings[0], spellings[1])
		} else if len(spellings) == 0 {
			continue
		}

		given := object[spellings[0]]
		value, err := tidy(given, field.Type, fieldPath)
		if err != nil {
			return err
		}
		if feedback, ok := value.(string); ok && field.Name == "user_feedback" {
			value = strings.ToLower(strings.TrimSpace(feedback))
		}
		if delete(object, spellings[0]); value != nil || given == nil {
			object[field.Name] = value
		}
	}

	return nil
}

var (
	plainNumber = lazyregexp.New(`^-?(?:0|[1-9]\d*)(?:\.\d+)?(?:[eE][+-]?\d+)?$`)
	// eitherWay is 1,234: a thousand and more in English, one and a bit in German.
	eitherWay    = lazyregexp.New(`^-?[1-9]\d{0,2},\d{3}$`)
	commaGroups  = lazyregexp.New(`^-?\d{1,3}(?:,\d{3})+(?:\.\d+)?$`)
	decimalComma = lazyregexp.New(`^-?(?:\d+|\d{1,3}(?:\.\d{3})+),\d+(?:[eE][+-]?\d+)?$`)
	decoration   = strings.NewReplacer(" ", "", "\u00a0", "", "\u202f", "", "'", "", "$", "", "\u2212", "-")
)

func tidyNumber(text, path string) (any, error) {
	digits, percent := strings.CutSuffix(strings.TrimPrefix(decoration.Replace(text), "+"), "%")
	switch {
	case eitherWay.MatchString(digits):
		return nil, fmt.Errorf("%s: %q could have a decimal comma or a thousands separator; write it with a point or with neither", path, text)
	case decimalComma.MatchString(digits):
		digits = strings.NewReplacer(".", "", ",", ".").Replace(digits)
	case commaGroups.MatchString(digits):
		digits = strings.ReplaceAll(digits, ",", "")
	}

	value, err := strconv.ParseFloat(digits, 64)
	if err != nil || strings.ContainsAny(digits, "nNxX_") {
		return nil, fmt.Errorf("%s: %q is not a number", path, model.Shorten(capture.Clean(text), 40))
	}

	// A score is a share. A change in coverage is in points already.
	if percent && strings.HasSuffix(path, "quality_score") {
		return json.Number(strconv.FormatFloat(value/100, 'g', 12, 64)), nil
	}
	if !plainNumber.MatchString(digits) {
		digits = strconv.FormatFloat(value, 'f', -1, 64)
	}
	return json.Number(digits), nil
}

func tidyTime(text, path string) (any, error) {
	if _, err := time.Parse(time.RFC3339, text); err == nil {
		return text, nil
	}
	t, err := capture.ParseTime(text)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return t.Format(time.RFC3339Nano), nil
}
