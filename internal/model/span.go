package model

import (
	"time"

	"github.com/nightlearn/nightlearn/client/wire"
)

// Span is the part of an OpenTelemetry span that bears on a run.
type Span struct {
	ID     string `json:"id"`
	Parent string `json:"parent,omitempty"`
	// Role is "tool", "agent", "model", "evaluator" or "step" for a span of an agent's framework, and otherwise empty.
	Role  string    `json:"role,omitempty"`
	Root  bool      `json:"root,omitempty"`
	Start time.Time `json:"start"`
	End   time.Time `json:"end"`
	Error string    `json:"error,omitempty"`
	// Paused marks a span that was cancelled or waits for a person, which is no failure.
	Paused bool `json:"paused,omitempty"`
	// Output is what is kept of a tool's result, and is nil if that was not recorded.
	Output      *string         `json:"output,omitempty"`
	ResultBytes int64           `json:"resultBytes,omitempty"`
	AddedLines  []wire.Addition `json:"addedLines,omitempty"`
	// TokenKinds splits Tokens, as far as the span does.
	TokenKinds wire.TokenCounts `json:"tokenKinds,omitzero"`
	// Tokens and Cost are as the span states them, which may be the sum of its children's.
	Tokens *float64 `json:"tokens,omitempty"`
	Cost   *float64 `json:"cost,omitempty"`
	// Scores are evaluations of the run, from 0 to 1.
	Scores []float64 `json:"scores,omitempty"`
	// Fields holds what the span says of its run or its tool call, under our own names.
	Fields map[string]string `json:"fields"`
}
