package model

import (
	"fmt"
	"slices"
	"strings"

	"github.com/nightlearn/nightlearn/client/wire"
)

// Lesson is a lesson together with the conditions that a machine checks, and the state of its trial.
type Lesson struct {
	wire.Pattern
	Kind Kind `json:"kind"`
	// Subject names what a finding is about. It stays the same while more runs change the finding's wording and conditions.
	Subject string     `json:"subject,omitempty"`
	When    Conditions `json:"when,omitzero"`
	// Strength is the z-score of the historical evidence. Stronger candidates are admitted first.
	Strength float64 `json:"strength,omitempty"`
	// Learners are the agent types whose runs it was learned from.
	Learners []string `json:"learners,omitempty"`
	// Folders are a sample of those that its runs worked in. They tell whose repositories it holds in.
	Folders []string `json:"folders,omitempty"`
	// Prior is the probability, before trials, feedback and sandbox runs, that it helps if it does anything.
	Prior float64 `json:"prior"`
	// Approved records that a person let it be served.
	Approved bool `json:"approved,omitempty"`
	// Doubt is why history is not enough to serve it. Such a lesson is held until more runs, or a person, vouch for it.
	Doubt string `json:"doubt,omitempty"`
	// Verdict says what retired it.
	Verdict Verdict    `json:"verdict,omitempty"`
	Trial   TrialState `json:"trialState,omitzero"`
	Wording Wording    `json:"wording,omitzero"`

	// ReadByModel is the hash of the description that a language model has derived checks from.
	ReadByModel string `json:"readByModel,omitempty"`
	// Note is the id of the agent's note that it came from, if it did.
	Note string `json:"note,omitempty"`
	// MergedInto names the broader lesson that is served in this one's place.
	MergedInto string `json:"mergedInto,omitempty"`
	// Undo is set while the lesson's state only follows from another's retirement.
	Undo *Undo `json:"undo,omitempty"`
	// Serving is set in snapshots only, so that a hook without a server draws as the server would.
	Serving *Serving `json:"-"`
}

// Undo is the state that a lesson had before another was retired, and gets back when that one is restored.
type Undo struct {
	Of      string      `json:"of"`
	Status  wire.Status `json:"status"`
	Verdict Verdict     `json:"verdict,omitempty"`
}

// Serving holds the chances that a task gets a lesson, and that it gets any advice.
type Serving struct {
	Chance, ChanceOfAdvice float64
	// Project is the name that the server draws with. The hook may know the project by an alias.
	Project string
}

// IsNeverWithheld reports whether the lesson is outside all trials: a person pinned it or enforces it, or it is the user's own word.
func (l *Lesson) IsNeverWithheld() bool { return l.Pinned || l.Traits().IsWish || l.IsEnforced() }

// IsEnforced reports whether the hooks stop what breaks its checks. A rule in its file can be enforced, although it is not served.
func (l *Lesson) IsEnforced() bool {
	return l.Enforcement.IsOn() && (l.Status.Served() || l.IsInFile())
}

// IsInFile reports whether it is a rule that agents read in their own file.
func (l *Lesson) IsInFile() bool { return l.File != nil && !l.File.Moved && l.Status == wire.Candidate }

// Tokens estimates what the lesson adds to a prompt.
func (l *Lesson) Tokens() int { return Tokens(l.Description) }

// Tokens estimates the size of a text in a prompt.
func Tokens(text string) int {
	const bytesPerToken = 4
	return (len(text) + bytesPerToken - 1) / bytesPerToken
}

// Wording is a language model's verified version of a description. It lapses when the description changes.
type Wording struct {
	// Of is the hash of that description.
	Of string `json:"of"`
	// Text is empty if no draft passed.
	Text string `json:"text,omitempty"`
}

// Verdict is the cause of a retirement.
type Verdict string

// The verdicts. History can bring back only what history withdrew.
const (
	ByHistory Verdict = "history"
	ByMerge   Verdict = "merge"
	ByTrial   Verdict = "trial"
	ByPerson  Verdict = "person"
	// ByFile keeps a rule from being served, since its agents read it in their own file, or it was deleted there.
	ByFile Verdict = "file"
	// ByCheckout keeps a lesson from being served while a script or a file that it relies on is gone.
	ByCheckout Verdict = "checkout"
)

