// Package agents is the door for coding agents: it connects them, and answers their hook events.
// A hook only asks for advice and hands in runs; it never starts a cycle.
package agents

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/nightlearn/nightlearn/client"
	"github.com/nightlearn/nightlearn/internal/config"
	"github.com/nightlearn/nightlearn/internal/ingest/redact"
	"github.com/nightlearn/nightlearn/internal/ingest/transcript"
	"github.com/nightlearn/nightlearn/internal/learn/recall"
	"github.com/nightlearn/nightlearn/internal/model"
	"github.com/nightlearn/nightlearn/internal/sys/gitrepo"
)

const (
	// Patience is all the time that one event gives the server.
	Patience = 250 * time.Millisecond

	adviceOnPrompt, adviceOnFailure = 3, 2
	maxPrompt                       = 2000
)

// Events lists the events that the hook wants.
var Events = []string{"UserPromptSubmit", "PostToolUseFailure", "Stop", "SubagentStop", "SessionEnd"}

// Event is what Claude Code writes to the hook's standard input.
type Event struct {
	Name            string `json:"hook_event_name"`
	Session         string `json:"session_id"`
	Subagent        string `json:"agent_id"`
	Dir             string `json:"cwd"`
	Transcript      string `json:"transcript_path"`
	AgentTranscript string `json:"agent_transcript_path"`
	Prompt          string `json:"prompt"`
	Error           string `json:"error"`
	Interrupted     bool   `json:"is_interrupt"`
}

// Hook handles one event.
type Hook struct {
	// API names the server. Its project, if set, overrides the repository.
	API *client.Client
	// Dir holds the spool, the snapshots and the open turns.
	Dir string
	// Capture says where the hook does nothing at all.
	Capture config.Capture

	event Event
	// deadline is set by the first request.
	deadline time.Time
}

// Handle returns the context to add for the agent. It may return some together with an error.
func (h *Hook) Handle(ctx context.Context, e Event) (additional string, err error) {
	h.event = e
	if e.Session == "" {
		return "", errors.New("the event has no session_id")
	}
	api, agent := h.project(e.Dir), transcript.ClaudeCodeAgent+"-"+model.Hash(e.Session)
	if h.Capture.Excludes(api.Project, e.Dir) {
		return "", nil
	}

	switch e.Name {
	case "UserPromptSubmit":
		// No Stop event follows a turn that the user interrupted.
		finished, errFinish := h.finishedTurn(e.Transcript, true)
		errBegin := h.beginTurn()
		additional, err = h.advise(ctx, api, client.RecallRequest{K: adviceOnPrompt, Input: map[string]any{"task": redact.Shorten(e.Prompt, maxPrompt)}})
		err = errors.Join(errFinish, errBegin, err, h.hand(ctx, finished), h.ask(ctx, func(ctx context.Context) error {
			_, err := api.MarkBusy(ctx, agent, client.Busy{AgentType: transcript.ClaudeCodeAgent})
			return err
		}))
	case "PostToolUseFailure":
		if e.Interrupted || e.Error == "" {
			return "", nil
		}
		additional, err = h.advise(ctx, api, client.RecallRequest{K: adviceOnFailure, Error: transcript.Clip(e.Error), ErrorOnly: true})
	case "SubagentStop":
		finished, errFinish := h.finishedTurn(e.AgentTranscript, false)
		err = errors.Join(errFinish, h.hand(ctx, finished), h.forgetTurn())
	case "Stop", "SessionEnd":
		finished, errFinish := h.finishedTurn(e.Transcript, e.Name == "SessionEnd")
		err = errors.Join(errFinish, h.hand(ctx, finished), h.ask(ctx, func(ctx context.Context) error {
			_, err := api.MarkIdle(ctx, agent)
			return err
		}))
		if e.Name == "SessionEnd" {
			err = errors.Join(err, h.forgetTurn())
		}
	default:
		return "", nil
	}
	return additional, errors.Join(err, h.refreshSnapshot(ctx, api), h.drain(ctx))
}

func (h *Hook) project(dir string) *client.Client {
	return h.in(cmp.Or(h.API.Project, gitrepo.Project(dir), model.DefaultProject))
}

func (h *Hook) in(project string) *client.Client {
	api := *h.API
	api.Project, api.Retries = project, 0
	return &api
}

// ask makes a request within what is left of the event's patience.
func (h *Hook) ask(ctx context.Context, request func(context.Context) error) error {
	if h.deadline.IsZero() {
		h.deadline = time.Now().Add(Patience)
	}
	ctx, cancel := context.WithDeadline(ctx, h.deadline)
	defer cancel()
	return request(ctx)
}

func (h *Hook) advise(ctx context.Context, api *client.Client, request client.RecallRequest) (string, error) {
	request.AgentType = transcript.ClaudeCodeAgent
	request.ConversationID = h.event.Session

	var advice client.Advice
	err := h.ask(ctx, func(ctx context.Context) (err error) {
		advice, err = api.Recall(ctx, request)
		return err
	})
	if err != nil {
		patterns, errSnapshot := h.recallOffline(api.Project, request)
		return recall.Text(patterns, transcript.Tag), errors.Join(err, errSnapshot)
	}
	return recall.Text(advice.Patterns, transcript.Tag), h.note(entry{RecallID: advice.RecallID})
}
