package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"time"

	"github.com/spf13/cobra"

	"github.com/nightlearn/nightlearn/client"
	"github.com/nightlearn/nightlearn/internal/app"
	"github.com/nightlearn/nightlearn/internal/config"
	"github.com/nightlearn/nightlearn/internal/simulation"
)

const (
	demoDays, demoRuns = 6, 3000
	// demoTurns is a busy day of one developer's.
	demoTurns = 40
)

func demoCommand(c *cli) *cobra.Command {
	var keep bool
	var seed uint64
	cmd := c.role("demo", "Watch a simulated fleet work, sleep and improve, on a throw-away stack", func(ctx context.Context, settings config.Config) (err error) {
		home, err := os.MkdirTemp("", "nightlearn-demo-")
		if err != nil {
			return err
		}
		defer func() { err = errors.Join(err, os.RemoveAll(home)) }()

		stack := app.Stack{
			Home: home, Progress: c.notice, Unscheduled: true,
			GivenDatabase: settings.Database.URL != "", GivenTemporal: os.Getenv("TEMPORAL_ADDRESS") != "",
		}

		project := "demo"
		// On someone's own services the demo keeps to a project and a task queue that nothing else uses.
		if stack.GivenDatabase || stack.GivenTemporal {
			project = fmt.Sprintf("demo-%06x", rand.IntN(1<<24))
			settings.Temporal.TaskQueue = project
		}

		settings.Server.Listen = "127.0.0.1:0"
		stack.Settings = settings
		c.notef("Starting PostgreSQL, Temporal, a worker and the API")
		return runStack(ctx, stack, func(ctx context.Context, running app.Running) error {
			api := client.New(running.URL, project)
			api.Token = settings.Server.Token
			if err := c.tellStory(ctx, api, seed); err != nil {
				return err
			}
			if err := c.tellRepositoryStory(ctx, api, seed); err != nil {
				return err
			}
			if keep {
				c.notef("\nLook around at %s/p/%s/overview", running.URL, project)
				return c.stayUp(ctx, running)
			}

			if stack.GivenDatabase {
				_, err = api.Reset(ctx, client.Reset{Confirm: project})
			}
			return err
		})
	})

	cmd.Flags().BoolVar(&keep, "keep", false, "leave the stack up until Ctrl-C")
	cmd.Flags().Uint64Var(&seed, "seed", 1, "the simulated world")
	return cmd
}

func (c *cli) tellStory(ctx context.Context, api *client.Client, seed uint64) error {
	var p page
	flush := func() error {
		_, err := io.WriteString(c.out, p.String())
		p.Reset()
		return err
	}

	p.wrap("", "This is a simulation: the agents and their tasks are made up. Everything else is the real pipeline, "+
		"which is told only what the agents did and how it ended.")
	fleet := simulation.New(seed)
	start := time.Now()
	var days []simulation.Day
	for n := 1; n <= demoDays; n++ {
		fleet.Date = start.UTC().Truncate(24*time.Hour).AddDate(0, 0, n-demoDays-1)
		day, err := fleet.Work(ctx, api, demoRuns)
		if err != nil {
			return err
		}

		days = append(days, day)
		p.linef("")
		p.linef("Day %d: %s of %d tasks succeed", n, percent(day.Success), demoRuns)
		cycle, err := api.Sleep(ctx, client.CycleRequest{Wait: true})
		if err != nil {
			return err
		}

		viewPhases(&p, cycle.Phases)
		if err := errors.Join(flush(), cycleError(cycle)); err != nil {
			return err
		}
	}

	patterns, err := client.Collect(api.Patterns(ctx, client.PatternFilter{}), 0)
	if err != nil {
		return err
	}

	p.linef("")
	p.linef("What the fleet learned")
	p.linef("")
	viewPatterns(&p, sortForReading(patterns))
	first := days[0]
	last := days[len(days)-1]
	p.linef("")
	p.wrap("", fmt.Sprintf("Success went from %s on the first day to %s on the last. By the simulation's hidden truth, "+
		"advice gave %s of the gain that perfect advice would. This took %s.",
		percent(first.Success), percent(last.Success), percent(last.Gain/last.Possible), time.Since(start).Round(time.Second)))
	return flush()
}

// tellRepositoryStory shows what is learned from steps alone, with no outcomes.
func (c *cli) tellRepositoryStory(ctx context.Context, api *client.Client, seed uint64) error {
	repository := simulation.NewRepository(seed)
	repository.Date = time.Now().Add(-2 * demoTurns * time.Minute)

	before, err := repository.Work(ctx, api, demoTurns)
	if err != nil {
		return err
	}

	cycle, err := api.Sleep(ctx, client.CycleRequest{Wait: true})
	if err := cmp.Or(err, cycleError(cycle)); err != nil {
		return err
	}

	after, err := repository.Work(ctx, api, demoTurns)
	if err != nil {
		return err
	}

	patterns, err := client.Collect(api.Patterns(ctx, client.PatternFilter{TaskType: simulation.RepositoryTaskType}), 0)
	if err != nil {
		return err
	}

	var p page
	p.linef("")
	p.linef("What one night taught a simulated developer's coding agent, from %d tasks with no outcomes", demoTurns)
	p.linef("")
	viewPatterns(&p, sortForReading(patterns))
	p.linef("")
	p.wrap("", fmt.Sprintf("The agent made %.2f mistakes a task on the first day, and %.2f on the second.", before, after))

	_, err = io.WriteString(c.out, p.String())
	return err
}
