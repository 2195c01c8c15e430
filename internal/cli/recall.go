package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/nightlearn/nightlearn/client"
	"github.com/nightlearn/nightlearn/internal/door/render"
	"github.com/nightlearn/nightlearn/internal/ingest/capture"
	"github.com/nightlearn/nightlearn/internal/ingest/importer"
	"github.com/nightlearn/nightlearn/internal/model"
	"github.com/nightlearn/nightlearn/internal/sys/gitrepo"
)

func taskInput(words []string, attributes map[string]string) map[string]any {
	input := map[string]any{"task": strings.Join(words, " ")}
	for key, value := range attributes {
		input[key] = value
	}
	return input
}

// sayWhere gives a request the working folder, if that is what chose the project.
func (c *cli) sayWhere(request *client.RecallRequest) error {
	if c.namedProject() != "" {
		return nil
	}

	dir, err := os.Getwd()
	if err != nil {
		return fmt.Errorf("find the working folder: %w", err)
	}
	if tree, _, inRepository := gitrepo.Around(dir); inRepository {
		request.WorkingDir, request.RepositoryRoot = dir, tree
	}
	return nil
}

func recallCommand(c *cli) *cobra.Command {
	var request client.RecallRequest
	var attributes map[string]string
	var live bool
	var command string
	cmd := c.remote("recall [TASK TEXT]", "Show the advice for a situation", cobra.ArbitraryArgs, func(ctx context.Context, api *client.Client, words []string) error {
		request.Input = taskInput(words, attributes)
		request.Preview = !live
		if command != "" {
			request.Step = &client.Step{Action: "shell", Input: command}
		}
		if err := c.sayWhere(&request); err != nil {
			return err
		}

		return show(c, func(p *page, advice client.Advice) {
			if viewPatterns(p, advice.Patterns); len(advice.Patterns) == 0 {
				p.linef("No advice for this.")
			}
			if live {
				p.linef("Quote recallId %s in the run.", advice.RecallID)
			}
		})(api.Recall(ctx, request))
	})

	cmd.Example = `  nightlearn recall --task-type web --error "Missing script: test" run the tests
  nightlearn recall --step "npm test"`
	cmd.Flags().StringVar(&request.AgentType, "agent", "", "the agent type")
	cmd.Flags().StringVar(&request.TaskType, "task-type", "", "the task type")
	cmd.Flags().StringVar(&request.TaskID, "task-id", "", "calls with one id get the same draw")
	cmd.Flags().StringVar(&request.Error, "error", "", "the output of the step that failed")
	cmd.Flags().StringVar(&command, "step", "", "a shell command that is about to be run")
	cmd.Flags().StringToStringVar(&attributes, "input", nil, "attributes of the task, as key=value")
	cmd.Flags().IntVarP(&request.K, "limit", "k", 5, "how many lessons at most")
	cmd.Flags().BoolVar(&live, "live", false, "take part in trials as an agent does: withhold at random, and record the draw")
	return cmd
}

func similarCommand(c *cli) *cobra.Command {
	var request client.SimilarRequest
	view := tabulate("No cycle has taken in such a run.", "SIMILARITY RUN TASK", func(r client.SimilarRun) []any {
		return row(render.Decimal(&r.Similarity), r.ID, model.Shorten(r.Task, 70))
	})
	cmd := c.remote("similar TASK TEXT", "Find runs with like tasks", cobra.MinimumNArgs(1), func(ctx context.Context, api *client.Client, words []string) error {
		request.Text = strings.Join(words, " ")
		return show(c, func(p *page, found client.Page[client.SimilarRun]) { view(p, found.Items) })(api.Similar(ctx, request))
	})

	cmd.Example = `  nightlearn similar the login test is flaky`
	cmd.Flags().StringVar(&request.TaskType, "task-type", "", "only this task type")
	cmd.Flags().IntVarP(&request.K, "limit", "k", 5, "how many at most")
	return agentFlag(cmd, &request.AgentType)
}

func reviewCommand(c *cli) *cobra.Command {
	return c.remote("review FILE", "Check one run, from a file or -, against the served lessons", cobra.ExactArgs(1),
		func(ctx context.Context, api *client.Client, args []string) error {
			run, err := c.readOneRun(args[0])
			if err != nil {
				return fmt.Errorf("%s: %w", args[0], err)
			}

			return show(c, func(p *page, review client.Review) {
				for _, pattern := range review.Patterns {
					p.linef("%s  %s", pattern.ID, map[bool]string{true: "followed", false: "NOT followed"}[pattern.Followed])
					p.wrap("  ", pattern.Description)
				}
				if len(review.Patterns) == 0 {
					p.linef("No served lesson applies to this run.")
				}
			})(api.Review(ctx, run))
		})
}

func (c *cli) readOneRun(path string) (run client.Experience, err error) {
	in, err := c.open(path)
	if err != nil {
		return run, err
	}
	defer in.Close()

	file, err := importer.Detect(in, path)
	if err != nil {
		return run, err
	}

	runs := 0
	for item := range file.Items {
		if runs++; item.Err != nil {
			return run, fmt.Errorf("line %d: %w", item.Line, item.Err)
		}
		if run, err = capture.Read(item.Record); err != nil {
			return run, err
		}
	}

	if runs != 1 {
		return run, errors.New("review takes a file with exactly one run")
	}
	return run, nil
}

var viewRankings = tabulate("Recall ranks by evidence and plain cosine. No trained ranking has beaten that yet.",
	"VERSION MADE ADAPTER GRAPH TASKS NDCG-BEFORE NDCG-AFTER REASON", func(r client.Ranking) []any {
		return row(r.Version, when(&r.CreatedAt), onOff(r.Adapter), onOff(r.Graph), r.Tasks, render.Decimal(r.Before), render.Decimal(r.After), r.Reason)
	})

func rankingCommand(c *cli) *cobra.Command {
	list := c.remote("list", "List the versions; the first is in use", cobra.NoArgs, func(ctx context.Context, api *client.Client, _ []string) error {
		return showList(c, api.Rankings(ctx), 0, viewRankings)
	})
	rollback := c.remote("rollback [VERSION]", "Rank as an earlier version did; 0 is the plain ranking", cobra.MaximumNArgs(1),
		func(ctx context.Context, api *client.Client, args []string) error {
			var request client.RankingRollback
			if len(args) > 0 {
				version, err := strconv.Atoi(args[0])
				if request.Version = &version; err != nil {
					return usage{fmt.Errorf("%q is not a version number", args[0])}
				}
			}
			return show(c, func(p *page, r client.Ranking) { viewRankings(p, []client.Ranking{r}) })(api.RollBackRanking(ctx, request))
		})
	return group("ranking", "Inspect and roll back how recall orders lessons", list, rollback)
}
