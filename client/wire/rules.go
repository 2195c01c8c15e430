package wire

// RuleFile says where a rule was imported from.
type RuleFile struct {
	// Path is relative to the repository, if the file lies in one.
	Path string `json:"path"`
	Line int    `json:"line"`
	// Section is the heading above the rule.
	Section string `json:"section,omitempty"`
	// Markdown is the rule as the file has it, or had it before it was moved.
	Markdown string `json:"markdown"`
	// Moved is set while the rule is out of its file, and recall serves it on trial. A rule in its file cannot be withheld.
	Moved bool `json:"moved,omitempty"`
}

// RuleText is one rule of a file.
type RuleText struct {
	Text     string `json:"text" minLength:"1"`
	Line     int    `json:"line"`
	Section  string `json:"section,omitempty"`
	Markdown string `json:"markdown,omitempty"`
}

// RuleImport is all that a file of rules holds now.
type RuleImport struct {
	Path  string     `json:"path" minLength:"1" maxLength:"1000"`
	Rules []RuleText `json:"rules" maxItems:"1000"`
	// Moved lists the patterns that the file holds a place for.
	Moved []string `json:"moved,omitempty" maxItems:"1000"`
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
	// Ignored and Stale say what the steps of recent runs show, if they show it.
	Ignored string `json:"ignored,omitempty"`
	Stale   string `json:"stale,omitempty"`
}