// TrialState is what a trial remembers between cycles.
type TrialState struct {
	// Since is the first cycle whose observations count.
	Since int `json:"since,omitempty"`
	// ChangedAt is the cycle from which outcomes last looked different.
	ChangedAt int `json:"changedAt,omitempty"`
	// Rechecking holds until the evidence since ChangedAt speaks for the lesson again.
	Rechecking bool `json:"rechecking,omitempty"`
	// Alibi is the odds that something other than the lesson caused the fall that led to its recheck. It is 0 if there was none.
	Alibi float64 `json:"alibi,omitempty"`
	// Number counts the project's trials in the order that they began, and sets this one's share of the error budget.
	Number int `json:"number,omitempty"`
	// EarlierNumber is that of the lesson's trial before this one, whose share stays spent.
	EarlierNumber int `json:"earlierNumber,omitempty"`
	// Odds is how many times likelier the trial is if the lesson helps than if it harms; 0 without a trial.
	Odds float64 `json:"odds,omitempty"`
	// Helps and Harms are how many times likelier it is in each case than if the lesson does nothing; 0 without a trial.
	Helps float64 `json:"helps,omitempty"`
	Harms float64 `json:"harms,omitempty"`
	// Verdict is what it showed, once it has shown something.
	Verdict wire.Verdict `json:"verdict,omitempty"`
	// SandboxOdds is as Odds, for sandbox runs.
	SandboxOdds float64 `json:"sandboxOdds,omitempty"`
	// Pardoned is the feedback that a person overruled by restoring the lesson.
	Pardoned wire.Votes `json:"pardoned,omitzero"`
	// WarmedUp records that a lesson has been served to its first tasks, from which it is not withheld.
	WarmedUp bool `json:"warmedUp,omitempty"`
	// Reopened records that a trial of the opposite brought it back once.
	Reopened bool `json:"reopened,omitempty"`
}

// Conditions narrow a lesson beyond its agent and task types.
type Conditions struct {
	// Attribute of the task's input must have Value or, if Negated, some other value.
	Attribute string `json:"attribute,omitempty"`
	Value     string `json:"value,omitempty"`
	Negated   bool   `json:"negated,omitempty"`

	Topic      string `json:"topic,omitempty"`
	TopicLabel string `json:"topicLabel,omitempty"`

	// Errors are signatures, of which one must have occurred.
	Errors []string `json:"errors,omitempty"`
	// Commands are the heads of the calls whose errors it is for. With none, it is for any call.
	Commands []string `json:"commands,omitempty"`
	// Folders are those of the repository in which it holds, where "." is the top. With none, it holds in all.
	Folders []string `json:"folders,omitempty"`
	// Forewarn lifts the need for an error: most tasks hit the error, so it is told beforehand.
	Forewarn bool `json:"forewarn,omitempty"`

	// Triggers describe the calls before which the lesson is told.
	Triggers []Trigger `json:"triggers,omitempty"`
	// A task gets the lesson beforehand if its text speaks of one of the Jobs, or has one of the Cues, which are words.
	Jobs []Job    `json:"jobs,omitempty"`
	Cues []string `json:"cues,omitempty"`
	// OnRequest keeps it from an agent that did not ask.
	OnRequest bool `json:"onRequest,omitempty"`
}

// Trigger describes calls by their marks, which package feature derives.
type Trigger struct {
	// Has lists marks that the call must all have.
	Has []string `json:"has"`
	// Lacks is a mark that shows the fix to be in use already, in the call or earlier in its script.
	Lacks string `json:"lacks,omitempty"`
	// WorksElsewhere is set if such calls do work outside the lesson's folders, so that a caller must say where it is.
	WorksElsewhere bool `json:"worksElsewhere,omitempty"`
}

// String is the same for two triggers only if they are equal. The API shows it in conditions, so its spelling is fixed.
func (t Trigger) String() string {
	text := strings.Join(t.Has, " and ")
	if t.Lacks != "" {
		text += ", without " + t.Lacks
	}
	return text
}

// Hold reports whether the conditions hold in a situation. Forewarning is the caller's to add.
func (c *Conditions) Hold(s Situation) bool {
	if c.Attribute != "" {
		if value, known := s.Attributes[c.Attribute]; !known || (value == c.Value) == c.Negated {
			return false
		}
	}
	return (c.Topic == "" || c.Topic == s.Topic) && (len(c.Errors) == 0 || Overlap(c.Errors, s.Errors))
}

// Applies reports whether the lesson is meant for a situation.
func (l *Lesson) Applies(s Situation) bool {
	return Admits(l.AgentTypes, s.Agent) && Admits(l.TaskTypes, s.TaskType) && l.When.Hold(s)
}

// Mentions lists everything that the lesson advises on.
func (l *Lesson) Mentions() []string { return slices.Concat(l.Actions, l.Avoid) }

// SameAdvice reports whether two lessons say the same, wherever they apply.
func (l *Lesson) SameAdvice(other *Lesson) bool {
	return l.Kind == other.Kind && slices.Equal(l.Actions, other.Actions) && slices.Equal(l.Avoid, other.Avoid) &&
		(!l.Traits().ForetellsFailure || slices.Equal(l.When.Errors, other.When.Errors)) &&
		(!l.IsFreeText() || l.Description == other.Description)
}

// IsFreeText reports whether the description is all of the lesson's advice.
func (l *Lesson) IsFreeText() bool {
	isLearnedWarning := l.Traits().ForetellsFailure || l.Traits().AnswersError && l.Subject != ""
	return len(l.Actions)+len(l.Avoid) == 0 && !isLearnedWarning
}

