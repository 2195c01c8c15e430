package otlp

import (
	"encoding/json"
	"math"
	"strconv"
	"strings"

	common "go.opentelemetry.io/proto/otlp/common/v1"

	"github.com/nightlearn/nightlearn/internal/ingest/capture"
)

// attributes are those of a span, an event or a resource, by key.
type attributes map[string]*common.AnyValue

func attributesOf(list []*common.KeyValue) attributes {
	a := make(attributes, len(list))
	for _, pair := range list {
		a[pair.GetKey()] = pair.GetValue()
	}
	return a
}

// text returns the first of the keys' values that is not empty. A structured value comes as JSON.
func (a attributes) text(keys ...string) string {
	for _, key := range keys {
		if text := textOf(a[key]); text != "" {
			return text
		}
	}
	return ""
}

// lookUp returns the first of the keys' values that is present, even if it is empty.
func (a attributes) lookUp(keys ...string) (text string, found bool) {
	for _, key := range keys {
		if value, found := a[key]; found {
			return textOf(value), true
		}
	}
	return "", false
}

// amount returns the first of the keys' values that is a number and not negative, or nil.
func (a attributes) amount(keys ...string) *float64 {
	// No count is larger, and a sum of such numbers stays finite.
	const largest = 1e15

	for _, key := range keys {
		if number, err := strconv.ParseFloat(a.text(key), 64); err == nil && number >= 0 && number <= largest {
			return &number
		}
	}
	return nil
}

// indexed returns the parts of a flattened list, by index: for "a.", "a.3.b" becomes "b" of item 3.
func (a attributes) indexed(prefix string) map[int]attributes {
	items := map[int]attributes{}
	for key, value := range a {
		rest, inList := strings.CutPrefix(key, prefix)
		if !inList {
			continue
		}

		digits, name, _ := strings.Cut(rest, ".")
		if index, err := strconv.Atoi(digits); err == nil {
			if items[index] == nil {
				items[index] = attributes{}
			}
			items[index][name] = value
		}
	}

	return items
}

func textOf(value *common.AnyValue) string {
	switch decoded := valueOf(value).(type) {
	case nil:
		return ""
	case string:
		return decoded
	default:
		// Encoding cannot fail on what valueOf returns.
		encoded, _ := capture.Encode(decoded)
		return string(encoded)
	}
}

// valueOf returns a value as decoded JSON would hold it. Bytes have no text, and become null.
func valueOf(value *common.AnyValue) any {
	switch v := value.GetValue().(type) {
	case *common.AnyValue_StringValue:
		return v.StringValue
	case *common.AnyValue_BoolValue:
		return v.BoolValue
	case *common.AnyValue_IntValue:
		return json.Number(strconv.FormatInt(v.IntValue, 10))
	case *common.AnyValue_DoubleValue:
		if math.IsNaN(v.DoubleValue) || math.IsInf(v.DoubleValue, 0) {
			return nil
		}
		return v.DoubleValue
	case *common.AnyValue_ArrayValue:
		items := []any{}
		for _, item := range v.ArrayValue.GetValues() {
			items = append(items, valueOf(item))
		}
		return items
	case *common.AnyValue_KvlistValue:
		object := map[string]any{}
		for _, pair := range v.KvlistValue.GetValues() {
			object[pair.GetKey()] = valueOf(pair.GetValue())
		}
		return object
	default:
		return nil
	}
}
