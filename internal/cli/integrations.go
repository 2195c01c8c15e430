package cli

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/aymanbagabas/go-udiff"
	"github.com/spf13/cobra"

	"github.com/nightlearn/nightlearn/client"
	"github.com/nightlearn/nightlearn/internal/config"
	"github.com/nightlearn/nightlearn/internal/door/agents"
	"github.com/nightlearn/nightlearn/internal/door/mcp"
	"github.com/nightlearn/nightlearn/internal/door/render"
	"github.com/nightlearn/nightlearn/internal/model"
	"github.com/nightlearn/nightlearn/internal/sys/atomicfile"
	"github.com/nightlearn/nightlearn/internal/sys/localstack"
)

// hookLimit ends a hook that is stuck on something other than the server, such as its input.
const hookLimit = 2 * time.Second

func (c *cli) hook() *cobra.Command {
	return group("hook", "Answer an agent's hook events; always exits 0",
		command("claude-code", "Read one Claude Code event from standard input", cobra.NoArgs, func(ctx context.Context, _ []string) error {
			handled := make(chan error, 1)
			go func() {
				defer func() {
					if cause := recover(); cause != nil {
						handled <- fmt.Errorf("internal error: %v", cause)
					}
				}()
				handled <- c.handleHook(ctx)
			}()
			select {
			case err := <-handled:
				return err
			case <-time.After(hookLimit):
				return errors.New("gave up on the event")
			}
		}))
}

func (c *cli) handleHook(ctx context.Context) error {
	if os.Getenv(model.OwnRunVariable) != "" {
		return nil
	}

	var event agents.Event
	if err := json.NewDecoder(c.in).Decode(&event); err != nil {
		return fmt.Errorf("read the event: %w", err)
	}
	api, errClient := c.client()
	home, errHome := localstack.HomeDir("")
	settings, errSettings := config.Load(c.configFile)
	if err := errors.Join(errClient, errHome, errSettings); err != nil {
		return err
	}
	api.Project = c.namedProject()
	// Each server has a spool of its own.
	additional, err := (&agents.Hook{API: api, Dir: filepath.Join(home, "hook", model.Hash(api.URL)), Capture: settings.Capture}).Handle(ctx, event)
	if additional == "" {
		return err
	}
	return errors.Join(err, json.NewEncoder(c.out).Encode(map[string]any{
		"hookSpecificOutput": map[string]string{"hookEventName": event.Name, "additionalContext": additional},
	}))
}

func (c *cli) mcp() *cobra.Command {
	return c.remote("mcp", "Serve the Model Context Protocol on standard input and output", cobra.NoArgs, func(ctx context.Context, api *client.Client, _ []string) error {
		if err := mcp.Serve(ctx, api, mcp.Local{Conversation: func(string) (string, error) { return "", nil }}, c.in, c.out); ctx.Err() == nil {
			return err
		}
		return nil
	})
}

func (c *cli) connect() *cobra.Command {
	var dryRun, remove bool
	cmd := command("claude-code", "Add the hooks and the MCP server to Claude Code's user settings", cobra.NoArgs, func(context.Context, []string) error {
		program, err := os.Executable()
		if err != nil {
			return err
		}
		if strings.Contains(program, string(filepath.Separator)+"go-build") && !remove && !dryRun {
			return errors.New("this binary is a temporary one; install nightlearn with `go install .` and connect that")
		}
		var flags []string
		if url := cmp.Or(c.url, os.Getenv("NIGHTLEARN_URL")); url != "" && url != client.DefaultURL {
			flags = append(flags, "--url", url)
		}
		if c.project != "" {
			flags = append(flags, "--project", c.project)
		}
		changes, err := agents.ConnectClaudeCode(program, flags, remove)
		for _, change := range changes {
			if dryRun {
				// With no lines of context, which could show another server's secrets.
				diff, errDiff := udiff.ToUnified(change.Path, change.Path, string(change.Before), udiff.Lines(string(change.Before), string(change.After)), 0)
				err = errors.Join(err, errDiff)
				fmt.Fprint(c.out, printable(diff, "\n\t"))
			} else if err = errors.Join(os.MkdirAll(filepath.Dir(change.Path), 0o700), atomicfile.Write(change.Path, 0o600, change.After)); err != nil {
				return err
			} else {
				fmt.Fprintln(c.out, "Updated", change.Path)
			}
		}
		if err == nil && len(changes) == 0 {
			fmt.Fprintln(c.out, "Nothing to change.")
		}
		return err
	})
	cmd.Flags().BoolVar(&dryRun, "dry-run", false, "show the changes, and make none")
	cmd.Flags().BoolVar(&remove, "remove", false, "take Nightlearn out again")
	return group("connect", "Connect an agent", cmd)
}

func (c *cli) exportPatterns() *cobra.Command {
	var withTrials bool
	cmd := c.remote("export [FILE]", "Write proven lessons into a marked block of AGENTS.md, CLAUDE.md or a SKILL.md", cobra.MaximumNArgs(1),
		func(ctx context.Context, api *client.Client, args []string) error {
			filter := client.PatternFilter{Statuses: []client.Status{client.Proven}}
			if withTrials {
				filter.Statuses = append(filter.Statuses, client.Trial)
			}
			patterns, err := client.Collect(api.Patterns(ctx, filter), 0)
			if err != nil {
				return err
			}
			if len(args) == 0 {
				_, err := fmt.Fprintln(c.out, printable(render.AgentsBlock(patterns), "\n"))
				return err
			}
			path, errPath := filepath.Abs(args[0])
			before, err := os.ReadFile(path)
			if errPath != nil || err != nil && !errors.Is(err, fs.ErrNotExist) {
				return errors.Join(errPath, err)
			}
			after, err := render.UpdateAgentsFile(path, string(before), patterns)
			if err == nil && !bytes.Equal(before, []byte(after)) {
				err = errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), atomicfile.Write(path, 0o644, []byte(after)))
			}
			if err == nil {
				c.notef("%s has %s.", args[0], model.Count(len(patterns), "lesson"))
			}
			return err
		})
	cmd.Flags().BoolVar(&withTrials, "include-trial", false, "also those on trial; advice in a file cannot be withheld, so their trials will show little")
	return cmd
}
