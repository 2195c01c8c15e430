// Package otlp reads OpenTelemetry traces of agents, in the GenAI, OpenInference or Vercel AI SDK conventions. A trace is a run.
//
// It decodes a document span by span, so that a bad span costs only itself. The Collector's pdata takes a document whole or not at all.
package otlp

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	resource "go.opentelemetry.io/proto/otlp/resource/v1"
	trace "go.opentelemetry.io/proto/otlp/trace/v1"
	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"

	"github.com/nightlearn/nightlearn/internal/ingest/bounded"
	"github.com/nightlearn/nightlearn/internal/ingest/capture"
)

// The numbers of the fields that lead from an export request to its spans.
const (
	resourceSpansField protowire.Number = 1
	resourceField      protowire.Number = 1
	scopeSpansField    protowire.Number = 2
	spansField         protowire.Number = 2
)

// FromProtobuf reads an export request, which on the wire is the same as TracesData.
func FromProtobuf(body []byte) (*Batch, error) {
	if len(body) > MaxBytes {
		return nil, errTooManyBytes
	}
	if countMessages(body, new(trace.TracesData).ProtoReflect().Descriptor(), maxDepth) > maxMessages {
		return nil, errTooManyMessages
	}

	groups, err := messagesIn(resourceSpansField, body)
	if err != nil {
		return nil, err
	}

	batch := newBatch(proto.UnmarshalOptions{RecursionLimit: maxDepth, DiscardUnknown: true}.Unmarshal)
	for _, group := range groups {
		resources, err := messagesIn(resourceField, group)
		if err != nil {
			return nil, err
		}

		scopes, err := messagesIn(scopeSpansField, group)
		if err != nil {
			return nil, err
		}

		spans, err := messagesIn(spansField, scopes...)
		if err != nil {
			return nil, err
		}

		// Protobuf merges the occurrences of a field that is not a list.
		if err := batch.addResource(bytes.Join(resources, nil), spans); err != nil {
			return nil, err
		}
	}

	return batch, nil
}

// messagesIn returns the values of one field of encoded messages, still encoded.
func messagesIn(field protowire.Number, messages ...[]byte) (values [][]byte, err error) {
	for _, rest := range messages {
		for len(rest) > 0 {
			number, kind, size := protowire.ConsumeField(rest)
			if size < 0 {
				return nil, fmt.Errorf("broken OTLP protobuf: %w", protowire.ParseError(size))
			}

			if number == field && kind == protowire.BytesType {
				_, _, tagSize := protowire.ConsumeTag(rest)
				value, _ := protowire.ConsumeBytes(rest[tagSize:])
				values = append(values, value)
			}
			rest = rest[size:]
		}
	}
	return values, nil
}

type jsonScope struct{ Spans []json.RawMessage }

type jsonGroup struct {
	Resource   json.RawMessage
	ScopeSpans []jsonScope
	Snake      []jsonScope `json:"scope_spans"`
	Old        []jsonScope `json:"instrumentationLibrarySpans"`
}

// FromJSON reads OTLP/JSON, and the older spelling that Grafana Tempo exports.
func FromJSON(body []byte) (*Batch, error) {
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
		return nil, brokenJSON("the document", err)
	}

	batch := newBatch(unmarshalJSON)
	for i, text := range slices.Concat(document.ResourceSpans, document.Snake, document.Batches) {
		var group jsonGroup
		if err := json.Unmarshal(text, &group); err != nil {
			return nil, brokenJSON(fmt.Sprintf("resourceSpans[%d]", i), err)
		}

		var spans [][]byte
		for _, scope := range slices.Concat(group.ScopeSpans, group.Snake, group.Old) {
			for _, span := range scope.Spans[:min(len(scope.Spans), maxSpans+1)] {
				spans = append(spans, span)
			}
		}

		if err := batch.addResource(group.Resource, spans); err != nil {
			return nil, err
		}
	}

	return batch, nil
}

func brokenJSON(place string, err error) error {
	if wrong, isType := errors.AsType[*json.UnmarshalTypeError](err); isType {
		return fmt.Errorf("broken OTLP JSON: %s cannot be a JSON %s", strings.TrimSpace(place+" "+wrong.Field), wrong.Value)
	}
	return fmt.Errorf("broken OTLP JSON: %w", err)
}

func unmarshalJSON(text []byte, message proto.Message) error {
	if _, isResource := message.(*resource.Resource); isResource && (len(text) == 0 || string(text) == "null") {
		return nil
	}

	options := protojson.UnmarshalOptions{DiscardUnknown: true, RecursionLimit: maxDepth}
	err := options.Unmarshal(text, message)
	if err == nil || !bytes.Contains(text, []byte(`\ud`)) && !bytes.Contains(text, []byte(`\uD`)) {
		return err
	}

	// JavaScript may cut a text within a surrogate pair. Protobuf's decoder refuses that, and the standard one repairs it.
	object, errRepair := capture.Decode(text)
	if errRepair != nil {
		return err
	}

	repaired, err := capture.Encode(object)
	if err != nil {
		return err
	}
	return options.Unmarshal(repaired, message)
}
