package otlp

import (
	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/nightlearn/nightlearn/internal/model"
)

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
