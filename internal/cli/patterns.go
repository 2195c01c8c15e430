package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"

	"github.com/spf13/cobra"

	"github.com/nightlearn/nightlearn/client"
)

const shownExamples = 5

func patternsCommand(c *cli) *cobra.Command {
	return group("patterns", "Read and curate lessons", listPatternsCommand(c), showPatternCommand(c), addPatternCommand(c), editPatternCommand(c), feedbackCommand(c), validateCommand(c), exportPatternsCommand(c),
		saveLessonsCommand(c), loadLessonsCommand(c), everywhereCommand(c),
		decideCommand(c, client.Retire, "Stop serving a lesson for good"),
		decideCommand(c, client.Restore, "Give a retired lesson a new trial"),
		decideCommand(c, client.Approve, "Let a held lesson go on trial"),
		decideCommand(c, client.Pin, "Serve a lesson wherever it applies, and never withhold it"),
		decideCommand(c, client.Unpin, "Put a pinned lesson back on trial"),
		decideCommand(c, client.Rollback, "Go back to an earlier version of a lesson"))
}

func listPatternsCommand(c *cli) *cobra.Command {
	var filter client.PatternFilter
	var statuses []string
	var all bool
	cmd := c.remote("list", "List the lessons that are served or wait for approval", cobra.NoArgs, func(ctx context.Context, api *client.Client, _ []string) error {
		for _, status := range statuses {
			filter.Statuses = append(filter.Statuses, client.Status(status))
		}
		if all {
			filter.Statuses = nil
		}

		return showList(c, api.Patterns(ctx, filter), 0, func(p *page, patterns []client.Pattern) {
			if viewPatternList(p, sortForReading(patterns)); len(patterns) == 0 {
				p.linef("No such lessons in project %s. `nightlearn learn status` says where learning stands.", api.Project)
			}
		})
	})

	cmd.Flags().StringSliceVar(&statuses, "status", []string{"held", "trial", "proven"}, "candidate, held, trial, proven or retired")
	cmd.Flags().BoolVar(&all, "all", false, "every status")
	cmd.Flags().StringVar(&filter.Search, "search", "", "only those with all of these words, in any order and case")
	cmd.Flags().StringVar(&filter.TaskType, "task-type", "", "only this task type")
	cmd.Flags().StringVar((*string)(&filter.Source), "source", "", "experience, dream, transfer, import or person")
	return agentFlag(cmd, &filter.AgentType)
}

func showPatternCommand(c *cli) *cobra.Command {
	return c.remote("show ID", "Show a lesson with its evidence, example runs and versions", cobra.ExactArgs(1), func(ctx context.Context, api *client.Client, args []string) error {
		var d patternDetail
		var err error
		if d.Pattern, err = api.Pattern(ctx, args[0]); err != nil {
			return err
		}

		d.Examples = []client.Experience{}
		for _, id := range d.SupportingExperiences[:min(len(d.SupportingExperiences), shownExamples)] {
			run, err := api.Experience(ctx, id)
			if refusal, ok := errors.AsType[*client.Error](err); ok && refusal.Status == http.StatusNotFound {
				continue // It has been swept.
			} else if err != nil {
				return err
			}
			d.Examples = append(d.Examples, run)
		}
		d.Versions, err = client.Collect(api.Versions(ctx, args[0]), 0)
		return show(c, viewDetail)(d, err)
	})
}

func addPatternCommand(c *cli) *cobra.Command {
	var pattern client.NewPattern
	cmd := c.remote("add [DESCRIPTION]", "Put your own advice on trial, or pin it", cobra.MaximumNArgs(1), func(ctx context.Context, api *client.Client, args []string) error {
		if len(args) > 0 {
			pattern.Description = args[0]
		}

		added, err := api.AddPattern(ctx, pattern)
		if err != nil {
			return err
		}
		return showWithBacktest(ctx, c, api, added)
	})

	cmd.Example = `  nightlearn patterns add --error "Missing script: test" --action "pnpm vitest run" --avoid "npm test"
  nightlearn patterns add --pin "Keep migrations in db/migrate."
  nightlearn patterns add "Do not edit generated code." --check '{"never": {"paths": ["gen/**"]}}'`
	cmd.Flags().Var(checkFlag{&pattern.Checks}, "check", "a check, which is enforced at once")
	cmd.Flags().StringArrayVar(&pattern.Actions, "action", nil, "what to do")
	cmd.Flags().StringArrayVar(&pattern.Avoid, "avoid", nil, "what not to do")
	cmd.Flags().StringArrayVar(&pattern.AgentTypes, "agent", nil, "an agent type that it is for (default any)")
	cmd.Flags().StringArrayVar(&pattern.TaskTypes, "task-type", nil, "a task type that it is for (default any)")
	cmd.Flags().StringVar(&pattern.Error, "error", "", "serve it only after this error")
	cmd.Flags().BoolVar(&pattern.Pinned, "pin", false, "never withhold it, in place of a trial")
	return cmd
}

