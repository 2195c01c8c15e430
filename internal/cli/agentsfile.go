package cli

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/nightlearn/nightlearn/client"
	"github.com/nightlearn/nightlearn/internal/door/render"
	"github.com/nightlearn/nightlearn/internal/model"
	"github.com/nightlearn/nightlearn/internal/sys/atomicfile"
)

func exportPatternsCommand(c *cli) *cobra.Command {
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
