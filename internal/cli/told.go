package cli

import (
	"context"
	"fmt"
	"time"

	"github.com/nightlearn/nightlearn/internal/door/render"

	"github.com/spf13/cobra"

	"github.com/nightlearn/nightlearn/client"
	"github.com/nightlearn/nightlearn/internal/model"
)

func toldCommand(c *cli) *cobra.Command {
	var list bool
	cmd := c.remote("told [CONVERSATION]", "Show what the agent was told in a conversation, what was withheld, and what it followed", cobra.MaximumNArgs(1),
		func(ctx context.Context, api *client.Client, args []string) error {
			if list {
				return showList(c, api.Conversations(ctx), 0, viewConversations)
			}

			if len(args) == 0 {
				latest, err := client.Collect(api.Conversations(ctx), 1)
				if err != nil {
					return err
				}
				if len(latest) == 0 {
					return fmt.Errorf("no conversation has asked for advice in project %s; `nightlearn doctor` says whether the hooks fire", api.Project)
				}
				args = []string{latest[0].ID}
			}
			return show(c, viewConversation)(api.ConversationAdvice(ctx, args[0]))
		})

	cmd.Long = cmd.Short + ".\nWithout an id, or the start of one, it shows the latest conversation in this project."
	cmd.Flags().BoolVar(&list, "list", false, "list the latest conversations")
	return cmd
}

var viewConversations = tabulate("No conversation has asked for advice.", "CONVERSATION AGENT BEGAN TOLD WITHHELD", func(c client.Conversation) []any {
	return row(c.ID, c.AgentType, when(&c.Began), c.Told, c.Withheld)
})

func viewConversation(p *page, advice client.ConversationAdvice) {
	p.linef("Conversation %s, with %s stored so far", advice.ID, model.Count(advice.Turns, "turn"))
	if advice.Task != "" {
		p.wrap("  ", "In "+advice.AgentType+", it began with: "+model.Shorten(advice.Task, 160))
	}

	if advice.Control {
		p.wrap("", "It was drawn to get no learned advice, as a few conversations are, to measure what all of it is worth.")
	} else if len(advice.Items) == 0 {
		p.linef("No lesson fitted, so the agent was told nothing.")
	}

	for _, told := range advice.Items {
		p.linef("")
		heading := told.PatternID + "  " + render.Delivery(told)
		if !told.At.IsZero() {
			heading += " at " + told.At.Local().Format(time.TimeOnly)
		}

		p.linef("%s", heading)
		if told.Pattern == nil {
			p.linef("  The lesson has since been deleted.")
			continue
		}

		p.wrap("  ", told.Pattern.Description)
		p.linef("  %s", render.Conduct(told, advice.Turns))
	}
}
