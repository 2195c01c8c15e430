// Package gemini is all that Nightlearn knows of Gemini CLI: its transcripts, its hooks, its settings, and how to run it headless.
package gemini

import (
	"os"
	"path/filepath"

	"github.com/nightlearn/nightlearn/internal/agent"
	"github.com/nightlearn/nightlearn/internal/agent/gate"
	"github.com/nightlearn/nightlearn/internal/ingest/transcript"
)

const name, program = "gemini", "gemini"

// Agent describes Gemini CLI.
var Agent = &agent.Agent{
	Name: name, Title: "Gemini CLI", Program: program, Resume: []string{"--resume"},
	InstructionFiles: []string{"GEMINI.md"},
	Moments:          moments, Read: readEvent, Write: writeReply, Turns: latestTurns,
	Folder: settingsFolder, History: geminiChats, Edits: edits, Distrust: distrust,

	// Gemini CLI puts the text from SessionStart in front of the user's prompt, and drops such a message whole when it resumes.
	BriefsWithPrompt: true,
	ShowsErrors:      true,

	Gated:     gate.Events{Before: "BeforeTool", After: "AfterTool"},
	Variables: []string{"GEMINI_CLI_HOME"},
	Log:       transcript.Format{Agent: name, Read: Read, Owns: ownsRecord, Origin: originOf},
	SideFiles: `/oauth_creds\.json|\.gemini/tmp/[^/]+/(?:logs\.json|checkpoint[^/]*\.json|(?:checkpoints|tool-outputs)/.*)`,
	Preset:    preset,
}

func settingsFolder(home string) string {
	return filepath.Join(agent.FolderOf("GEMINI_CLI_HOME", home), ".gemini")
}

// geminiChats also looks in the cache, where Gemini CLI keeps its chats when it runs in the sandbox of macOS.
func geminiChats(home string) []string {
	sandboxed := filepath.Join(agent.FolderOf("GEMINI_CLI_HOME", home), ".cache", ".gemini", "tmp")

	chats := geminiChatsIn(filepath.Join(settingsFolder(home), "tmp"))
	if agent.Exists(sandboxed) {
		chats = append(chats, geminiChatsIn(sandboxed)...)
	}
	return chats
}

func geminiChatsIn(folder string) []string {
	projects, err := os.ReadDir(folder)
	if err != nil {
		// An import of the folder says what is wrong with it, if it is there at all.
		return []string{folder}
	}

	var chats []string
	for _, project := range projects {
		chats = append(chats, filepath.Join(folder, project.Name(), "chats"))
	}
	return chats
}

func edits(s agent.Setup) []agent.Edit {
	const milliseconds = 1000
	hooks := agent.HookList{Agent: name, Moments: moments, Timeout: func(string) int { return agent.HookSeconds * milliseconds }, Name: "nightlearn"}

	// Gemini CLI takes the shell's status for a missing program as a denial, so a binary that has moved would block every prompt.
	hooks.Ending = " || true"

	return []agent.Edit{s.EditJSON(filepath.Join(settingsFolder(s.UserHome), "settings.json"), func(s agent.Setup, root agent.JSONObject) error {
		if err := hooks.Edit(s, root); err != nil {
			return err
		}
		if err := allowTokenInGemini(s, root); err != nil {
			return err
		}
		return s.EditServer(root, "mcpServers", agent.Field{Name: "command", Value: s.Program}, agent.Field{Name: "args", Value: s.ServerArgs(name)})
	})}
}

// allowTokenInGemini lets the token's variable through to the MCP server. Gemini CLI otherwise removes any variable with such a name.
func allowTokenInGemini(s agent.Setup, root agent.JSONObject) error {
	const variable = "NIGHTLEARN_TOKEN"
	if !s.UsesToken && !s.Remove {
		return nil
	}

	return root.Within("security", func(security agent.JSONObject) error {
		return security.Within("environmentVariableRedaction", func(redaction agent.JSONObject) error {
			return redaction.WithinList("allowed", func(allowed agent.JSONList) error {
				place := allowed.IndexOf(variable)
				if s.Remove && place >= 0 {
					allowed.Remove(place)
				}
				if s.Remove || place >= 0 {
					return nil
				}
				return allowed.Add(variable)
			})
		})
	})
}
