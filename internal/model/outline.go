package model

import (
	"time"

	"github.com/nightlearn/nightlearn/client/wire"
)

// Outline is what lists need to know of a run.
type Outline struct {
	wire.RunOutline
	Ordinal int64
	Errors  []ErrorHit
}

// ErrorHit is one distinct error of a run, with what it cost that run.
type ErrorHit struct {
	// Ordinal is the run's.
	Ordinal   int64
	Signature string
	// Command names the call that first failed with it, and FirstStep that step, from 1. A run without steps has neither.
	Command   string
	FirstStep int
	Finding   bool
	Times     int
	StepsLost int
}

// ErrorID names an error by its signature.
func ErrorID(signature string) string { return Hash("error", signature) }

// RunMark places a run in time, for counting how often errors come up.
type RunMark struct {
	Ordinal  int64
	At       time.Time
	TaskType string
	// Unit is its conversation, else its task id. It is empty for a run that stands alone.
	Unit           string
	InConversation bool
	// TokensPerStep is 0 if the run recorded no tokens.
	TokensPerStep float64
}
