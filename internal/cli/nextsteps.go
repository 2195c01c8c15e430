package cli

import (
	"context"
	"errors"

	"github.com/spf13/cobra"

	"github.com/nightlearn/nightlearn/client"
	"github.com/nightlearn/nightlearn/internal/door/render"
)

var viewNextSteps = tabulate("No command was run twice from there in the runs that cycles have taken in.", "COMMAND VALUE VISITS ALGORITHM",
	func(v client.QValue) []any { return row(v.Action, render.Decimal(&v.Value), v.Visits, v.Algorithm) })

func nextStepsCommand(c *cli) *cobra.Command {
	var request client.NextStepRequest
	var attributes map[string]string
	var commands []string
	var failure, file string

	cmd := c.remote("next-steps [TASK TEXT]", "Rank what earlier runs did from the same place", cobra.ArbitraryArgs, func(ctx context.Context, api *client.Client, words []string) error {
		request.Input = taskInput(words, attributes)
		for _, command := range commands {
			request.Steps = append(request.Steps, client.Step{Action: "shell", Input: command})
		}

		if failure != "" {
			if len(commands) == 0 {
				return usage{errors.New("--error needs the --step that failed")}
			}
			request.Steps[len(commands)-1].Error = failure
		}

		if file != "" {
			if len(words) > 0 {
				return usage{errors.New("--run has its own task")}
			}
			run, err := c.readOneRun(file)
			if err != nil {
				return err
			}

			request.AgentType = run.Agent()
			request.TaskType = run.TaskType
			request.Input = run.Execution.Input
			request.Steps = run.Steps
		}

		return show(c, func(p *page, found client.Page[client.QValue]) { viewNextSteps(p, found.Items) })(api.NextSteps(ctx, request))
	})

	cmd.Example = `  nightlearn next-steps --task-type web --step "npm test" --error "Missing script: test"
  nightlearn next-steps --run so-far.json`
	cmd.Flags().StringVar(&request.AgentType, "agent", "", "the agent type")
	cmd.Flags().StringVar(&request.TaskType, "task-type", "", "the task type")
	cmd.Flags().StringToStringVar(&attributes, "input", nil, "attributes of the task, as key=value")
	cmd.Flags().StringArrayVar(&commands, "step", nil, "a shell command that has been run; repeat it for each, in order")
	cmd.Flags().StringVar(&failure, "error", "", "the output of the last step, if it failed")
	cmd.Flags().StringVar(&file, "run", "", "a file with the run so far, or -, in place of those flags")
	cmd.Flags().StringVar(&request.Algorithm, "algorithm", "", "q-learning (the default), sarsa, actor-critic, policy-gradient, dqn or a2c")
	cmd.Flags().IntVarP(&request.K, "limit", "k", 5, "how many at most")
	for _, flag := range []string{"agent", "task-type", "input", "step"} {
		cmd.MarkFlagsMutuallyExclusive("run", flag)
	}

	return cmd
}