// IsFromOtherProject reports whether the lesson was learned in another of the user's repositories.
func (l *Lesson) IsFromOtherProject() bool { return l.Origin != nil && l.Origin.Project != "" }

// Contradicts reports whether one lesson advises what the other avoids.
func (l *Lesson) Contradicts(other *Lesson) bool {
	return Overlap(l.Actions, other.Avoid) || Overlap(l.Avoid, other.Actions)
}

// Meets reports whether both lessons could apply to one task.
func (l *Lesson) Meets(other *Lesson) bool {
	a, b := &l.When, &other.When
	if a.Attribute != "" && a.Attribute == b.Attribute && (!a.Negated || !b.Negated) &&
		(a.Value == b.Value) == (a.Negated != b.Negated) {
		return false
	}
	return (a.Topic == "" || b.Topic == "" || a.Topic == b.Topic) && intersect(a.Errors, b.Errors) && intersect(a.Folders, b.Folders) &&
		intersect(l.AgentTypes, other.AgentTypes) && intersect(l.TaskTypes, other.TaskTypes)
}

// Covers reports whether the lesson applies wherever the other does.
func (l *Lesson) Covers(other *Lesson) bool {
	a, b := &l.When, &other.When
	if a.Attribute != "" {
		same := a.Value == b.Value && a.Negated == b.Negated
		within := a.Negated && !b.Negated && a.Value != b.Value
		if a.Attribute != b.Attribute || !same && !within {
			return false
		}
	}
	return (a.Topic == "" || a.Topic == b.Topic) && includes(a.Errors, b.Errors) && includes(a.Folders, b.Folders) &&
		includes(l.AgentTypes, other.AgentTypes) && includes(l.TaskTypes, other.TaskTypes)
}

// Blocks reports whether the lesson was retired in a way that history may not undo.
func (l *Lesson) Blocks() bool {
	return l.Status == wire.Retired && (l.Verdict == ByTrial || l.Verdict == ByPerson)
}

// Key derives an id from what the lesson says and where. A stored lesson keeps its first id.
func (l *Lesson) Key() string {
	list := func(items []string) string { return strings.Join(items, "\x00") }
	if l.IsFreeText() {
		return Hash(string(l.Kind), l.Description, list(l.AgentTypes), list(l.TaskTypes), list(l.When.Errors))
	}
	return Hash(string(l.Kind), list(l.Actions), list(l.Avoid), list(l.AgentTypes), list(l.TaskTypes),
		l.When.Attribute, l.When.Value, fmt.Sprint(l.When.Negated), l.When.Topic, list(slices.Concat(l.When.Errors, l.When.Folders)))
}

// Public returns the lesson as users see it: conditions in words, and no null lists.
func (l *Lesson) Public() wire.Pattern {
	p := l.Pattern
	if l.Wording.Text != "" && l.Wording.Of == Hash(l.Description) {
		p.Description = l.Wording.Text
		p.PlainDescription = l.Description
	}

	p.Conditions, p.WhenTold = l.When.labels(), l.When.words()
	p.OnRequest = l.When.OnRequest && !l.Pinned
	for _, list := range []*[]string{&p.Conditions, &p.AgentTypes, &p.TaskTypes, &p.Actions, &p.Avoid, &p.SupportingExperiences} {
		*list = NotNil(*list)
	}
	return p
}

// AttributeWords writes the attribute condition, such as "framework is not jest".
func (c *Conditions) AttributeWords() string {
	if c.Negated {
		return c.Attribute + " is not " + c.Value
	}
	return c.Attribute + " is " + c.Value
}

// Live reports whether the lesson is served, or is waiting to be.
func (l *Lesson) Live() bool { return l.Status != wire.Retired && l.Verdict == "" }

// Forbids reports whether this lesson's retirement rules out the other: the same advice, for some of the same tasks.
func (l *Lesson) Forbids(other *Lesson) bool {
	return l.Blocks() && l.SameAdvice(other) && l.Meets(other)
}

// Variant starts a lesson with this one's advice and scope, and none of its record.
func (l *Lesson) Variant() *Lesson {
	return &Lesson{Kind: l.Kind, Subject: l.Subject, When: l.When, Prior: l.Prior, Learners: l.Learners, Pattern: wire.Pattern{
		Type: l.Type, Source: l.Source, AgentTypes: l.AgentTypes, TaskTypes: l.TaskTypes, Actions: l.Actions, Avoid: l.Avoid,
		Evidence: wire.Evidence{Metric: l.Evidence.Metric},
	}}
}

// Public returns the lessons as users see them.
func Public(lessons []*Lesson) []wire.Pattern {
	patterns := make([]wire.Pattern, len(lessons))
	for i, l := range lessons {
		patterns[i] = l.Public()
	}
	return patterns
}
