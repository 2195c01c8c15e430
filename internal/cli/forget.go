package cli

import (
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"github.com/nightlearn/nightlearn/client"
	"github.com/nightlearn/nightlearn/internal/door/hook"
	"github.com/nightlearn/nightlearn/internal/model"
	"github.com/nightlearn/nightlearn/internal/sys/localstack"
)

// forgetResult adds this machine's files to what the server deleted.
type forgetResult struct {
	client.Forgotten
	Files []string `json:"files"`
}

func forgetCommand(c *cli) *cobra.Command {
	var request client.ForgetRequest
	cmd := c.remote("forget", "Delete a text, a run or a task, and what was derived from it", cobra.NoArgs,
		func(ctx context.Context, api *client.Client, _ []string) error {
			if request.Text == "-" {
				text, err := io.ReadAll(c.in)
				if err != nil {
					return fmt.Errorf("read the text: %w", err)
				}
				request.Text = string(text)
			}
			return c.runForget(ctx, api, request.Trimmed())
		})

	flags := cmd.Flags()
	flags.StringVar(&request.Text, "text", "", "whatever holds this text, in any case; - reads it from standard input")
	flags.StringVar(&request.Run, "run", "", "the run with this id")
	flags.StringVar(&request.Task, "task", "", "every run of this task")
	flags.BoolVar(&request.Confirm, "confirm", false, "delete; without it, only show what would go")
	cmd.MarkFlagsOneRequired("text", "run", "task")
	cmd.MarkFlagsMutuallyExclusive("text", "run", "task")
	return cmd
}

func (c *cli) runForget(ctx context.Context, api *client.Client, request client.ForgetRequest) error {
	home, err := localstack.HomeDir("")
	if err != nil {
		return err
	}

	forgotten, err := api.Forget(ctx, request)
	if err != nil {
		return err
	}

	files, errFiles := hook.Forget(home, api.URL, api.Project, request)
	result := forgetResult{Forgotten: forgotten, Files: model.NotNil(files)}
	return errors.Join(errFiles, c.print(result, func(p *page) { viewForgotten(p, api.Project, result) }))
}

func viewForgotten(p *page, project string, f forgetResult) {
	const listed = 20

	if len(f.Rows) == 0 {
		p.linef("Nothing in project %s matches. Check the spelling, and the project.", project)
	}

	verb := "Would delete"
	if f.Deleted {
		verb = "Deleted"
	}
	p.linef("%s from project %s: %s, %s, and %s of the hook's.", verb, project,
		model.Count(len(f.Runs), "run"), model.Count(len(f.Patterns), "lesson"), model.Count(len(f.Files), "file"))

	for _, id := range f.Runs[:min(len(f.Runs), listed)] {
		p.linef("  run %s", id)
	}
	for _, id := range f.Patterns[:min(len(f.Patterns), listed)] {
		p.linef("  lesson %s", id)
	}

	if max(len(f.Runs), len(f.Patterns)) > listed {
		p.linef("  --format json lists the rest.")
	}
	for _, table := range model.SortedKeys(f.Rows) {
		p.linef("  %s of %s", model.Count(f.Rows[table], "row"), table)
	}

	p.linef("")
	p.linef("Beyond reach:")
	for _, place := range f.Remains {
		p.linef("  %s", place)
	}

	if !f.Deleted {
		p.linef("")
		p.linef("Nothing was deleted. Add --confirm to delete it, and to skip it in later imports. That cannot be undone.")
	}
}
