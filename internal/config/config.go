// Package config holds the settings: defaults, then one YAML file, then the environment.
package config

import "time"

// Config is every setting. A field's yaml name gives its key; its range or oneof tag, the values allowed.
type Config struct {
	Database      Database      `yaml:"database"`
	Server        Server        `yaml:"server"`
	Capture       Capture       `yaml:"capture"`
	Hooks         Hooks         `yaml:"hooks"`
	Temporal      Temporal      `yaml:"temporal"`
	Schedule      Schedule      `yaml:"schedule"`
	Idle          Idle          `yaml:"idle"`
	Embedding     Embedding     `yaml:"embedding"`
	Learning      Learning      `yaml:"learning"`
	Trials        Trials        `yaml:"trials"`
	Dream         Dream         `yaml:"dream"`
	Transfer      Transfer      `yaml:"transfer"`
	Routing       Routing       `yaml:"routing"`
	LanguageModel LanguageModel `yaml:"languageModel"`
	Sandbox       Sandbox       `yaml:"sandbox"`
	Runner        Runner        `yaml:"runner"`
	Rehearsal     Rehearsal     `yaml:"rehearsal"`
	Plans         Plans         `yaml:"plans"`
	Monitor       Monitor       `yaml:"monitor"`
	Log           Log           `yaml:"log"`
	Retention     Retention     `yaml:"retention"`
}

// Database says where PostgreSQL is.
type Database struct {
	URL string `yaml:"url" secret:"true"`
}

// Server configures the HTTP API.
type Server struct {
	Listen string `yaml:"listen"`
	Token  string `yaml:"token" env:"NIGHTLEARN_TOKEN" secret:"true"`
}

// Temporal holds what the TEMPORAL_* variables do not.
type Temporal struct {
	TaskQueue string `yaml:"taskQueue"`
	// UI is the address of the Web UI, for the dashboard's links. `up` knows its own.
	UI string `yaml:"ui"`
}

// Schedule says when cycles start by themselves, and how long they may take.
type Schedule struct {
	Mode string `yaml:"mode" oneof:"time idle hybrid"`
	// At is a local time such as 02:00.
	At string `yaml:"at"`
	// Days count from Sunday, 0.
	Days []int `yaml:"days"`
	// TimeZone is an IANA name; empty means this machine's.
	TimeZone    string        `yaml:"timeZone"`
	MinInterval time.Duration `yaml:"minInterval" range:"0s 168h"`
	MaxDuration time.Duration `yaml:"maxDuration" range:"1s 24h"`
}

// Idle defines an idle machine. CPU and memory are percentages.
type Idle struct {
	CPU        float64       `yaml:"cpu" range:"0 100"`
	Memory     float64       `yaml:"memory" range:"0 100"`
	For        time.Duration `yaml:"for" range:"0s 24h"`
	CheckEvery time.Duration `yaml:"checkEvery" range:"10ms 1h"`
	BusyFor    time.Duration `yaml:"busyFor" range:"1s 24h"`
	// UnloadAfter is how long the model and the caches stay in memory unused; 0 keeps them.
	UnloadAfter time.Duration `yaml:"unloadAfter" range:"0s 24h"`
	// CPUShare is how much of one core an idle cycle's worker may use.
	CPUShare float64 `yaml:"cpuShare" range:"0.01 1024"`
}

// Embedding chooses how texts become vectors.
type Embedding struct {
	// Embedder "auto" falls back to the lexical one when the model cannot be had; "model" fails instead.
	Embedder string `yaml:"embedder" oneof:"auto model lexical"`
	// ModelDir holds onnx/model.onnx and vocab.txt, in place of the download.
	ModelDir string `yaml:"modelDir"`
	// Runtime is the path of the ONNX Runtime library.
	Runtime string `yaml:"runtime"`
}

// Learning governs what history may propose.
type Learning struct {
	MaxPatternsPerCycle int     `yaml:"maxPatternsPerCycle" range:"1 100000"`
	MinSupport          int     `yaml:"minSupport" range:"2 100000"`
	MinConfidence       float64 `yaml:"minConfidence" range:"0.5 0.85"`
	FalseDiscoveryRate  float64 `yaml:"falseDiscoveryRate" range:"0.0001 0.5"`
	// HistoryRuns is how many earlier runs of each task type are tested together with the new ones.
	HistoryRuns int `yaml:"historyRuns" range:"100 1000000"`
	// AdaptiveRecall lets a trained ranking replace the present one when it proves better.
	AdaptiveRecall bool `yaml:"adaptiveRecall"`
	// Review holds every new pattern for a person.
	Review bool `yaml:"review"`
}

