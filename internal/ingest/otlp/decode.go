// Package otlp reads OpenTelemetry traces that have GenAI or OpenInference attributes. A trace is a run.
package otlp

import (
	"bytes"
	"encoding/base64"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	trace "go.opentelemetry.io/proto/otlp/trace/v1"
	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"

	"github.com/nightlearn/nightlearn/internal/ingest/bounded"
	"github.com/nightlearn/nightlearn/internal/ingest/capture"
	"github.com/nightlearn/nightlearn/internal/model"
)

// Traces holds the spans that matter, by trace id.
type Traces map[string][]model.Span

// FromProtobuf reads an export request, which on the wire is the same as TracesData.
func FromProtobuf(body []byte) (Traces, error) {
	var data trace.TracesData
	if len(body) > MaxBytes {
		return nil, errTooManyBytes
	}
	if countMessages(body, data.ProtoReflect().Descriptor(), maxDepth) > maxMessages {
		return nil, errTooManyMessages
	}

	if err := (proto.UnmarshalOptions{RecursionLimit: maxDepth, DiscardUnknown: true}).Unmarshal(body, &data); err != nil {
		return nil, fmt.Errorf("broken OTLP protobuf: %w", err)
	}

	r := reducer{traces: Traces{}}
	for _, resource := range data.GetResourceSpans() {
		if err := r.add(resource); err != nil {
			return nil, err
		}
	}
	return r.traces, nil
}

// FromJSON reads OTLP/JSON, and the older spelling that Grafana Tempo exports.
func FromJSON(body []byte) (Traces, error) {
	if len(body) > MaxBytes {
		return nil, errTooManyBytes
	}
	// A message is an object with a few fields.
	if shape := bounded.Measure(body); shape.Objects > maxMessages || shape.Values > 4*maxMessages {
		return nil, errTooManyMessages
	}
	if !utf8.Valid(body) {
		body = bytes.ToValidUTF8(body, []byte("\ufffd"))
	}

	var document struct {
		ResourceSpans []json.RawMessage
		Snake         []json.RawMessage `json:"resource_spans"`
		Batches       []json.RawMessage
	}
	if err := json.Unmarshal(body, &document); err != nil {
		return nil, fmt.Errorf("broken OTLP JSON: %w", err)
	}

	r := reducer{traces: Traces{}}
	for i, text := range slices.Concat(document.ResourceSpans, document.Snake, document.Batches) {
		resource, err := resourceFromJSON(text)
		if err != nil {
			return nil, fmt.Errorf("resourceSpans[%d]: %w", i, err)
		}
		if err := r.add(resource); err != nil {
			return nil, err
		}
	}
	return r.traces, nil
}

func resourceFromJSON(text json.RawMessage) (*trace.ResourceSpans, error) {
	var old struct {
		Resource json.RawMessage `json:"resource"`
		Scopes   json.RawMessage `json:"instrumentationLibrarySpans"`
	}
	if err := json.Unmarshal(text, &old); err != nil {
		return nil, err
	}
	if old.Scopes != nil {
		var err error
		text, err = capture.Encode(map[string]json.RawMessage{"resource": old.Resource, "scopeSpans": old.Scopes})
		if err != nil {
			return nil, err
		}
	}

	resource := new(trace.ResourceSpans)
	if string(text) == "null" {
		return resource, nil
	}
	return resource, protojson.UnmarshalOptions{DiscardUnknown: true, RecursionLimit: maxDepth}.Unmarshal(text, resource)
}

// hexID also mends OTLP/JSON's hexadecimal ids, which protojson has read as base64 into one and a half times their size.
func hexID(id []byte, size int) (string, bool) {
	if len(id) == size*3/2 {
		return strings.ToLower(base64.StdEncoding.EncodeToString(id)), true
	}
	return hex.EncodeToString(id), len(id) == size
}

// reducer keeps the spans that matter, within the limits.
type reducer struct {
	traces    Traces
	spans     int
	keptBytes int
}

func (r *reducer) add(resource *trace.ResourceSpans) error {
	shared := readAttributes(resource.GetResource().GetAttributes())

	for _, scope := range resource.GetScopeSpans() {
		r.spans += len(scope.GetSpans())
		if r.spans > maxSpans {
			return errTooManySpans
		}

		for _, s := range scope.GetSpans() {
			if err := r.addSpan(s, shared); err != nil {
				return err
			}
		}
	}
	return nil
}

func (r *reducer) addSpan(s *trace.Span, shared map[string]string) error {
	traceID, validTrace := hexID(s.GetTraceId(), 16)
	spanID, validSpan := hexID(s.GetSpanId(), 8)
	if !validTrace || !validSpan {
		return fmt.Errorf("span %q lacks a valid traceId or spanId", model.Shorten(s.GetName(), 80))
	}

	span := newSpan(spanID, s, shared)
	if span.Role == "" && !span.Root && span.Fields["success"]+span.Fields["recallId"] == "" {
		return nil
	}

	r.keptBytes += len(span.Error)
	for _, value := range span.Fields {
		r.keptBytes += len(value)
	}
	if r.keptBytes > maxKeptBytes {
		return errTooMuchKept
	}

	r.traces[traceID] = append(r.traces[traceID], span)
	return nil
}
