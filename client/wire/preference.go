package wire

import "time"

// Skill is a procedure that the user has explained.
type Skill struct {
	// Name is in lower case, with hyphens.
	Name  string   `json:"name"`
	Steps []string `json:"steps"`
}

// StatedRule is a rule that an agent records as its user states it.
type StatedRule struct {
	Description string `json:"description" minLength:"1" maxLength:"500"`
	// Said is the user's own words.
	Said   string  `json:"said" minLength:"1" maxLength:"2000"`
	Checks []Check `json:"checks,omitempty" maxItems:"10"`
	// TaskID is set if the words were found in what the user typed in that conversation. Without it, the rule waits for a person.
	TaskID string `json:"taskId,omitempty" maxLength:"256"`
}

// Repeats counts how often the user had to say again what they had said before.
type Repeats struct {
	// Known counts the preferences and rules that are served or stand in a file, and that the user has been heard to say.
	Known int `json:"known"`
	// InPeriod counts their repeats in a report's period.
	InPeriod int `json:"inPeriod"`
	// Before is from when each was first said until agents were told it, and Since is from then on.
	Before RepeatCount `json:"before"`
	Since  RepeatCount `json:"since"`
}

// RepeatCount is summed over the preferences, so a conversation is one chance for each of them.
type RepeatCount struct {
	Repeats int `json:"repeats"`
	Chances int `json:"chances"`
}

// Reading is what the reader has done, and has yet to do.
type Reading struct {
	// Nights are those of a report's period on which it asked a language model, the latest first.
	Nights []ReadingNight `json:"nights"`
	// Unread counts the messages that no model has read, and UnreadTokens estimates their size.
	Unread       int `json:"unread"`
	UnreadTokens int `json:"unreadTokens"`
}

// ReadingNight is what the reader used on one date.
type ReadingNight struct {
	At       time.Time `json:"at"`
	Tokens   int       `json:"tokens"`
	Messages int       `json:"messages"`
}
