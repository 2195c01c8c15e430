package model

// Kind names what sort of evidence a lesson rests on. Each kind is defined by a package under lesson/kinds.
type Kind string

// Traits are what the rest of the program knows about a kind. It asks for a trait, and never for a kind's name.
type Traits struct {
	// AnswersError marks advice about a call that fails. Its actions are what got past the error.
	AnswersError bool
	// AdvisesCommand marks advice that is a command, which a later step shows to have worked or failed.
	AdvisesCommand bool
	// IsRoutine marks a command for an everyday job. It is left out wherever another lesson names the same command.
	IsRoutine bool

	// ComparesOutcomes marks a lesson whose evidence is that some runs ended better than others.
	ComparesOutcomes bool
	// ForetellsFailure marks a lesson whose whole advice is that an early error bodes ill.
	ForetellsFailure bool

	// IsWritten marks free text that no run can confirm.
	IsWritten bool
	// IsWish marks what the user asked for. It is never withheld, comes first in a briefing, and can stop a call.
	IsWish bool
	// IsQuoted marks a description that is someone's own words, which nothing may rephrase.
	IsQuoted bool
}

// RatesActions reports whether a lesson says that runs end better with some actions, or without them.
func (t Traits) RatesActions() bool { return t.ComparesOutcomes && !t.ForetellsFailure }

var traits = map[Kind]Traits{}

// DefineKind records a kind's traits. Call it only to initialise a package's variable.
func DefineKind(name Kind, t Traits) Kind {
	traits[name] = t
	return name
}

// Traits returns those of the lesson's kind.
func (l *Lesson) Traits() Traits { return traits[l.Kind] }
