package config

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"time"
)

// Runner describes the headless agent that rehearses lessons and works on goals.
type Runner struct {
	// NightlyTokens is for all projects on one local date. At 0 the runner is off.
	NightlyTokens int `yaml:"nightlyTokens" range:"0 1000000000000"`
	// Agent is a preset, or the agent type to record for Command.
	Agent string `yaml:"agent"`
	// Command is an argv. With a preset it replaces the program, and Args follow the preset's own.
	Command []string `yaml:"command"`
	Args    []string `yaml:"args"`
	// Wrapper is put before every command that runs in a copy: the agent, the setup, the tests and the sensors.
	Wrapper []string `yaml:"wrapper"`
	// OwnSandbox has a preset's agent confine its commands by its own means.
	OwnSandbox bool `yaml:"ownSandbox"`

	// RunTokens and Timeout are the limits on one run.
	RunTokens int           `yaml:"runTokens" range:"1 1000000000000"`
	Timeout   time.Duration `yaml:"timeout" range:"10ms 24h"`
	AtOnce    int           `yaml:"atOnce" range:"1 8"`
	// Price is in dollars for a million tokens, for an agent that does not say what it cost.
	Price float64 `yaml:"price" range:"0 1000000"`
	// Dir holds the copies; empty means the system's temporary folder.
	Dir string `yaml:"dir"`
}

// IsOn reports whether the user has given the runner a budget.
func (r Runner) IsOn() bool { return r.NightlyTokens > 0 }

// TokenLimit is the most that one run may use.
func (r Runner) TokenLimit() int64 { return int64(min(r.RunTokens, r.NightlyTokens)) }

// Rehearsal governs paired offline trials.
type Rehearsal struct {
	// Nightly is how many lessons each project rehearses after its nightly cycle, while the runner is on.
	Nightly  int `yaml:"nightly" range:"0 100"`
	MaxPairs int `yaml:"maxPairs" range:"1 1000"`
	// Repeats is how often one scenario may be used in a rehearsal.
	Repeats int `yaml:"repeats" range:"1 100"`
	// Margin is the change in the pass rate under which a lesson counts as having no effect.
	Margin float64 `yaml:"margin" range:"0.01 0.9"`
	// Commits is how far back scenarios are looked for, and Scenarios how many are enough.
	Commits   int `yaml:"commits" range:"1 10000"`
	Scenarios int `yaml:"scenarios" range:"1 500"`
}

// defaultPlansFile is where `plan setup` writes when plans.file is not set. It is empty for a user with no home.
func defaultPlansFile() string {
	dir, err := os.UserConfigDir()
	if err != nil {
		return ""
	}
	return filepath.Join(dir, "nightlearn", "plans.yaml")
}

// FileToRead is File, or "" while that is the default one and has not been written.
func (p Plans) FileToRead() string {
	if p.File != defaultPlansFile() {
		return p.File
	}
	if _, err := os.Stat(p.File); errors.Is(err, fs.ErrNotExist) {
		return ""
	}
	return p.File
}
