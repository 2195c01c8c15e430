// Package cli is the command line. Apart from the roles that it starts, it is a client of the HTTP API.
package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"os/signal"
	"runtime/debug"
	"strings"
	"syscall"

	"github.com/nightlearn/nightlearn/internal/cost/price"

	"github.com/spf13/cobra"

	"github.com/nightlearn/nightlearn/client"
	"github.com/nightlearn/nightlearn/internal/agent/agents"
	"github.com/nightlearn/nightlearn/internal/config"
	"github.com/nightlearn/nightlearn/internal/ingest/redact"
	"github.com/nightlearn/nightlearn/internal/model"
)

// The exit statuses.
const (
	done, failed, misused = 0, 1, 2
)

// cli is one invocation: its streams, and the flags that all commands share.
type cli struct {
	in          io.Reader
	out, notice io.Writer

	url, project, configFile string
	// home is set only by the commands that have the flag.
	home     string
	format   choice
	aiOutput bool
}

// failure is an error from a command that was called correctly. Any other error is wrong usage.
type failure struct{ error }

// usage is wrong usage that only the command itself could notice.
type usage struct{ error }

// Main runs the command line, and returns the exit status.
func Main(args []string) int {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	defer stop()
	// A second Ctrl-C ends the process at once.
	context.AfterFunc(ctx, stop)
	slog.SetDefault(slog.New(slog.NewTextHandler(os.Stderr, &slog.HandlerOptions{ReplaceAttr: redactLog})))
	return Run(ctx, args, os.Stdin, os.Stdout, os.Stderr)
}

func redactLog(_ []string, a slog.Attr) slog.Attr {
	if kind := a.Value.Kind(); a.Key != slog.LevelKey && (kind == slog.KindString || kind == slog.KindAny) {
		a.Value = slog.StringValue(redact.Text(a.Value.String()))
	}
	return a
}

// Run is Main on given streams.
func Run(ctx context.Context, args []string, in io.Reader, out, notice io.Writer) int {
	c := &cli{in: in, out: out, notice: notice, format: choice{value: "table", options: []string{"table", "json"}}}
	root := rootCommand(c)
	root.SetArgs(args)
	root.SetOut(out)
	root.SetErr(notice)
	command, err := root.ExecuteContextC(ctx)
	if err == nil {
		return done
	}

	fmt.Fprintln(notice, "nightlearn:", printable(redact.Text(err.Error()), "\n"))
	// To an agent, 2 means "block the user's prompt", and any other failure is shown to the user.
	if isHookCall(args) {
		return done
	}
	if _, ran := errors.AsType[failure](err); !ran {
		fmt.Fprintf(notice, "See `%s --help`.\n", command.CommandPath())
		return misused
	}
	return failed
}

func rootCommand(c *cli) *cobra.Command {
	root := group("nightlearn", "Learn lessons from what agents did, and prove each in live use or withdraw it")
	lessons := patternsCommand(c)
	lessons.SuggestFor = []string{"lessons", "lesson"}

	addSection(root, "Everyday", scanCommand(c), initCommand(c), rulesCommand(c), inboxCommand(c), lessons, costsCommand(c), runsCommand(c),
		toldCommand(c), reportCommand(c), forgetCommand(c), doctorCommand(c))
	addSection(root, "Learning by hand", importCommand(c), learnCommand(c), recallCommand(c))
	addSection(root, "Setting up", connectCommand(c), serviceCommand(c), upCommand(c), configCommand(c), projectsCommand(c),
		scheduleCommand(c), wakeCommand(c), demoCommand(c), uninstallCommand(c))
	addSection(root, "Letting an agent work at night", rehearseCommand(c), planCommand(c))
	addSection(root, "For a fleet of agents", serveCommand(c), workerCommand(c), envCommand(c), tokensCommand(c), auditCommand(c), agentsCommand(c),
		learningCommand(c), reviewCommand(c), similarCommand(c), dreamCommand(c), transferCommand(c), routeCommand(c), nextStepsCommand(c),
		rankingCommand(c), qValuesCommand(c))
	addSection(root, "Called by coding agents", hookCommand(c), mcpCommand(c))
	root.AddCommand(enclose())

	root.SilenceErrors = true
	root.SilenceUsage = true
	root.Version = version()
	root.Example = `  nightlearn init            # start it, connect your coding agents, and learn from their history
  nightlearn patterns list   # this repository's lessons
  nightlearn told            # what your agent was told in its last conversation
  nightlearn report          # what last night taught
  nightlearn demo            # the whole story, on a simulated fleet`

	flags := root.PersistentFlags()
	flags.StringVar(&c.url, "url", "", "the server (default $NIGHTLEARN_URL, else "+client.DefaultURL+")")
	flags.StringVar(&c.project, "project", "", "the project (default $NIGHTLEARN_PROJECT, else the git repository, else default)")
	flags.StringVar(&c.configFile, "config", "", "the settings file (default $NIGHTLEARN_CONFIG, else nightlearn/config.yaml in the user's config folder)")
	flags.Var(&c.format, "format", "table or json")
	flags.BoolVar(&c.aiOutput, "ai-output", false, "the same as --format json")
	return root
}

