package cli

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/nightlearn/nightlearn/internal/reader"

	"github.com/spf13/cobra"

	"github.com/nightlearn/nightlearn/client"
	"github.com/nightlearn/nightlearn/internal/agent"
	"github.com/nightlearn/nightlearn/internal/agent/agents"
	"github.com/nightlearn/nightlearn/internal/door/hook"
	"github.com/nightlearn/nightlearn/internal/door/mcp"
	"github.com/nightlearn/nightlearn/internal/model"
	"github.com/nightlearn/nightlearn/internal/sys/localstack"
)

const (
	// hookLimit, with the patience for the server, ends a hook that is stuck on something else, such as its input.
	hookLimit = 2 * time.Second
	// conversationAge is how long after its last event a conversation may still be going on.
	conversationAge = 12 * time.Hour
)

func hookCommand(c *cli) *cobra.Command {
	cmd := group("hook", "Answer an agent's hook events; always exits 0")
	cmd.PersistentFlags().StringVar(&c.home, "home", "", homeHelp)

	for _, agent := range agents.All {
		cmd.AddCommand(command(agent.Name, "Read one event of "+agent.Title+" from standard input", cobra.NoArgs, func(ctx context.Context, _ []string) error {
			if os.Getenv(model.OwnRunVariable) != "" {
				return nil
			}
			return c.runHook(ctx, agent)
		}))
	}
	return cmd
}

// isHookCall reports whether a command line, however wrong otherwise, is an agent's call of the hook.
func isHookCall(args []string) bool {
	i := slices.Index(args, "hook")
	return i == 0 || i > 0 && slices.ContainsFunc(agents.All, func(agent *agent.Agent) bool { return slices.Contains(args[i:], agent.Name) })
}

func (c *cli) runHook(ctx context.Context, agent *agent.Agent) error {
	api, errClient := c.client()
	home, errHome := localstack.HomeDir(c.home)
	settings, errSettings := c.settings()
	if err := errors.Join(errClient, errHome, errSettings); err != nil {
		return err
	}

	hook := &hook.Hook{Agent: agent, API: api, Home: home, Settings: settings}

	handled := make(chan error, 1)
	go func() {
		defer func() {
			if cause := recover(); cause != nil {
				handled <- fmt.Errorf("internal error: %v", cause)
			}
		}()
		handled <- c.answerEvent(ctx, hook)
	}()

	select {
	case err := <-handled:
		return withoutRepeats(err)
	case <-time.After(hookLimit + settings.Hooks.Patience):
		return errors.New("gave up on the event")
	}
}

func (c *cli) answerEvent(ctx context.Context, hook *hook.Hook) error {
	// The input need not end with the event.
	var payload json.RawMessage
	if err := json.NewDecoder(c.in).Decode(&payload); err != nil {
		return fmt.Errorf("read the event: %w", err)
	}

	output, err := hook.Handle(ctx, payload)
	if len(output) == 0 {
		return err
	}

	_, errWrite := fmt.Fprintf(c.out, "%s\n", output)
	return errors.Join(err, errWrite)
}

// withoutRepeats says only once that the server is away, however many requests found that.
func withoutRepeats(err error) error {
	if err == nil {
		return nil
	}
	return errors.New(strings.Join(slices.Compact(strings.Split(err.Error(), "\n")), "\n"))
}

func mcpCommand(c *cli) *cobra.Command {
	var local mcp.Local
	var isInFolder bool
	cmd := c.remote("mcp", "Serve the Model Context Protocol on standard input and output", cobra.NoArgs, func(ctx context.Context, api *client.Client, _ []string) error {
		if local.Agent != "" || isInFolder {
			var err error
			if api.Project, err = c.projectOfAgent(api.Project); err != nil {
				return err
			}
		}
		local.Conversation = func(agent string) (string, error) { return c.latestConversation(agent, api.Project) }
		local.TypedIn = func(words string) (string, error) { return conversationWith(c, api, words) }
		local.Expire = func() error {
			home, err := localstack.HomeDir(c.home)
			if err != nil {
				return err
			}
			return hook.Expire(home)
		}

		if err := mcp.Serve(ctx, api, local, c.in, c.out); ctx.Err() == nil {
			return err
		}
		return nil
	})

	cmd.Flags().StringVar(&local.Agent, "agent", "", "the coding agent that calls; it gets only the few tools that its hooks leave a need for")
	cmd.Flags().BoolVar(&isInFolder, "in-folder", false, "outside any repository, use this folder's project as the hooks do; --agent implies it")
	cmd.Flags().StringVar(&c.home, "home", "", homeHelp)
	return cmd
}

// conversationWith returns the conversation in which the user has lately typed some words, or "".
func conversationWith(c *cli, api *client.Client, words string) (string, error) {
	home, err := localstack.HomeDir(c.home)
	if err != nil {
		return "", err
	}

	all, err := hook.LatelyTyped(home, api.URL, api.Project)
	for _, typed := range all {
		if slices.ContainsFunc(typed.Prompts, func(prompt string) bool { return reader.IsQuoteOf(words, prompt) }) {
			return typed.Conversation, nil
		}
	}
	return "", err
}

func (c *cli) latestConversation(name, project string) (string, error) {
	if name == "" {
		return "", nil
	}

	home, err := localstack.HomeDir(c.home)
	if err != nil {
		return "", err
	}

	sighting, err := agent.LastSighting(home, name, project)
	if time.Since(sighting.At) > conversationAge {
		return "", err
	}
	return sighting.Conversation, err
}