func editPatternCommand(c *cli) *cobra.Command {
	var given client.NewPattern
	var reason string
	var cmd *cobra.Command
	cmd = c.remote("edit ID [DESCRIPTION]", "Change a lesson; its trial starts again", cobra.RangeArgs(1, 2), func(ctx context.Context, api *client.Client, args []string) error {
		edit := client.PatternEdit{
			Actions: ifChanged(cmd, "action", given.Actions), Avoid: ifChanged(cmd, "avoid", given.Avoid),
			AgentTypes: ifChanged(cmd, "agent", given.AgentTypes), TaskTypes: ifChanged(cmd, "task-type", given.TaskTypes),
			Description: ifChanged(cmd, "description", given.Description), Error: ifChanged(cmd, "error", given.Error), Reason: reason,
			Checks: ifChanged(cmd, "check", given.Checks),
		}

		if len(args) > 1 {
			edit.Description = &args[1]
		}

		edited, err := api.EditPattern(ctx, args[0], edit)
		if err != nil {
			return err
		}
		return showWithBacktest(ctx, c, api, edited)
	})

	cmd.Example = `  nightlearn patterns edit 9c1f0a7e52d4b836 --action "pnpm test"`
	cmd.Flags().StringVar(&given.Description, "description", "", "what agents are told")
	cmd.Flags().StringArrayVar(&given.Actions, "action", nil, `what to do; "" for nothing`)
	cmd.Flags().StringArrayVar(&given.Avoid, "avoid", nil, `what not to do; "" for nothing`)
	cmd.Flags().StringArrayVar(&given.AgentTypes, "agent", nil, `an agent type that it is for; "" for any`)
	cmd.Flags().StringArrayVar(&given.TaskTypes, "task-type", nil, `a task type that it is for; "" for any`)
	cmd.Flags().StringVar(&given.Error, "error", "", `serve it only after this error; "" for no error`)
	cmd.Flags().Var(checkFlag{&given.Checks}, "check", `a check, which is enforced at once; "" for none`)
	cmd.Flags().StringVar(&reason, "reason", "", "kept with the new version")
	return cmd
}

// ifChanged returns a flag's value, or nil if the flag was not given.
func ifChanged[T any](cmd *cobra.Command, flag string, value T) *T {
	if !cmd.Flags().Changed(flag) {
		return nil
	}
	return &value
}

func decideCommand(c *cli, ruling client.Ruling, summary string) *cobra.Command {
	var decision client.Decision
	cmd := c.remote(string(ruling)+" ID", summary, cobra.ExactArgs(1), func(ctx context.Context, api *client.Client, args []string) error {
		return show(c, viewChange)(api.Decide(ctx, args[0], ruling, decision))
	})
	cmd.Flags().StringVar(&decision.Reason, "reason", "", "kept with the new version")
	cmd.Flags().IntVar(&decision.IfVersion, "if-version", 0, "refuse if the lesson has changed since this version")
	if ruling == client.Rollback {
		cmd.Flags().IntVar(&decision.Version, "to", 0, "the version (default the one before)")
	}
	return cmd
}

func feedbackCommand(c *cli) *cobra.Command {
	var f client.Feedback
	cmd := c.remote("feedback ID", "Say whether a lesson helped", cobra.ExactArgs(1), func(ctx context.Context, api *client.Client, args []string) error {
		if f.AgentID == "" {
			f.Person = cmp.Or(f.Person, os.Getenv("USER"), "someone")
		}
		return show(c, viewChange)(api.Feedback(ctx, args[0], f))
	})

	cmd.Flags().BoolVar(&f.Helpful, "helpful", false, "it helped")
	cmd.Flags().Bool("unhelpful", false, "it did not")
	cmd.Flags().StringVar(&f.Person, "person", "", "who says so (default $USER)")
	cmd.Flags().StringVar(&f.AgentID, "agent-id", "", "the agent that says so, in place of a person")
	cmd.Flags().StringVar(&f.TaskID, "task-id", "", "the task that this is about; each task is one vote")
	cmd.Flags().StringVar(&f.Comment, "comment", "", "why")
	cmd.MarkFlagsOneRequired("helpful", "unhelpful")
	cmd.MarkFlagsMutuallyExclusive("helpful", "unhelpful")
	return cmd
}

func validateCommand(c *cli) *cobra.Command {
	return c.remote("validate ID", "Run the sandbox's scenarios with and without a lesson", cobra.ExactArgs(1), func(ctx context.Context, api *client.Client, args []string) error {
		run, err := api.Validate(ctx, args[0], true)
		if err != nil {
			return err
		}
		return show(c, viewValidation)(validation{run.Pattern, run.Scenarios}, nil)
	})
}

// validation prints as its pattern, with one more field.
type validation struct {
	client.Pattern
	Scenarios []client.SandboxScenario `json:"scenarios,omitempty"`
}

func viewValidation(p *page, v validation) {
	viewChange(p, v.Pattern)

	var runs, with, without int
	rows := [][]any{row("SCENARIO", "PASSED WITH", "PASSED WITHOUT", "")}
	for _, s := range v.Scenarios {
		if s.Error != "" {
			rows = append(rows, row(s.Name, "-", "-", "left out: "+oneLine(s.Error)))
			continue
		}

		rows = append(rows, row(s.Name, fmt.Sprint(s.With, " of ", s.Runs), fmt.Sprint(s.Without, " of ", s.Runs), ""))
		runs += s.Runs
		with += s.With
		without += s.Without
	}

	if runs > 0 {
		p.linef("")
		p.table(append(rows, row("Pass rate", percent(float64(with)/float64(runs)), percent(float64(without)/float64(runs)), ""))...)
	}
}
