package agents

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/nightlearn/nightlearn/internal/agent"
	"github.com/nightlearn/nightlearn/internal/agent/gemini"
)

func TestAMovedProgramDeniesGeminiNothing(t *testing.T) {
	s := newSetup(t, nil)
	connectAll(t, s)
	require.NoError(t, os.Remove(s.Program))

	settings, err := agent.ReadSettings(filepath.Join(s.UserHome, ".gemini", "settings.json"))
	require.NoError(t, err)
	output, err := exec.CommandContext(t.Context(), "sh", "-c", settings.Get("hooks.BeforeAgent.0.hooks.0.command").Str).CombinedOutput()

	require.NoError(t, err)
	assert.Contains(t, string(output), s.Program, "the user still learns what is missing")
}

func TestGeminiIsToldHowToReadTheSignsThatItEscapes(t *testing.T) {
	for advice, want := range map[string]string{
		"Use `make check 2>&1`.": "Use `make check 2>&1`.\nIn these notes, &lt; and &gt; stand for the less-than and greater-than signs. Type the signs themselves in a command.",
		"Use `make check`.":      "Use `make check`.",
	} {
		written := gemini.Agent.Write(&agent.Event{Name: "BeforeAgent"}, agent.Reply{Context: advice})
		assert.Equal(t, agent.HookOutput{Specific: &agent.SpecificOutput{Event: "BeforeAgent", Context: want}}, written)
	}
}

func TestGeminisChatsAreFoundInItsSandboxToo(t *testing.T) {
	s := newSetup(t, map[string]string{".gemini/tmp/shop/chats/a.jsonl": "", ".cache/.gemini/tmp/blog/chats/b.jsonl": ""})

	want := []string{filepath.Join(s.UserHome, ".gemini/tmp/shop/chats"), filepath.Join(s.UserHome, ".cache/.gemini/tmp/blog/chats")}
	assert.Equal(t, want, gemini.Agent.History(s.UserHome))
}

func TestGeminiRunsHooksOnlyInFoldersThatItTrusts(t *testing.T) {
	t.Setenv("GEMINI_CLI_TRUST_WORKSPACE", "")
	s := newSetup(t, map[string]string{
		".gemini/trustedFolders.json": `{"/work/shop": "TRUST_FOLDER", "/team/one": "TRUST_PARENT", "/team/vendor": "DO_NOT_TRUST"}`,
	})

	for folder, isTrusted := range map[string]bool{"/work/shop/web": true, "/work/shopping": false, "/team/two": true, "/team/vendor/lib": false} {
		s.Repository = folder
		obstacle, err := gemini.Agent.Distrust(t.Context(), s)
		require.NoError(t, err)
		assert.Equal(t, isTrusted, obstacle == "", folder)
	}
}
