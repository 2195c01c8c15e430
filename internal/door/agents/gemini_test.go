package agents

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestAMovedProgramDeniesGeminiNothing(t *testing.T) {
	s := newSetup(t, nil)
	connectAll(t, s)
	require.NoError(t, os.Remove(s.Program))

	settings, err := readSettings(filepath.Join(s.UserHome, ".gemini", "settings.json"))
	require.NoError(t, err)
	output, err := exec.CommandContext(t.Context(), "sh", "-c", settings.Get("hooks.BeforeAgent.0.hooks.0.command").Str).CombinedOutput()

	require.NoError(t, err)
	assert.Contains(t, string(output), s.Program, "the user still learns what is missing")
}

func TestGeminiIsToldHowToReadTheSignsThatItEscapes(t *testing.T) {
	for advice, want := range map[string]string{
		"Use `make check 2>&1`.": "Use `make check 2>&1`.\n" + geminiEscapeNote,
		"Use `make check`.":      "Use `make check`.",
	} {
		written := writeGeminiReply(&event{name: "BeforeAgent"}, reply{context: advice})
		assert.Equal(t, hookOutput{Specific: &specificOutput{Event: "BeforeAgent", Context: want}}, written)
	}
}

func TestGeminisChatsAreFoundInItsSandboxToo(t *testing.T) {
	s := newSetup(t, map[string]string{".gemini/tmp/shop/chats/a.jsonl": "", ".cache/.gemini/tmp/blog/chats/b.jsonl": ""})

	want := []string{filepath.Join(s.UserHome, ".gemini/tmp/shop/chats"), filepath.Join(s.UserHome, ".cache/.gemini/tmp/blog/chats")}
	assert.Equal(t, want, geminiChats(s.UserHome))
}

func TestGeminiRunsHooksOnlyInFoldersThatItTrusts(t *testing.T) {
	t.Setenv("GEMINI_CLI_TRUST_WORKSPACE", "")
	s := newSetup(t, map[string]string{
		".gemini/trustedFolders.json": `{"/work/shop": "TRUST_FOLDER", "/team/one": "TRUST_PARENT", "/team/vendor": "DO_NOT_TRUST"}`,
	})

	for folder, isTrusted := range map[string]bool{"/work/shop/web": true, "/work/shopping": false, "/team/two": true, "/team/vendor/lib": false} {
		s.Repository = folder
		obstacle, err := geminiDistrust(t.Context(), s)
		require.NoError(t, err)
		assert.Equal(t, isTrusted, obstacle == "", folder)
	}
}
