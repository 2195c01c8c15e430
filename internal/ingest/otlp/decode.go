// Package otlp reads OpenTelemetry traces that have GenAI or OpenInference attributes. A trace is a run.
package otlp

import (
	"encoding/base64"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	trace "go.opentelemetry.io/proto/otlp/trace/v1"
	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"

	"github.com/nightlearn/nightlearn/internal/model"
)

// Traces holds the spans that matter, by trace id.
type Traces map[string][]model.Span

// FromProtobuf reads an export request, which on the wire is the same as TracesData.
func FromProtobuf(body []byte) (Traces, error) {
	var data trace.TracesData
	if err := proto.Unmarshal(body, &data); err != nil {
		return nil, fmt.Errorf("broken OTLP protobuf: %w", err)
	}
	return reduce(&data)
}

// FromJSON reads OTLP/JSON, and the older spelling that Grafana Tempo exports.
func FromJSON(body []byte) (Traces, error) {
	var document struct {
		ResourceSpans []map[string]json.RawMessage
		Snake         []map[string]json.RawMessage `json:"resource_spans"`
		Batches       []map[string]json.RawMessage
	}
	if err := json.Unmarshal([]byte(strings.ToValidUTF8(string(body), "\ufffd")), &document); err != nil {
		return nil, fmt.Errorf("broken OTLP JSON: %w", err)
	}
	var data trace.TracesData
	for i, resource := range append(append(document.ResourceSpans, document.Snake...), document.Batches...) {
		if old := resource["instrumentationLibrarySpans"]; old != nil {
			resource["scopeSpans"] = old
		}
		spans := new(trace.ResourceSpans)
		text, err := json.Marshal(resource)
		if err := errors.Join(err, protojson.UnmarshalOptions{DiscardUnknown: true}.Unmarshal(text, spans)); err != nil {
			return nil, fmt.Errorf("resourceSpans[%d]: %w", i, err)
		}
		data.ResourceSpans = append(data.ResourceSpans, spans)
	}
	return reduce(&data)
}

// hexID also mends OTLP/JSON's hexadecimal ids, which protojson has read as base64 into one and a half times their size.
func hexID(id []byte, size int) (string, bool) {
	if len(id) == size*3/2 {
		return strings.ToLower(base64.StdEncoding.EncodeToString(id)), true
	}
	return hex.EncodeToString(id), len(id) == size
}

func reduce(data *trace.TracesData) (Traces, error) {
	traces := Traces{}
	for _, resource := range data.GetResourceSpans() {
		for _, scope := range resource.GetScopeSpans() {
			for _, s := range scope.GetSpans() {
				traceID, validTrace := hexID(s.GetTraceId(), 16)
				spanID, validSpan := hexID(s.GetSpanId(), 8)
				if !validTrace || !validSpan {
					return nil, fmt.Errorf("span %q lacks a valid traceId or spanId", model.Shorten(s.GetName(), 80))
				}
				if span := newSpan(spanID, s, resource.GetResource().GetAttributes()); span.Role != "" || span.Root || span.Fields["success"]+span.Fields["recallId"] != "" {
					traces[traceID] = append(traces[traceID], span)
				}
			}
		}
	}
	return traces, nil
}
