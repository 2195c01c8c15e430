package cli

import (
	"cmp"
	"context"
	"fmt"
	"time"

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
		p.linef("%s  %s", told.PatternID, deliveryOf(told))
		if told.Pattern == nil {
			p.linef("  The lesson has since been deleted.")
			continue
		}

		p.wrap("  ", told.Pattern.Description)
		p.linef("  %s", conductOf(told, advice.Turns))
	}
}

func deliveryOf(told client.Told) string {
	occasion := cmp.Or(map[client.Via]string{
		client.ViaBriefing: "in the briefing", client.ViaTask: "with a prompt", client.ViaStep: "before a call", client.ViaError: "after a failure",
	}[told.Via], "by its transcript")
	if !told.At.IsZero() {
		occasion += " at " + told.At.Local().Format(time.TimeOnly)
	}

	if told.Withheld {
		return "withheld " + occasion + ", for its trial"
	}
	return "told " + occasion
}

func conductOf(told client.Told, turns int) string {
	switch {
	case turns == 0:
		return "What the agent did will show once its turn has ended."
	case told.Followed == nil && len(told.Pattern.Actions)+len(told.Pattern.Avoid) == 0:
		return "The steps cannot show whether it was followed."
	case told.Followed == nil:
		return "The agent had no occasion to follow it."
	case *told.Followed && told.Withheld:
		return "The agent did so without being told."
	case *told.Followed:
		return "The agent followed it."
	case told.ErrorStep > 0 && told.ActionStep > 0:
		return "The agent hit the error first, and then used the fix."
	case told.ErrorStep > 0:
		return "The agent hit the error, and did not use the fix."
	default:
		return "The agent did not do as it says."
	}
}
