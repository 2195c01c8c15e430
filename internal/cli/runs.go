package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/nightlearn/nightlearn/internal/ingest/transcript"

	"github.com/spf13/cobra"

	"github.com/nightlearn/nightlearn/client"
	"github.com/nightlearn/nightlearn/internal/door/render"
	"github.com/nightlearn/nightlearn/internal/history"
	"github.com/nightlearn/nightlearn/internal/ingest/capture"
	"github.com/nightlearn/nightlearn/internal/model"
	"github.com/nightlearn/nightlearn/internal/run/typed"
	"github.com/nightlearn/nightlearn/internal/sys/gitrepo"
)

func runsCommand(c *cli) *cobra.Command {
	return group("runs", "Find a past conversation, and read it", searchRunsCommand(c), showRunCommand(c))
}

func searchRunsCommand(c *cli) *cobra.Command {
	var filter client.RunFilter
	var limit int
	cmd := c.remote("search [TEXT]", "Find conversations by words, a command, an error as pasted, or a file", cobra.ArbitraryArgs,
		func(ctx context.Context, api *client.Client, args []string) (err error) {
			if filter.Search = strings.Join(args, " "); strings.TrimSpace(filter.Search+filter.File) == "" {
				return usage{errors.New("give some text, or --file")}
			}
			if filter.File, err = fromTop(filter.File); err != nil {
				return err
			}

			hits, err := api.SearchConversations(ctx, filter, limit)
			return show(c, func(p *page, _ client.Page[client.RunOutline]) { viewHits(p, api.Project, hits) })(client.Page[client.RunOutline]{Items: hits}, err)
		})

	cmd.Flags().StringVar(&filter.File, "file", "", "those that edited this file, and then those that read it")
	cmd.Flags().IntVar(&limit, "limit", 5, "how many conversations at most")
	cmd.Example = "  nightlearn runs search 'cannot find module'\n  nightlearn runs search --file src/cart.ts\n  nightlearn runs search -- git push --force"
	return cmd
}

// fromTop takes a file that is there for a path from the working folder, and any other for one from the repository's top.
func fromTop(file string) (string, error) {
	if _, err := os.Stat(file); err != nil && !filepath.IsAbs(file) {
		return file, nil
	}

	absolute, err := filepath.Abs(file)
	if _, _, isInRepository := gitrepo.Around(filepath.Dir(absolute)); !isInRepository {
		return file, err
	}
	return gitrepo.Within(absolute), err
}

func viewHits(p *page, project string, hits []client.RunOutline) {
	if len(hits) == 0 {
		p.linef("No conversation of project %s matches.", project)
	}

	for i, hit := range hits {
		if i > 0 {
			p.linef("")
		}
		p.linef("%s  %s", hit.Timestamp.Local().Format(time.DateOnly), hit.Match.Title)
		p.wrap("  ", render.Match(*hit.Match))
		if hit.Match.Fix != nil {
			p.wrap("  ", render.Fix(*hit.Match.Fix))
		}
		p.linef("  Read:    nightlearn runs show %s", transcript.QuoteWord(hit.ID))
		if hit.Match.Resume != "" {
			p.linef("  Resume:  %s", hit.Match.Resume)
		}
	}
}

func showRunCommand(c *cli) *cobra.Command {
	return c.remote("show ID", "Show a run with its steps, or all the turns of a conversation", cobra.ExactArgs(1), func(ctx context.Context, api *client.Client, args []string) error {
		run, err := api.Experience(ctx, args[0])
		if refusal, isRefused := errors.AsType[*client.Error](err); !isRefused || refusal.Status != http.StatusNotFound {
			return show(c, viewRun)(run, err)
		}

		turns, err := client.Collect(api.Runs(ctx, client.RunFilter{TaskID: args[0]}), 0)
		if err == nil && len(turns) == 0 {
			return fmt.Errorf("project %s has no run and no conversation %q", api.Project, args[0])
		}
		slices.Reverse(turns)
		return show(c, func(p *page, _ client.Page[client.RunOutline]) { viewTurns(p, turns) })(client.Page[client.RunOutline]{Items: turns}, err)
	})
}

func viewTurns(p *page, turns []client.RunOutline) {
	tabulate("", "WHEN RUN STEPS FAILED PROMPT", func(t client.RunOutline) []any {
		prompt := model.Shorten(cmp.Or(typed.Title(t.Task), t.Task), 50)
		if t.ConversationID != t.TaskID && t.ConversationID != "" {
			prompt = "(subagent) " + prompt
		}
		return row(when(&t.Timestamp), t.ID, t.Steps, t.FailedSteps, model.OneLine(prompt))
	})(p, turns)
}

func viewRun(p *page, run client.Experience) {
	const shownPrompt, shownStep, shownReply = 600, 140, 1200

	prompt, _ := run.Execution.Input["task"].(string)
	p.linef("%s  %s  %s", run.ID, run.Agent(), when(&run.Timestamp))
	p.wrap("  ", model.Shorten(cmp.Or(typed.Own(prompt), prompt), shownPrompt))
	p.linef("")

	for i, step := range run.Steps {
		call, isCommand := capture.CommandOf(step)
		if !isCommand {
			call = step.Action + " " + render.Arguments(step.Input)
		}
		p.linef("%4d  %s", i+1, model.Shorten(model.OneLine(call), shownStep))
		if step.Error != "" {
			p.linef("      failed: %s", model.Shorten(model.OneLine(step.Error), shownStep))
		} else if step.Result == client.StepRefused || step.Result == client.StepStopped {
			p.linef("      %s %s", step.Result, step.Correction)
		}
	}

	if reply, isText := run.Execution.Output.(string); isText {
		p.linef("")
		p.wrap("  ", model.Shorten(reply, shownReply))
	}
	if run.TaskID != "" {
		p.linef("")
		p.linef("All its turns:  nightlearn runs show %s", transcript.QuoteWord(run.TaskID))
	}
	if resume := history.Resume(&run); resume != "" {
		p.linef("Resume:         %s", resume)
	}
}
