package config

import "time"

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
