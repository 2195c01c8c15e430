//go:build long

package e2e

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/nightlearn/nightlearn/internal/sys/localstack"
)

func TestInitSetsEverythingUpAndUninstallUndoesIt(t *testing.T) {
	l := newLaptop(t, fmt.Sprint("http://127.0.0.1:", must(localstack.FreePort(0))(t)))
	l.shell(`git init -q shop; git -C shop remote add origin git@example.com:team/shop.git`)
	l.withoutServiceManager()
	t.Cleanup(func() { assert.NoError(t, binary(t, l.env, "service", "uninstall").Run()) })

	const ownSettings = "{\n  \"theme\": \"dark\"\n}\n"
	settings := write(t, l.path(".claude/settings.json"), ownSettings)
	for i := range 4 {
		session := fmt.Sprint("past", i)
		write(t, l.path(".claude/projects/shop/"+session+".jsonl"), conversation(t, session, l.path("shop"), "npm test!"+missingScript, "pnpm vitest run"))
	}

	unanswered, err := l.command("shop", "init").CombinedOutput()
	require.Error(t, err)
	assert.Contains(t, string(unanswered), "add its hooks and MCP server to Claude Code")
	assert.NoDirExists(t, l.path(".nightlearn"))

	require.NoError(t, os.Chmod(write(t, l.path("bin/claude"), "#!/bin/sh\nexit 1\n"), 0o755))
	printed := l.nightlearn("shop", "init", "--auto")
	assert.Contains(t, printed, "Imported 4 new turns into 1 project")
	assert.Contains(t, printed, "pnpm vitest run")
	assert.Contains(t, string(must(os.ReadFile(settings))(t)), "nightlearn-hook hook claude-code")
	assert.Contains(t, l.nightlearn("shop", "service", "status"), "It is running")

	assert.Contains(t, l.nightlearn("shop", "doctor"), "Its hooks are trusted. They have never fired.")

	// The reader is on only once the user has seen what it is sent, and has said yes.
	configFile := write(t, l.path("config.yaml"), "")
	for _, answer := range []string{"n", "y"} {
		assert.Empty(t, must(os.ReadFile(configFile))(t))

		asking := l.command("shop", "init")
		asking.Env = append(asking.Env, "NIGHTLEARN_CONFIG="+configFile)
		asking.Stdin = strings.NewReader("y\n" + answer + "\n")
		assert.Regexp(t, `(?s)What is sent: .*To whom: the provider that Claude Code uses.*How much: about \d+ tokens for this project's 4 messages`, l.succeed(asking))
	}
	assert.Contains(t, string(must(os.ReadFile(configFile))(t)), "claude-code")

	assert.Contains(t, l.nightlearn("", "uninstall"), "Your data is still in")
	assert.Equal(t, ownSettings, string(must(os.ReadFile(settings))(t)))
	assert.NoFileExists(t, l.path(".claude.json"))
	require.Error(t, l.command("", "service", "status").Run())

	assert.Contains(t, l.hook("shop", "later", "SessionStart", nil), "`nightlearn service install` starts it")
	assert.NotContains(t, l.hook("shop", "later", "UserPromptSubmit", object{"prompt": "Go"}), "service install", "the user is told once")

	l.nightlearn("", "uninstall", "--delete-data")
	assert.NoDirExists(t, l.path(".nightlearn"))
}
