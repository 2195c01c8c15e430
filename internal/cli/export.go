package cli

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/nightlearn/nightlearn/client"
	"github.com/nightlearn/nightlearn/internal/project/archive"
	"github.com/nightlearn/nightlearn/internal/sys/atomicfile"
)

func exportCommand(c *cli) *cobra.Command {
	var output string
	format := choice{options: []string{"json", "csv"}}
	cmd := c.remote("export", "Write the whole project to a file that `import` restores", cobra.NoArgs, func(ctx context.Context, api *client.Client, _ []string) error {
		write := func(out io.Writer) error { return api.Export(ctx, out) }
		if format.value == "csv" || format.value == "" && strings.EqualFold(filepath.Ext(output), ".csv") {
			write = func(out io.Writer) error {
				export, pipe := io.Pipe()
				go func() { pipe.CloseWithError(api.Export(ctx, pipe)) }()
				return errors.Join(archive.ToCSV(out, export), export.Close())
			}
		}
		if output == "" || output == "-" {
			return write(c.out)
		}

		if err := atomicfile.Replace(output, 0o600, write); err != nil {
			return err
		}
		c.notef("Exported project %s to %s", api.Project, output)
		return nil
	})

	cmd.Flags().StringVarP(&output, "output", "o", "", "the file to write (default standard output)")
	cmd.Flags().Var(&format, "format", "json or csv (default by the file's extension, else json)")
	return cmd
}

func resetCommand(c *cli) *cobra.Command {
	var agent string
	var confirmed bool
	cmd := c.remote("reset", "Delete the project's runs and all that was learned", cobra.NoArgs, func(ctx context.Context, api *client.Client, _ []string) error {
		if !confirmed {
			status, err := api.Status(ctx, agent)
			if err != nil {
				return err
			}

			what := "all of its lessons"
			if agent != "" {
				what = "the lessons that are for " + agent + " alone"
			}

			c.notef("This deletes %d runs of project %s, and %s. Type the project's name to go on:", status.Runs, api.Project, what)
			if answer, err := c.readLine(ctx); answer != api.Project {
				return errors.Join(errors.New("nothing was deleted; --confirm skips the question"), err)
			}
		}
		return show(c, viewStatus)(api.Reset(ctx, client.Reset{Confirm: api.Project, AgentType: agent}))
	})
	cmd.Flags().BoolVar(&confirmed, "confirm", false, "do not ask")
	return agentFlag(cmd, &agent)
}

// readLine gives up on Ctrl-C, which does not interrupt a read.
func (c *cli) readLine(ctx context.Context) (string, error) {
	lines := bufio.NewScanner(c.in)
	read := make(chan struct{})
	go func() {
		defer close(read)
		lines.Scan()
	}()

	select {
	case <-read:
		return strings.TrimSpace(lines.Text()), lines.Err()
	case <-ctx.Done():
		return "", ctx.Err()
	}
}

// open returns a file's content, or standard input for "-".
func (c *cli) open(path string) (io.ReadCloser, error) {
	if path == "-" {
		return io.NopCloser(c.in), nil
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, fmt.Errorf("read the input: %w", err)
	}
	return file, nil
}
