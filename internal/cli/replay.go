package cli

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/nightlearn/nightlearn/client"
	"github.com/nightlearn/nightlearn/internal/model"
)

func replayCommand(c *cli) *cobra.Command {
	return c.remote("replay", "Say how many of your history's repeated mistakes would have had a lesson by then", cobra.NoArgs,
		func(ctx context.Context, api *client.Client, _ []string) error {
			return show(c, viewReplay)(api.Replay(ctx))
		})
}

func viewReplay(p *page, r client.Replay) {
	switch {
	case r.SoundSteps+r.Repeats == 0:
		p.linef("There are no steps to replay. Run `nightlearn import` and `nightlearn learn train` first.")
		return
	case r.Repeats == 0:
		p.linef("No mistake came round a third time.")
	default:
		share := func(n int) string { return fmt.Sprintf("%d (%s)", n, percent(float64(n)/float64(r.Repeats))) }
		p.linef("Mistakes came round again %s.", model.Count(r.Repeats, "time"))
		p.table(row("  had a fix by then", share(r.Fixed)), row("  had only a warning", share(r.Warned)), row("  told before the call", share(r.Beforehand)))
	}
	p.linef("The hooks would have stopped %s that failed. Of %s that worked, %d would have been interrupted.",
		model.Count(r.Caught, "call"), model.Count(r.SoundSteps, "step"), r.Interrupted)
}