// Trials governs randomised withholding.
type Trials struct {
	Holdout       float64 `yaml:"holdout" range:"0 0.9"`
	ProvenHoldout float64 `yaml:"provenHoldout" range:"0 0.5"`
	RetireBelow   float64 `yaml:"retireBelow" range:"0 0.5"`
	// Control is the share of tasks that get no learned advice at all.
	Control float64 `yaml:"control" range:"0 0.5"`
	// FalseProof is the chance that any of a project's patterns is ever proven although it does not help.
	FalseProof float64 `yaml:"falseProof" range:"0.001 0.5"`
	// Rollout serves a new pattern to 10% of tasks, then 50%, then all.
	Rollout bool `yaml:"rollout"`
}

// Dream governs REM.
type Dream struct {
	// Proposer "random" exists to measure what spreading activation earns.
	Proposer       string  `yaml:"proposer" oneof:"activation random off"`
	Hypotheses     int     `yaml:"hypotheses" range:"4 10000"`
	TargetInsights int     `yaml:"targetInsights" range:"1 1000"`
	Novelty        float64 `yaml:"novelty" range:"0 1"`
	Decay          float64 `yaml:"decay" range:"0 1"`
	Spread         float64 `yaml:"spread" range:"0 1"`
	Noise          float64 `yaml:"noise" range:"0 1"`
	Inhibition     float64 `yaml:"inhibition" range:"0 1"`
	Iterations     int     `yaml:"iterations" range:"1 100"`
	AgentsAtOnce   int     `yaml:"agentsAtOnce" range:"1 1000"`
}

// Transfer governs passing patterns between agents.
type Transfer struct {
	Enabled            bool    `yaml:"enabled"`
	Threshold          float64 `yaml:"threshold" range:"0 1"`
	AcrossRepositories bool    `yaml:"acrossRepositories"`
}

// Routing governs the choice of an agent for a task.
type Routing struct {
	Exploration float64 `yaml:"exploration" range:"0 1"`
	// CostWeight is the chance of success that one dollar is worth.
	CostWeight float64 `yaml:"costWeight" range:"0 1000000"`
}

// LanguageModel names an OpenAI-compatible server, such as http://127.0.0.1:8080/v1. Without a URL, none is used.
type LanguageModel struct {
	// Agent is a coding agent that may read rules and history, headless and without tools. It is asked first, and for nothing else.
	Agent string `yaml:"agent"`
	// Command is a program that reads a prompt and prints the reply. It is asked before the URL.
	Command  []string `yaml:"command"`
	Protocol string   `yaml:"protocol" oneof:"openai anthropic"`
	URL      string   `yaml:"url"`
	Model    string   `yaml:"model"`
	Key      string   `yaml:"key" secret:"true"`
	// The fallback is asked when the first server fails.
	FallbackProtocol string `yaml:"fallbackProtocol" oneof:"openai anthropic"`
	FallbackURL      string `yaml:"fallbackUrl"`
	FallbackModel    string `yaml:"fallbackModel"`
	FallbackKey      string `yaml:"fallbackKey" secret:"true"`
	// Timeout is for one request, and MaxDuration for all of a cycle's.
	Timeout     time.Duration `yaml:"timeout" range:"10ms 1h"`
	MaxDuration time.Duration `yaml:"maxDuration" range:"10ms 6h"`
	// NightlyTokens is for all projects on one local date.
	NightlyTokens int `yaml:"nightlyTokens" range:"0 1000000000"`
}

// IsOn reports whether a model has been named.
func (m LanguageModel) IsOn() bool { return m.URL != "" || len(m.Command) > 0 }

// CanRead reports whether a model or an agent has been named to read rules and history.
func (m LanguageModel) CanRead() bool { return m.IsOn() || m.Agent != "" }

// Sandbox describes the operator's own test of a pattern.
type Sandbox struct {
	// Command is an argv. It runs once with and once without the pattern, and passes by exiting 0.
	Command []string `yaml:"command"`
	// Scenarios is a folder; each folder in it is one scenario.
	Scenarios string        `yaml:"scenarios"`
	Repeats   int           `yaml:"repeats" range:"1 20"`
	Timeout   time.Duration `yaml:"timeout" range:"10ms 24h"`
	// AtOnce is how many scenarios a validation runs at a time.
	AtOnce int `yaml:"atOnce" range:"1 8"`
}

