package hook

import (
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/nightlearn/nightlearn/internal/agent"
	"github.com/nightlearn/nightlearn/internal/agent/gate"
	"github.com/nightlearn/nightlearn/internal/ingest/redact"
	"github.com/nightlearn/nightlearn/internal/ingest/transcript"
	"github.com/nightlearn/nightlearn/internal/model"
	"github.com/nightlearn/nightlearn/internal/run/typed"
)

// This file lets the MCP server, which is another process, check that a rule which an agent records is the user's own word.

const (
	// keptPrompts is how many of a conversation's latest prompts are kept, and promptAge for how long they vouch for a rule.
	keptPrompts, promptAge = 3, 6 * time.Hour

	// rememberLine ends a briefing.
	rememberLine = "If the user states a rule that should outlast this task, record it with Nightlearn's `remember` tool."
)

// Typed is what the user has lately typed in one conversation.
type Typed struct {
	Project      string   `json:"project"`
	Conversation string   `json:"conversation"`
	Prompts      []string `json:"prompts"`
}

// withRememberLine adds that line for an agent that hears the user, while there is a server to record a rule.
func withRememberLine(h *Hook, briefing string) string {
	if h.event.IsSubagent() || !h.contact.answered {
		return briefing
	}
	return strings.TrimSpace(briefing + "\n" + rememberLine)
}

func typedDir(serverDir string) string { return filepath.Join(serverDir, "typed") }

func readTyped(path string) (t Typed, err error) {
	content, err := os.ReadFile(path)
	if err != nil {
		return t, agent.UnlessGone(err)
	}
	return t, json.Unmarshal(content, &t)
}

func noteTyped(h *Hook) error {
	own := typed.Own(redact.Text(redact.Shorten(h.event.Prompt, maxPrompt)))
	if own == "" || h.event.IsSubagent() || transcript.IsNotification(h.event.Prompt) {
		return nil
	}

	path := filepath.Join(typedDir(h.dir()), model.Hash(h.event.Conversation))
	earlier, errRead := readTyped(path)
	prompts := slices.Concat(earlier.Prompts, []string{own})

	content, err := json.Marshal(Typed{h.project, h.event.Conversation, prompts[max(0, len(prompts)-keptPrompts):]})
	if err != nil {
		return err
	}
	return errors.Join(errRead, WriteState(path, content))
}

// LatelyTyped returns what the user has typed in a project's conversations on this machine, the latest first.
func LatelyTyped(home, serverURL, project string) (all []Typed, problems error) {
	dir := typedDir(ServerDir(home, serverURL))
	files, problems := agent.List(dir)
	slices.SortFunc(files, func(a, b os.FileInfo) int { return b.ModTime().Compare(a.ModTime()) })

	for _, file := range files {
		if time.Since(file.ModTime()) > promptAge {
			break
		}

		t, err := readTyped(filepath.Join(dir, file.Name()))
		if problems = errors.Join(problems, err); t.Project == project {
			all = append(all, t)
		}
	}
	return all, problems
}

// Expire makes the next event of every conversation fetch the lessons again.
func Expire(home string) error { return os.RemoveAll(gate.Folder(home)) }
