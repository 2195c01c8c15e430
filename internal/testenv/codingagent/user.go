package codingagent

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

// Agents names the agents as Nightlearn does.
var Agents = []string{"claude-code", "codex", "gemini", "opencode"}

const (
	conversationLimit = 3 * time.Minute
	isolatedVariable  = "NIGHTLEARN_TEST_ISOLATED"
)

// User is a scratch home in which all four agents are set up to use one scripted model.
type User struct {
	Home string
	// Env is the whole environment of the user's programs. Its PATH has the agents.
	Env []string

	bin string
}

// NewUser makes a home. It refuses to outside the namespace that Main provides.
func NewUser(t testing.TB, model *Model) *User {
	t.Helper()
	require.NotEmpty(t, os.Getenv(isolatedVariable), "agents run only under codingagent.Main")

	dir, err := installDir()
	require.NoError(t, err)

	u := &User{Home: t.TempDir(), bin: filepath.Join(dir, "bin")}
	u.Env = []string{
		"HOME=" + u.Home,
		"PATH=" + u.bin + ":/usr/bin:/bin",
		"SHELL=/bin/bash",

		"ANTHROPIC_BASE_URL=" + model.URL,
		"ANTHROPIC_API_KEY=dummy",
		"CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC=1",

		"GOOGLE_GEMINI_BASE_URL=" + model.URL,
		"GEMINI_API_KEY=dummy",
		"GEMINI_CLI_TRUST_WORKSPACE=true",

		"OPENCODE_DISABLE_AUTOUPDATE=1",
		"OPENCODE_DISABLE_MODELS_FETCH=1",
		"OPENCODE_DISABLE_DEFAULT_PLUGINS=1",
		"OPENCODE_DISABLE_LSP_DOWNLOAD=1",
		// Before it loads any plugin, opencode tries for a minute to install a package.
		"npm_config_offline=true",
	}

	u.Write(t, ".claude/settings.json", "{}\n")
	u.Write(t, ".codex/config.toml", fmt.Sprintf(codexSettings, model.URL))
	u.Write(t, ".gemini/settings.json", geminiSettings)
	u.Write(t, ".config/opencode/opencode.json", fmt.Sprintf(opencodeSettings, model.URL))
	return u
}

const (
	codexSettings = `# The model is scripted.
model_provider = "scripted"
check_for_update_on_startup = false

[analytics]
enabled = false

[model_providers.scripted]
name = "scripted"
base_url = "%s/v1"
wire_api = "responses"
`

	geminiSettings = `{
  // The model is scripted.
  "model": {"name": "gemini-2.5-pro"},
  "security": {"auth": {"selectedType": "gemini-api-key"}},
  "privacy": {"usageStatisticsEnabled": false}
}
`

	opencodeSettings = `{
  // The model is scripted.
  "$schema": "https://opencode.ai/config.json",
  "model": "scripted/model",
  "provider": {
    "scripted": {
      "npm": "@ai-sdk/openai-compatible",
      "options": {"baseURL": "%s/v1", "apiKey": "dummy"},
      "models": {"model": {"limit": {"context": 200000, "output": 8000}}}
    }
  }
}
`
)

// Write makes a file in the home, and returns its path.
func (u *User) Write(t testing.TB, name, content string) string {
	t.Helper()

	path := filepath.Join(u.Home, name)
	require.NoError(t, os.MkdirAll(filepath.Dir(path), 0o700))
	require.NoError(t, os.WriteFile(path, []byte(content), 0o700))
	return path
}

// Command prepares a program to run as the user. A bare name is that of an agent's program.
func (u *User) Command(ctx context.Context, dir, program string, args ...string) *exec.Cmd {
	if !filepath.IsAbs(program) {
		program = filepath.Join(u.bin, program)
	}

	cmd := exec.CommandContext(ctx, program, args...)
	cmd.Dir = dir
	cmd.Env = append([]string{"PWD=" + dir}, u.Env...)
	cmd.WaitDelay = 5 * time.Second
	return cmd
}

// Run runs a program that must succeed, and returns all that it printed.
func (u *User) Run(t testing.TB, dir, program string, args ...string) string {
	t.Helper()

	ctx, cancel := context.WithTimeout(t.Context(), conversationLimit)
	defer cancel()

	output, err := u.Command(ctx, dir, program, args...).CombinedOutput()
	require.NoError(t, err, "%s %q printed:\n%s", program, args, output)
	return string(output)
}

// Converse has an agent work on a prompt in a folder, with leave to run any command.
func (u *User) Converse(t testing.TB, agent, dir, prompt string, flags ...string) string {
	t.Helper()

	command := map[string][]string{
		"claude-code": {"claude", "-p", prompt, "--allowedTools", "Bash,Edit,Write,Agent,mcp__nightlearn"},
		"codex":       {"codex", "exec", "--sandbox", "danger-full-access", prompt},
		"gemini":      {"gemini", "--yolo", "-p", prompt},
		"opencode":    {"opencode", "run", prompt},
	}[agent]
	require.NotEmpty(t, command, "no agent is called %q", agent)

	return u.Run(t, dir, command[0], append(command[1:], flags...)...)
}