// Plans governs the pursuit of goals.
type Plans struct {
	// File binds each project's actions to commands and agents.
	File         string        `yaml:"file"`
	NightlyGoals []string      `yaml:"nightlyGoals"`
	MaxReplans   int           `yaml:"maxReplans" range:"0 100"`
	Lease        time.Duration `yaml:"lease" range:"1s 24h"`
	AgentTimeout time.Duration `yaml:"agentTimeout" range:"1s 168h"`
}

// Monitor governs alerts and snapshots.
type Monitor struct {
	Every   time.Duration `yaml:"every" range:"10ms 24h"`
	Webhook string        `yaml:"webhook" secret:"true"`
	// HourlyCost is what an hour of cycles costs, in dollars; 0 leaves it unpriced.
	HourlyCost float64 `yaml:"hourlyCost" range:"0 1000000"`
	// Prices add to the built-in table. Each is a model with its dollars for a million tokens of input, cache write, cache read and output.
	Prices []string `yaml:"prices"`
}

// Log governs what the servers write to standard error.
type Log struct {
	Format string `yaml:"format" oneof:"text json"`
}

// Retention says for how many days things are kept; 0 keeps them for ever.
type Retention struct {
	RunDays     int `yaml:"runDays" range:"0 36500"`
	InsightDays int `yaml:"insightDays" range:"0 36500"`
	MetricDays  int `yaml:"metricDays" range:"0 36500"`
}

// Default returns the settings that hold when nothing overrides them.
func Default() Config {
	return Config{
		Server:   Server{Listen: "127.0.0.1:7420"},
		Hooks:    Hooks{BriefingTokens: 400, StopCalls: true, LoadShared: true, Patience: 250 * time.Millisecond},
		Temporal: Temporal{TaskQueue: "nightlearn"},
		Schedule: Schedule{
			Mode: "hybrid", At: "02:00", Days: []int{0, 1, 2, 3, 4, 5, 6}, MinInterval: time.Hour, MaxDuration: time.Hour,
		},
		Idle: Idle{
			CPU: 20, Memory: 70, For: time.Minute, CheckEvery: 10 * time.Second, BusyFor: 15 * time.Minute, CPUShare: 0.25, UnloadAfter: 10 * time.Minute,
		},
		Embedding: Embedding{Embedder: "auto"},
		Learning: Learning{
			MaxPatternsPerCycle: 50, MinSupport: 3, MinConfidence: 0.7, FalseDiscoveryRate: 0.02, HistoryRuns: 5000, AdaptiveRecall: true,
		},
		Trials: Trials{Holdout: 0.5, ProvenHoldout: 0.05, RetireBelow: 0.3, Control: 0.04, FalseProof: 0.1},
		Dream: Dream{
			Proposer: "activation", Hypotheses: 60, TargetInsights: 5, Novelty: 0.5,
			Decay: 0.9, Spread: 0.5, Noise: 0.2, Inhibition: 0.2, Iterations: 10, AgentsAtOnce: 5,
		},
		Transfer:      Transfer{Enabled: true, Threshold: 0.5, AcrossRepositories: true},
		Routing:       Routing{Exploration: 0.05},
		LanguageModel: LanguageModel{Protocol: "openai", FallbackProtocol: "openai", Timeout: time.Minute, MaxDuration: 5 * time.Minute, NightlyTokens: 50_000},
		Sandbox:       Sandbox{Repeats: 3, Timeout: 10 * time.Minute, AtOnce: 2},
		Runner:        Runner{OwnSandbox: true, RunTokens: 2_000_000, Timeout: 20 * time.Minute, AtOnce: 2},
		Rehearsal:     Rehearsal{Nightly: 1, MaxPairs: 60, Repeats: 3, Margin: 0.2, Commits: 200, Scenarios: 30},
		Plans:         Plans{MaxReplans: 5, Lease: 15 * time.Minute, AgentTimeout: time.Hour},
		Monitor:       Monitor{Every: time.Minute},
		Log:           Log{Format: "text"},
		Retention:     Retention{InsightDays: 30, MetricDays: 90},
	}
}

// Hooks governs what coding agents are told, and when.
type Hooks struct {
	// BriefingTokens bounds what a new conversation is told at its start; 0 gives no briefing.
	BriefingTokens int `yaml:"briefingTokens" range:"0 10000"`
	// StopCalls lets the hook stop a call once if it is known to fail.
	StopCalls bool `yaml:"stopCalls"`
	// LoadShared lets a repository's lessons file add lessons when a conversation starts there.
	LoadShared bool `yaml:"loadShared"`
	// Patience is all the time that one event gives the server.
	Patience time.Duration `yaml:"patience" range:"10ms 3s"`
}
