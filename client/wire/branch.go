package wire

import "time"

// Branch is what a pursuit leaves for review: a new local branch with one commit. It is never pushed.
type Branch struct {
	// Name is such as nightlearn/green-tests-3fa9c1.
	Name      string `json:"name"`
	PursuitID string `json:"pursuitId"`
	// Goal is the goal's name, or its conditions.
	Goal string `json:"goal"`
	// Unfinished marks the work of a nightly goal that was cut short. Its name says so too.
	Unfinished bool `json:"unfinished,omitempty"`
	// Repository is a folder on the worker's machine.
	Repository string `json:"repository"`
	// Base is the commit that the work started from, and Commit the branch's own.
	Base   string        `json:"base"`
	Commit string        `json:"commit"`
	Files  []ChangedFile `json:"files"`
	// Before and After are what the sensors measured.
	Before Facts `json:"before"`
	After  Facts `json:"after"`
	// Tokens and CostUSD are what the agent's runs used. The cost is absent if neither the agent nor the settings give a price.
	Tokens    int64     `json:"tokens"`
	CostUSD   *float64  `json:"costUsd,omitempty"`
	CreatedAt time.Time `json:"createdAt"`
}

// ChangedFile counts the lines that a branch adds to a file and removes from it.
type ChangedFile struct {
	Path    string `json:"path"`
	Added   int    `json:"added"`
	Removed int    `json:"removed"`
	// Test marks a test or a test's settings, which a reviewer should read first.
	Test bool `json:"test,omitempty"`
}
