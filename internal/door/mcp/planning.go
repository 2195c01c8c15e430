package mcp

import (
	"context"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/nightlearn/nightlearn/client"
)

func planningTools(server *sdk.Server, api *client.Client) {
	tool(server, "goap_plan", reads, "Find the cheapest plan from a state to a goal (conditions, or goalName). Runs nothing.", api.Plan)
	tool(server, "goap_execute", runs, "Start pursuing a goal: measure, plan, carry out, and replan. Follow it with goap_status.", api.Pursue)
	tool(server, "goap_claim", adds, "Lease a plan's step that waits for an agent, with its prompt and folder. The list is empty if none does.", api.ClaimStep)
	tool(server, "goap_renew", adds, "Extend the lease on a claimed step, with its id and lease.", api.RenewLease)
	tool(server, "goap_report", adds, "Report on a claimed step, with its id and lease. Its effects are then measured.", api.ReportStep)

	type situation struct {
		State client.Facts `json:"state,omitempty" jsonschema:"the last measured state when absent"`
	}
	tool(server, "goap_suggest", reads, "List the goals that are not met, with the cheapest plan for each.",
		func(ctx context.Context, s situation) (client.Page[client.Suggestion], error) {
			return api.Suggest(ctx, s.State)
		})

	type pursuit struct {
		ID string `json:"id,omitempty"`
	}
	tool(server, "goap_status", reads, "Get a pursuit's status, measured state, plans and steps. With no id, get the state of the world as it was "+
		"last measured, and the goals that it meets; goap_execute with dryRun measures it anew.",
		func(ctx context.Context, p pursuit) (any, error) {
			if p.ID == "" {
				return api.World(ctx)
			}
			return api.Pursuit(ctx, p.ID)
		})
}
