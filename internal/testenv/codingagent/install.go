// Package codingagent drives the real coding agents against a scripted model, for tests.
//
// The agents are installed into a folder of the tests' own. They run in a network namespace that has only loopback,
// with an empty environment, a scratch home and a dummy key.
package codingagent

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"

	"github.com/gofrs/flock"

	"github.com/nightlearn/nightlearn/internal/model"
	"github.com/nightlearn/nightlearn/internal/sys/localstack"
)

var packages = []string{
	"@anthropic-ai/claude-code@2.1.358",
	"@openai/codex@0.177.3",
	"@google/gemini-cli@0.72.0",
	"opencode-ai@1.19.5",
}

// installDir holds Node.js and the agents.
func installDir() (string, error) {
	cache, err := os.UserCacheDir()
	return filepath.Join(cache, "nightlearn-tests", "agents-"+model.Hash(packages...)[:8]), err
}

// install fetches the agents once, for all the test binaries on a machine.
func install(ctx context.Context) (err error) {
	dir, err := installDir()
	if err != nil {
		return err
	}
	if err := os.MkdirAll(filepath.Dir(dir), 0o755); err != nil {
		return err
	}

	lock := flock.New(dir + ".lock")
	if err := lock.Lock(); err != nil {
		return err
	}
	defer func() { err = errors.Join(err, lock.Unlock()) }()

	marker := filepath.Join(dir, ".installed")
	if _, err := os.Stat(marker); err == nil {
		return nil
	}
	if err := os.RemoveAll(dir); err != nil {
		return err
	}

	// Claude Code's sandbox needs the last two.
	if err := localstack.InstallPackages(ctx, dir, os.Stderr, "nodejs=22", "bubblewrap", "socat"); err != nil {
		return err
	}

	bin := filepath.Join(dir, "bin")
	npm := exec.CommandContext(ctx, filepath.Join(bin, "npm"), append([]string{"install", "--global", "--prefix", dir, "--no-audit", "--no-fund"}, packages...)...)
	npm.Env = append(os.Environ(), "PATH="+bin+string(os.PathListSeparator)+os.Getenv("PATH"))
	if output, err := npm.CombinedOutput(); err != nil {
		return fmt.Errorf("install the agents with npm: %w\n%s", err, output)
	}
	return os.WriteFile(marker, nil, 0o644)
}
