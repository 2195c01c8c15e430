package model

import "time"

// Span is the part of an OpenTelemetry span that bears on a run.
type Span struct {
	ID string `json:"id"`
	// Role is "tool", "agent", "model" or "step" for a span with GenAI or OpenInference attributes, and otherwise empty.
	Role  string    `json:"role,omitempty"`
	Root  bool      `json:"root,omitempty"`
	Start time.Time `json:"start"`
	End   time.Time `json:"end"`
	Error string    `json:"error,omitempty"`
	// Fields holds what the span says of its run or its tool call, under our own names.
	Fields map[string]string `json:"fields"`
}
