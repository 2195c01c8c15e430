package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"github.com/nightlearn/nightlearn/client"
)

func transferCommand(c *cli) *cobra.Command {
	var from, to string
	var limit int
	view := tabulate("No transfers.", "PATTERN FROM TO FIT COPY STATUS REASON", func(t client.Transfer) []any {
		return row(t.PatternID, cmp.Or(t.From, "-"), t.To, fmt.Sprintf("%.2f", t.Compatibility), cmp.Or(t.CopyID, "-"), cmp.Or(t.Status, "not made"), t.Reason)
	})
	offer := func(ctx context.Context, api *client.Client, ids []string) error {
		transfers, err := api.Transfer(ctx, client.TransferRequest{PatternIDs: ids, From: from, To: to})
		if err != nil {
			return err
		}

		err = c.print(client.Page[client.Transfer]{Items: transfers}, func(p *page) { view(p, transfers) })
		if to != "" && slices.ContainsFunc(transfers, func(t client.Transfer) bool { return t.CopyID == "" }) {
			return errors.Join(err, errors.New("not every lesson was passed on"))
		}
		return err
	}

	between := func(cmd *cobra.Command, fromFlag, toFlag string) *cobra.Command {
		cmd.Flags().StringVar(&from, fromFlag, "", "the agent type that gives")
		if toFlag != "" {
			cmd.Flags().StringVar(&to, toFlag, "", "the agent type that receives")
		}
		return cmd
	}

	send := between(c.remote("send ID...", "Put lessons on trial for another agent type", cobra.MinimumNArgs(1), offer), "from", "to")
	send.MarkFlagsOneRequired("to")
	return group("transfer", "Pass lessons between agents", send,
		between(c.remote("broadcast ID", "Offer a lesson to every compatible agent type of the project", cobra.ExactArgs(1), offer), "source", ""),
		c.remote("status", "Count transfers by what their trials show", cobra.NoArgs, func(ctx context.Context, api *client.Client, _ []string) error {
			return show(c, viewTransferStatus)(api.TransferStatus(ctx))
		}),
		limitFlag(between(c.remote("history", "List transfers", cobra.NoArgs, func(ctx context.Context, api *client.Client, _ []string) error {
			return showList(c, api.Transfers(ctx, from, to), limit, view)
		}), "source", "target"), &limit),
		between(c.remote("compatibility", "Score pairs of agent types", cobra.NoArgs, func(ctx context.Context, api *client.Client, _ []string) error {
			return showList(c, api.Compatibility(ctx, from, to), 0, tabulate("No pairs.", "FROM TO SCORE CAPABILITIES FRAMEWORKS TASK_TYPES",
				func(s client.Compatibility) []any {
					return row(s.From, s.To, fmt.Sprintf("%.2f", s.Score), percent(s.Capabilities), percent(s.Frameworks), percent(s.TaskTypes))
				}))
		}), "source", "target"))
}

func viewTransferStatus(p *page, s client.TransferStatus) {
	rate := "no trial has been decided yet"
	if s.SuccessRate != nil {
		rate = percent(*s.SuccessRate) + " of those decided"
	}
	p.table(row("Transfers", s.Transfers), row("Shown to help", s.Helped), row("Withdrawn", s.Withdrawn), row("Undecided", s.Undecided), row("Success", rate))
}
