package otlp

import (
	"encoding/base64"
	"encoding/hex"
	"fmt"
	"strings"

	resource "go.opentelemetry.io/proto/otlp/resource/v1"
	trace "go.opentelemetry.io/proto/otlp/trace/v1"
	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/nightlearn/nightlearn/internal/ingest/capture"
	"github.com/nightlearn/nightlearn/internal/model"
)

const traceIDBytes, spanIDBytes = 16, 8

// Traces holds the spans that matter, by trace id.
type Traces map[string][]model.Span

// Batch is what one document holds.
type Batch struct {
	Traces Traces
	// BadSpans counts the spans that could not be read.
	BadSpans int

	firstFault string
	unmarshal  func([]byte, proto.Message) error
	spans      int
	keptBytes  int
}

func newBatch(unmarshal func([]byte, proto.Message) error) *Batch {
	return &Batch{Traces: Traces{}, unmarshal: unmarshal}
}

// Fault says what is wrong with the bad spans, and is empty if there are none.
func (b *Batch) Fault() string {
	if b.BadSpans <= 1 {
		return b.firstFault
	}
	return fmt.Sprintf("%s; %d spans in all are bad", b.firstFault, b.BadSpans)
}

// addResource reads the encoded spans of one resource. It fails only at a limit.
func (b *Batch) addResource(encodedResource []byte, encodedSpans [][]byte) error {
	if b.spans+len(encodedSpans) > maxSpans {
		return errTooManySpans
	}

	var shared resource.Resource
	errResource := b.unmarshal(encodedResource, &shared)
	sharedFields := fieldsOf(attributesOf(shared.GetAttributes()))

	for _, encoded := range encodedSpans {
		b.spans++

		var span trace.Span
		if errResource != nil {
			b.reject(fmt.Errorf("its resource is broken: %w", errResource))
		} else if err := b.unmarshal(encoded, &span); err != nil {
			b.reject(err)
		} else if err := b.addSpan(&span, sharedFields); err != nil {
			b.reject(err)
		}

		if b.keptBytes > maxKeptBytes {
			return errTooMuchKept
		}
	}

	return nil
}

func (b *Batch) reject(err error) {
	b.BadSpans++
	if b.firstFault == "" {
		b.firstFault = fmt.Sprintf("span %d: %s", b.spans, model.Shorten(capture.Clean(err.Error()), 300))
	}
}

func (b *Batch) addSpan(s *trace.Span, sharedFields map[string]string) error {
	traceID := hexID(s.GetTraceId(), traceIDBytes)
	spanID := hexID(s.GetSpanId(), spanIDBytes)
	if traceID == "" || spanID == "" {
		return fmt.Errorf("%q lacks a valid traceId or spanId", model.Shorten(capture.Clean(s.GetName()), 80))
	}

	span, matters := readSpan(spanID, s, sharedFields)
	if !matters {
		return nil
	}

	// An evaluation that is made afterwards has a trace of its own, and a link to the one that it judges.
	if links := s.GetLinks(); len(span.Scores) > 0 && len(links) == 1 && (span.Role == "" || span.Role == roleEvaluator) {
		if judged := hexID(links[0].GetTraceId(), traceIDBytes); judged != "" && judged != traceID {
			span.Role = roleEvaluator
			b.Traces[judged] = append(b.Traces[judged], model.Span{ID: spanID, Role: roleEvaluator, Start: span.Start, End: span.End, Scores: span.Scores})
		}
	}

	b.keptBytes += len(span.Error)
	if span.Output != nil {
		b.keptBytes += len(*span.Output)
	}
	for _, addition := range span.AddedLines {
		b.keptBytes += len(addition.Text)
	}
	for _, value := range span.Fields {
		b.keptBytes += len(value)
	}

	b.Traces[traceID] = append(b.Traces[traceID], span)
	return nil
}

// hexID spells a valid id, and returns "" for any other.
func hexID(id []byte, size int) string {
	var text string
	switch len(id) {
	case size:
		text = hex.EncodeToString(id)
	case size * 3 / 2:
		// OTLP/JSON's ids are hexadecimal, and protojson has read them as base64.
		text = strings.ToLower(base64.StdEncoding.EncodeToString(id))
	}

	if strings.Trim(text, "0") == "" || strings.Trim(text, "0123456789abcdef") != "" {
		return ""
	}
	return text
}

// The limits on one document.
const (
	MaxBytes = 20 << 20
	// maxMessages counts spans, events, attributes and their values, each of which is allocated by itself.
	maxMessages = 300_000
	maxDepth    = 64
	maxSpans    = 20_000
	// maxKeptBytes bounds the spans' fields, in which a resource's attributes are repeated.
	maxKeptBytes = 16 << 20
)

var (
	errTooManyBytes    = model.Errorf(model.ErrTooLarge, "the document is larger than %d MiB; send smaller batches", MaxBytes>>20)
	errTooManyMessages = model.Errorf(model.ErrTooLarge, "the document has more than %d spans, attributes and values; send smaller batches", maxMessages)
	errTooManySpans    = model.Errorf(model.ErrTooLarge, "the document has more than %d spans; send smaller batches", maxSpans)
	errTooMuchKept     = model.Errorf(model.ErrTooLarge, "the spans' texts come to more than %d MiB; send smaller batches", maxKeptBytes>>20)
)

// countMessages counts those in an encoded message without decoding them. It stops at damage, which the decoder then reports.
func countMessages(encoded []byte, message protoreflect.MessageDescriptor, depth int) int {
	count := 1
	for len(encoded) > 0 && depth > 0 && count <= maxMessages {
		number, kind, tagSize := protowire.ConsumeTag(encoded)
		if tagSize < 0 {
			break
		}
		valueSize := protowire.ConsumeFieldValue(number, kind, encoded[tagSize:])
		if valueSize < 0 {
			break
		}

		switch field := message.Fields().ByNumber(number); {
		case field == nil || kind != protowire.BytesType:
		case field.Message() != nil:
			inner, _ := protowire.ConsumeBytes(encoded[tagSize:])
			count += countMessages(inner, field.Message(), depth-1)
		case field.IsList():
			count++
		}
		encoded = encoded[tagSize+valueSize:]
	}

	return count
}
