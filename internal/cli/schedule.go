package cli

import (
	"context"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/nightlearn/nightlearn/client"
)

func wakeCommand(c *cli) *cobra.Command {
	var wake client.Wake
	cmd := c.remote("wake", "End the project's running cycle, and any agent that Nightlearn started; finished work stays", cobra.NoArgs, func(ctx context.Context, api *client.Client, _ []string) error {
		return show(c, func(p *page, result client.WakeResult) {
			p.linef("Project %s %s.", api.Project, map[bool]string{true: "is waking", false: "was awake"}[result.WasAsleep || result.Stopped > 0])
		})(api.Wake(ctx, wake))
	})

	cmd.Flags().StringVar(&wake.AgentID, "agent", "", "who wakes it")
	cmd.Flags().StringVar(&wake.Reason, "reason", "", "why")
	return cmd
}

func scheduleCommand(c *cli) *cobra.Command {
	list := func(ctx context.Context, api *client.Client, _ []string) error {
		return showList(c, api.Schedules(ctx), 0, tabulate("", "SCHEDULE STATE NEXT LAST WHEN", func(s client.Schedule) []any {
			var next *time.Time
			if len(s.Next) > 0 && !s.Paused {
				next = &s.Next[0]
			}
			return row(s.Name, map[bool]string{true: "paused", false: "on"}[s.Paused], when(next), when(s.Last), s.When)
		}))
	}

	operate := func(operation client.ScheduleOperation, summary string, defaults ...string) *cobra.Command {
		cmd := c.remote(string(operation)+" [nightly|idle|weekly-report]", summary+" (default "+strings.Join(defaults, " and ")+")", cobra.OnlyValidArgs,
			func(ctx context.Context, api *client.Client, names []string) error {
				if len(names) == 0 {
					names = defaults
				}
				for _, name := range names {
					if _, err := api.OperateSchedule(ctx, name, operation); err != nil {
						return err
					}
				}
				return list(ctx, api, nil)
			})
		cmd.ValidArgs = []string{"nightly", "idle", "weekly-report"}
		return cmd
	}

	return group("schedule", "When cycles start by themselves", c.remote("show", "Show the schedules", cobra.NoArgs, list),
		operate(client.PauseSchedule, "Pause schedules", "nightly", "idle"),
		operate(client.ResumeSchedule, "Resume schedules", "nightly", "idle"),
		operate(client.TriggerSchedule, "Fire a schedule now", "nightly"))
}

func agentsCommand(c *cli) *cobra.Command {
	view := tabulate("No agent has registered.", "ID TYPE BUSY_UNTIL SEEN CAPABILITIES", func(a client.Agent) []any {
		return row(a.ID, a.AgentType, when(a.BusyUntil), when(&a.SeenAt), strings.Join(a.Capabilities, ","))
	})
	one := show(c, func(p *page, a client.Agent) { view(p, []client.Agent{a}) })
	var profile client.Profile
	register := c.remote("register ID TYPE", "Describe an agent", cobra.ExactArgs(2), func(ctx context.Context, api *client.Client, args []string) error {
		profile.AgentType = args[1]
		return one(api.Register(ctx, args[0], profile))
	})

	register.Flags().StringSliceVar(&profile.Capabilities, "capabilities", nil, "what it can do")
	register.Flags().StringSliceVar(&profile.Frameworks, "frameworks", nil, "what it works with")
	register.Flags().StringSliceVar(&profile.TaskTypes, "task-types", nil, "what it is given")
	var mark client.Busy
	busy := c.remote("busy ID", "Mark an agent busy, which wakes idle cycles", cobra.ExactArgs(1), func(ctx context.Context, api *client.Client, args []string) error {
		return one(api.MarkBusy(ctx, args[0], mark))
	})
	busy.Flags().IntVar(&mark.Seconds, "seconds", 0, "how long the mark holds (default idle.busyFor)")
	return group("agents", "Register agents, and mark them busy or idle", register, busy,
		c.remote("idle ID", "Take an agent's busy mark away", cobra.ExactArgs(1), func(ctx context.Context, api *client.Client, args []string) error {
			return one(api.MarkIdle(ctx, args[0]))
		}),
		c.remote("list", "List agents", cobra.NoArgs, func(ctx context.Context, api *client.Client, _ []string) error {
			return showList(c, api.Agents(ctx), 0, view)
		}))
}
