// Package agents lists the coding agents. A new one is a package beside this, and an entry in All.
package agents

import (
	"fmt"
	"slices"
	"strings"

	"github.com/nightlearn/nightlearn/internal/agent"
	"github.com/nightlearn/nightlearn/internal/agent/claudecode"
	"github.com/nightlearn/nightlearn/internal/agent/codex"
	"github.com/nightlearn/nightlearn/internal/agent/gemini"
	"github.com/nightlearn/nightlearn/internal/agent/opencode"
	"github.com/nightlearn/nightlearn/internal/config"
	"github.com/nightlearn/nightlearn/internal/ingest/transcript"
	"github.com/nightlearn/nightlearn/internal/runner/headless"
)

// All lists the agents.
var All = []*agent.Agent{claudecode.Agent, codex.Agent, gemini.Agent, opencode.Agent}

// Detect tells a log's format from the start of its content. It returns nil for anything else.
func Detect(start []byte) *transcript.Format {
	// The first few keys nearly always tell, and a document's other values are long.
	if format := detect(start[:min(len(start), transcript.ShortOpening)]); format != nil {
		return format
	}
	return detect(start)
}

func detect(start []byte) *transcript.Format {
	for object := range transcript.Opening(start) {
		record := object.Map()

		// A run may have fields of any name beside its own.
		if record["agentType"].Exists() && !record["sessionId"].Exists() || record["execution"].Exists() {
			return nil
		}
		// Claude Code's test is the loosest, and it is listed first, so it is asked last.
		for _, a := range slices.Backward(All) {
			if a.Log.Owns(record) {
				return &a.Log
			}
		}
	}
	return nil
}

// Named returns the agent with a name, or nil.
func Named(name string) *agent.Agent {
	if i := slices.IndexFunc(All, func(a *agent.Agent) bool { return a.Name == name }); i >= 0 {
		return All[i]
	}
	return nil
}

// Each gathers one property of every agent.
func Each[T any](property func(*agent.Agent) T) (values []T) {
	for _, a := range All {
		values = append(values, property(a))
	}
	return values
}

// Headless returns the program that the runner's settings describe.
func Headless(settings config.Runner) headless.Agent {
	if a := Named(settings.Agent); a != nil {
		return headless.New(settings, a.Preset)
	}
	return headless.New(settings, nil)
}

// CheckRunner returns an error if the settings turn the runner on, and do not say what it is to start.
func CheckRunner(settings config.Runner) error {
	if !settings.IsOn() || len(settings.Command) > 0 || Named(settings.Agent) != nil {
		return nil
	}

	names := Each(func(a *agent.Agent) string { return a.Name })
	return fmt.Errorf("runner.nightlyTokens turns the runner on, which needs runner.command, or one of these as runner.agent: %s", strings.Join(names, ", "))
}

// CheckReader returns an error if the settings name an agent to read with that is none of these.
func CheckReader(settings config.LanguageModel) error {
	if settings.Agent == "" || Named(settings.Agent) != nil {
		return nil
	}
	return fmt.Errorf("languageModel.agent: must be one of %s", strings.Join(Each(func(a *agent.Agent) string { return a.Name }), ", "))
}
