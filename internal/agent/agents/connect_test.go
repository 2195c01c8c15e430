package agents

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/pelletier/go-toml/v2"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/nightlearn/nightlearn/internal/agent"
	"github.com/nightlearn/nightlearn/internal/agent/claudecode"
	"github.com/nightlearn/nightlearn/internal/agent/codex"
	"github.com/nightlearn/nightlearn/internal/agent/gemini"
	"github.com/nightlearn/nightlearn/internal/agent/opencode"
)

// ownSettings are files as their owners keep them, with comments, odd spacing and hooks of their own.
var ownSettings = map[string]string{
	".claude/settings.json": "{\n\t\"z\": 1.50,\n\t\"hooks\": {\n\t\t\"Stop\": [{\"hooks\": [{\"command\": \"say <done>\"}]}\n\t\t]\n\t},\n\t\"a\": []\n}\n",
	".claude.json":          "{\n  \"mcpServers\": {\n    \"other\": {\"command\": \"x\"}\n  }\n}\n",
	".codex/config.toml":    "# Mine.\nmodel = 'm' # the quick one\n\n[mcp_servers.other]\ncommand = \"x\"\n",
	".gemini/settings.json": "{\n    // Mine.\n    \"theme\": \"dark\", /* for now */\n    \"ui\": {} // last\n}\n",

	".config/opencode/opencode.jsonc": "// Mine.\n{\n  \"model\": \"m\",\n}\n",
}

func newSetup(t *testing.T, files map[string]string) agent.Setup {
	t.Helper()
	for _, variable := range []string{"CLAUDE_CONFIG_DIR", "CODEX_HOME", "GEMINI_CLI_HOME", "XDG_CONFIG_HOME"} {
		t.Setenv(variable, "")
	}

	s := agent.Setup{UserHome: t.TempDir(), Home: t.TempDir(), Program: filepath.Join(t.TempDir(), "my tools", "nightlearn")}
	writeFile(t, s.Program, "")
	for name, content := range files {
		writeFile(t, filepath.Join(s.UserHome, name), content)
	}
	return s
}

func writeFile(t *testing.T, path, content string) {
	t.Helper()
	require.NoError(t, os.MkdirAll(filepath.Dir(path), 0o700))
	require.NoError(t, os.WriteFile(path, []byte(content), 0o600))
}

// connectAll returns how many files it changed.
func connectAll(t *testing.T, s agent.Setup) (changed int) {
	t.Helper()
	for _, agent := range All {
		changes, err := agent.Plan(s)
		require.NoError(t, err, agent.Name)

		for _, change := range changes {
			require.NoError(t, s.Apply(change))
		}
		changed += len(changes)
	}

	return changed
}

func filesOf(t *testing.T, home string) map[string]string {
	t.Helper()

	files := map[string]string{}
	require.NoError(t, filepath.WalkDir(home, func(path string, entry os.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}

		content, err := os.ReadFile(path)
		files[strings.TrimPrefix(path, home+"/")] = string(content)
		return err
	}))
	return files
}

func TestDisconnectingLeavesEveryFileAsItWas(t *testing.T) {
	savedOnWindows := map[string]string{}
	for name, content := range ownSettings {
		savedOnWindows[name] = "\ufeff" + strings.ReplaceAll(content, "\n", "\r\n")
	}

	onOneLine := map[string]string{
		".claude/settings.json": `{"hooks": { "Stop": [{"hooks": [{"type": "command", "command": "say done"}]}] }}`,
	}

	homes := map[string]map[string]string{"no files": {}, "own files": ownSettings, "saved on Windows": savedOnWindows, "on one line": onOneLine}
	for name, files := range homes {
		t.Run(name, func(t *testing.T) {
			s := newSetup(t, files)
			assert.Equal(t, 7, connectAll(t, s))
			assert.Zero(t, connectAll(t, s), "connecting again changes nothing")

			s.Flags = []string{"--project", "shop"}
			connectAll(t, s)

			s.Remove = true
			connectAll(t, s)
			assert.Equal(t, files, filesOf(t, s.UserHome))
		})
	}
}

func TestConnectingKeepsCommentsAndOtherSettings(t *testing.T) {
	s := newSetup(t, ownSettings)
	connectAll(t, s)
	files := filesOf(t, s.UserHome)

	for name, kept := range map[string][]string{
		".claude/settings.json":           {"1.50", "say <done>"},
		".codex/config.toml":              {ownSettings[".codex/config.toml"]},
		".gemini/settings.json":           {"// Mine.", "/* for now */", "// last"},
		".config/opencode/opencode.jsonc": {"// Mine.", `"model": "m"`},
	} {
		for _, text := range kept {
			assert.Contains(t, files[name], text)
		}
	}

	var codexConfig struct {
		Servers map[string]struct{ Command string } `toml:"mcp_servers"`
	}
	require.NoError(t, toml.Unmarshal([]byte(files[".codex/config.toml"]), &codexConfig))
	assert.Equal(t, s.Program, codexConfig.Servers["nightlearn"].Command)

	claudeSettings, err := agent.ReadSettings(filepath.Join(s.UserHome, ".claude", "settings.json"))
	require.NoError(t, err)
	assert.Equal(t, "'"+s.Program+"' hook claude-code", claudeSettings.Get("hooks.PreToolUse.0.hooks.0.command").Str)
}

func TestAFileThatCannotBeEditedIsNamedAndLeftAlone(t *testing.T) {
	for _, c := range []struct {
		agent               *agent.Agent
		file, content, want string
	}{
		{claudecode.Agent, ".claude/settings.json", "{\n broken", "line 2"},
		{claudecode.Agent, ".claude/settings.json", `{"hooks": []}`, "hooks is not an object"},
		{codex.Agent, ".codex/config.toml", "a = 1\nb =\n", "line 2"},
		{codex.Agent, ".codex/config.toml", `mcp_servers = {other = {command = "x"}}`, "a table of its own"},
		{opencode.Agent, ".config/opencode/plugins/nightlearn.js", "// Mine.", "not one that Nightlearn wrote"},
	} {
		changes, err := c.agent.Plan(newSetup(t, map[string]string{c.file: c.content}))

		require.ErrorContains(t, err, c.want)
		require.ErrorContains(t, err, c.file)
		assert.Empty(t, changes)
	}
}

func TestExaminingSaysWhyHooksWouldNotRun(t *testing.T) {
	obstacleOf := func(agent *agent.Agent, s agent.Setup) string {
		standing, err := agent.Examine(t.Context(), s)
		require.NoError(t, err)
		require.True(t, standing.IsConnected)
		return standing.Obstacle
	}

	const earlierRelease = `{"hooks": {"Stop": [{"hooks": [{"type": "command", "command": "/bin/nightlearn hook claude-code"}]}]}}`
	s := newSetup(t, map[string]string{".claude/settings.json": earlierRelease})
	assert.Contains(t, obstacleOf(claudecode.Agent, s), "Some of the hooks are missing")

	connectAll(t, s)
	for _, agent := range []*agent.Agent{claudecode.Agent, gemini.Agent, opencode.Agent} {
		assert.Empty(t, obstacleOf(agent, s), agent.Name)
	}

	require.NoError(t, os.Remove(s.Program))
	assert.Contains(t, obstacleOf(claudecode.Agent, s), "which is gone")

	s = newSetup(t, map[string]string{".claude/settings.json": `{"disableAllHooks": true}`})
	connectAll(t, s)
	assert.Contains(t, obstacleOf(claudecode.Agent, s), "disableAllHooks")
}
