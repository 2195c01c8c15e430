// Package model holds the nouns that every layer shares, and their errors.
package model

import (
	"strings"

	"github.com/nightlearn/nightlearn/client/wire"
)

// The records that users see are defined once, in the public client package.
type (
	// Record is one run as its agent recorded it. The API calls it an experience. A Run is what learning derives from it.
	Record = wire.Experience
	// Insight is what a dream found.
	Insight = wire.Insight
	// Estimate is an effect with its interval.
	Estimate = wire.Estimate
	// Metric is what an effect is measured in.
	Metric = wire.Metric
)

// An agent that Nightlearn itself starts has OwnRunVariable set, and its prompt begins with OwnRunMark. What it does is not captured as work.
const (
	OwnRunVariable = "NIGHTLEARN_OWN_RUN"
	OwnRunMark     = "[nightlearn:own-run]"
)

// OwnRunPrefix starts the id of each run that the runner captured.
const OwnRunPrefix = "nightlearn-run-"

// OwnRunID names a run of the runner.
func OwnRunID(parts ...string) string { return OwnRunPrefix + Hash(parts...) }

// IsOwn reports whether the runner started the run. It may teach a lesson, but it is not the user's work, and stays out of the figures.
func (r *Run) IsOwn() bool { return strings.HasPrefix(r.ID, OwnRunPrefix) }
