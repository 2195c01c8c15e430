package cli

import (
	"context"
	"fmt"
	"strconv"

	"github.com/spf13/cobra"

	"github.com/nightlearn/nightlearn/client"
	"github.com/nightlearn/nightlearn/internal/door/render"
)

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
