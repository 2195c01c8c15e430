package model

import (
	"math"
	"slices"
	"time"

	"github.com/nightlearn/nightlearn/client/wire"
)

// Run is a run reduced to what learning needs. N1 derives and stores it.
type Run struct {
	ID string `json:"id"`
	// Ordinal numbers a project's runs in the order that N1 took them in.
	Ordinal  int64     `json:"-"`
	Time     time.Time `json:"time"`
	Agent    string    `json:"agent"`
	TaskType string    `json:"taskType,omitempty"`
	// Task is the unit of evidence: the task id, else the run's own.
	Task string `json:"task"`
	// Conversation joins the runs that an agent did in one context. It is empty for a run that stands alone.
	Conversation string `json:"conversation,omitempty"`
	// Dir is the folder that the run worked in, if it said so.
	Dir string `json:"dir,omitempty"`
	// Root is the top of the working tree around Dir, if that is known. Checkout is the repository's lasting folder, if that is another.
	Root     string `json:"root,omitempty"`
	Checkout string `json:"checkout,omitempty"`

	Text       string            `json:"text,omitempty"`
	Attributes map[string]string `json:"attributes,omitempty"`
	// Topic is assigned when the run is replayed.
	Topic string `json:"-"`

	// Actions are the distinct decisions and opening moves, sorted. Later steps follow from how the run went.
	Actions []string `json:"actions,omitempty"`
	// Opening are those of the Actions that come from steps, and not from decisions.
	Opening []string `json:"opening,omitempty"`
	// Length counts the decisions and steps that Actions was read from.
	Length int `json:"length,omitempty"`
	// Closing is the last decision, if it was not also made earlier.
	Closing string `json:"closing,omitempty"`
	// Errors are the distinct general signatures from the same opening part, sorted.
	Errors []string `json:"errors,omitempty"`
	Steps  []Step   `json:"steps,omitempty"`
	// Corrections are what the user said against the run.
	Corrections []string `json:"corrections,omitempty"`
	// Remarks are the user's own words in a short prompt, and in the middle of the run.
	Remarks []Remark `json:"remarks,omitempty"`
	// Rewound marks a turn that its user took back.
	Rewound bool `json:"rewound,omitempty"`

	// Score is success as 0 or 1, else the quality score, else the user's feedback.
	Score    *float64 `json:"score,omitempty"`
	Duration *float64 `json:"duration,omitempty"`
	Cost     *float64 `json:"cost,omitempty"`
	Tokens   *float64 `json:"tokens,omitempty"`

	Coverage *float64 `json:"coverage,omitempty"`
	// Night numbers the cycle that took it in.
	Night int `json:"night,omitempty"`
	// Advised lists what recall told this run to do or avoid. Obeying advice is no evidence for it.
	Advised []string `json:"advised,omitempty"`
	// Helped lists the lessons that it was served and followed, if it succeeded.
	Helped  []string `json:"helped,omitempty"`
	RouteID string   `json:"routeId,omitempty"`
	// TDError is how much its steps surprise the Q-values. It is set when the run is replayed.
	TDError float64 `json:"-"`
}

// Remark is something that a user typed, without what they quoted or pasted.
type Remark struct {
	Text string `json:"text"`
	// AfterSteps counts the steps of its run that came before it.
	AfterSteps int  `json:"afterSteps,omitempty"`
	IsPrompt   bool `json:"isPrompt,omitempty"`
}

// Measure returns the run's outcome on a scale where higher is better and noise is roughly even.
func (r *Run) Measure(metric Metric) (float64, bool) {
	switch metric {
	case wire.Success:
		if r.Score != nil {
			return *r.Score, true
		}
	case wire.Duration:
		return negativeLog(r.Duration)
	case wire.Cost:
		return negativeLog(r.Cost)
	case wire.Tokens:
		return negativeLog(r.Tokens)
	}
	return 0, false
}

func negativeLog(value *float64) (float64, bool) {
	if value == nil || *value <= 0 {
		return 0, false
	}
	return -math.Log(*value), true
}

// Did reports whether the action is among the run's decisions or opening moves.
func (r *Run) Did(action string) bool {
	_, found := slices.BinarySearch(r.Actions, action)
	return found
}

// WasAdvised reports whether recall told the run anything about one of the actions.
func (r *Run) WasAdvised(actions ...string) bool {
	return len(r.Advised) > 0 && Overlap(r.Advised, actions)
}

// Situation is what a lesson's conditions are checked against.
func (r *Run) Situation() Situation {
	return Situation{Agent: r.Agent, TaskType: r.TaskType, Attributes: r.Attributes, Topic: r.Topic, Errors: r.Errors}
}

// Situation is what is known about a task before, or in the middle of, its run.
type Situation struct {
	Agent, TaskType, Topic string
	Attributes             map[string]string
	// Errors are signatures, both exact and general.
	Errors []string
}

// Draw is one toss of a trial: whether a recall served a lesson or withheld it.
type Draw struct {
	PatternID string `json:"pattern"`
	Served    bool   `json:"served"`
	// Chance is the probability with which it was to be served.
	Chance float64 `json:"chance"`
	// AfterError is set if the recall came after a failure, and not before a task or a step.
	AfterError bool `json:"afterError,omitempty"`
	// Via is for people, who want to know when their agent was told. It may be empty.
	Via wire.Via `json:"via,omitempty"`
}

// AllAdvice is the lesson id of the draw on whether a task gets any learned advice.
const AllAdvice = "*"

// Observation is a draw together with how its run ended.
type Observation struct {
	Draw
	RunID, Task, Agent, TaskType string
	// Night numbers the cycle that took the run in.
	Night    int
	Time     time.Time
	Measures map[Metric]float64
	// Known lists hashes of facts that were settled before the draw.
	Known []string
}

// Topic is a cluster of task texts. Its exemplars fix its meaning, whatever the embedder.
type Topic struct {
	ID, Label string
	Exemplars []string
	Embedder  string
	Centroid  []float32
	// Radius is the least cosine similarity to the centroid that belongs to the topic.
	Radius float64
}
