package wire

import "time"

// RuleFile says where a rule was imported from.
type RuleFile struct {
	// Path is relative to the repository, if the file lies in one.
	Path string `json:"path"`
	Line int    `json:"line"`
	// Section is the heading above the rule.
	Section string `json:"section,omitempty"`
	// Markdown is the rule as the file has it, or had it before it was moved.
	Markdown string `json:"markdown"`
	RuleFacts
	// Moved is set while the rule is out of its file, and recall serves it on trial. A rule in its file cannot be withheld.
	Moved bool `json:"moved,omitempty"`
}

// RuleFacts is what the repository shows about a rule.
type RuleFacts struct {
	// Scope has the globs of the files that it is for. It is empty for a rule that is for all.
	Scope []string `json:"scope,omitempty" maxItems:"50"`
	// WrittenAt is when its lines last changed, if git knows that.
	WrittenAt *time.Time `json:"writtenAt,omitempty"`
	// Gone lists the scripts and paths that it names, and that the repository lacks.
	Gone []string `json:"gone,omitempty" maxItems:"10"`
}

// RuleText is one rule of a file.
type RuleText struct {
	Text     string `json:"text" minLength:"1"`
	Line     int    `json:"line"`
	Section  string `json:"section,omitempty"`
	Markdown string `json:"markdown,omitempty"`
	RuleFacts
}

// RuleImport is all that a file of rules holds now.
type RuleImport struct {
	Path  string     `json:"path" minLength:"1" maxLength:"1000"`
	Rules []RuleText `json:"rules" maxItems:"1000"`
	// Moved lists the patterns that the file holds a place for.
	Moved []string `json:"moved,omitempty" maxItems:"1000"`
	// Links are the other paths that lead to the file.
	Links []string `json:"links,omitempty" maxItems:"100"`
	// Sections cover all of the file, with the text that is no rule.
	Sections []RuleSection `json:"sections,omitempty" maxItems:"1000"`
	// InRepository is set if Path starts at the top of the project's repository, where the file can be followed.
	InRepository bool `json:"inRepository,omitempty"`
	// Digest changes with the file, so that an unchanged one need not be sent again.
	Digest string `json:"digest,omitempty" maxLength:"64"`
}

// RuleSection is a part of an instruction file, from one heading to the next.
type RuleSection struct {
	Heading string `json:"heading"`
	Line    int    `json:"line"`
	Tokens  int    `json:"tokens"`
}

// InstructionFile is a file of rules as it was last imported.
type InstructionFile struct {
	Path         string        `json:"path"`
	InRepository bool          `json:"inRepository,omitempty"`
	Digest       string        `json:"digest,omitempty"`
	Sections     []RuleSection `json:"sections"`
}

// RulesImported says what an import changed.
type RulesImported struct {
	New       int `json:"new"`
	Edited    int `json:"edited"`
	Unchanged int `json:"unchanged"`
	Removed   int `json:"removed"`
	// Forgotten counts the rules that were left out, since they hold a forgotten text.
	Forgotten int `json:"forgotten,omitempty"`
	// Patterns are the file's rules, in its order, and then those that were moved out of it.
	Patterns []Pattern `json:"patterns"`
}

// RuleReport says whether a rule earns its place.
type RuleReport struct {
	Pattern Pattern `json:"pattern"`
	Verdict Verdict `json:"verdict" enum:"helps,harms,no_effect,undecided"`
	// Tokens estimates what it adds to each prompt that has it.
	Tokens int `json:"tokens"`
	// Backtest is set for a rule with checks, and Caught for one whose checks are enforced.
	Backtest *CheckBacktest `json:"backtest,omitempty"`
	Caught   *Caught        `json:"caught,omitempty"`
	// Ignored says how often its checks were broken, if they were. Stale says what it names that is gone.
	Ignored string `json:"ignored,omitempty"`
	Stale   string `json:"stale,omitempty"`
	// Repeats is the id of an earlier rule that says the same.
	Repeats string `json:"repeats,omitempty"`
}