// The help lists commands in the order that they were added, which is that of their use.
func init() { cobra.EnableCommandSorting = false }

// addSection lists commands under a title in the help.
func addSection(root *cobra.Command, title string, commands ...*cobra.Command) {
	root.AddGroup(&cobra.Group{ID: title, Title: title + ":"})
	for _, cmd := range commands {
		cmd.GroupID = title
		root.AddCommand(cmd)
	}
}

// release is the version that a build from a checkout leads up to.
const release = "v0.3.0-dev"

// version prefers what the Go toolchain noted: a module's tag, or the commit that was built.
func version() string {
	if info, ok := debug.ReadBuildInfo(); ok && strings.HasPrefix(info.Main.Version, "v") {
		return strings.Replace(info.Main.Version, "v0.0.0", release, 1)
	}
	return release
}

// group is a command that only holds others.
func group(name, summary string, commands ...*cobra.Command) *cobra.Command {
	g := &cobra.Command{Use: name, Short: summary, Args: noUnknownCommand, RunE: func(cmd *cobra.Command, _ []string) error {
		cmd.PrintErr(cmd.UsageString())
		return errors.New("a command is needed")
	}}
	g.AddCommand(commands...)
	return g
}

// noUnknownCommand refuses a word that names none of a group's commands, and suggests those that it resembles.
func noUnknownCommand(cmd *cobra.Command, args []string) error {
	if len(args) == 0 {
		return nil
	}

	cmd.SuggestionsMinimumDistance = 2
	if alike := cmd.SuggestionsFor(args[0]); len(alike) > 0 {
		return fmt.Errorf("unknown command %q; did you mean `%s %s`?", args[0], cmd.CommandPath(), alike[0])
	}
	return fmt.Errorf("unknown command %q for %q", args[0], cmd.CommandPath())
}

// command wires a function, and marks its errors as failures.
func command(use, summary string, args cobra.PositionalArgs, run func(ctx context.Context, args []string) error) *cobra.Command {
	return &cobra.Command{Use: use, Short: summary, Args: args, RunE: func(cmd *cobra.Command, args []string) error {
		err := run(cmd.Context(), args)
		if _, misuse := errors.AsType[usage](err); err == nil || misuse {
			return err
		}
		if errors.Is(err, syscall.ECONNREFUSED) && cmd.Annotations["role"] == "" {
			err = fmt.Errorf("%w\nStart it with `nightlearn service install` or `nightlearn up`, or name another server with --url", err)
		}
		return failure{err}
	}}
}

// remote is a command that talks to the server.
func (c *cli) remote(use, summary string, args cobra.PositionalArgs, run func(ctx context.Context, api *client.Client, args []string) error) *cobra.Command {
	return command(use, summary, args, func(ctx context.Context, args []string) error {
		api, err := c.client()
		if err != nil {
			return err
		}
		if api.Project == "" {
			if api.Project, err = c.projectHere(ctx, api); err != nil {
				return err
			}
		}
		return run(ctx, api, args)
	})
}

// namedProject is the project that the user chose, if any.
func (c *cli) namedProject() string { return cmp.Or(c.project, os.Getenv("NIGHTLEARN_PROJECT")) }

// client has the project that the user named, or none.
func (c *cli) client() (*client.Client, error) {
	api := client.New(cmp.Or(c.url, os.Getenv("NIGHTLEARN_URL")), c.namedProject())
	api.Token = os.Getenv("NIGHTLEARN_TOKEN")

	if err := model.CheckProject(api.Project); err != nil && api.Project != "" {
		return nil, usage{err}
	}
	return api, nil
}

// settings loads and checks the settings.
func (c *cli) settings() (config.Config, error) {
	settings, err := config.Load(c.configFile)
	if err != nil {
		return settings, err
	}
	if _, err := price.New(settings.Monitor.Prices); err != nil {
		return settings, fmt.Errorf("monitor.prices: %w", err)
	}
	return settings, errors.Join(agents.CheckRunner(settings.Runner), agents.CheckReader(settings.LanguageModel))
}
