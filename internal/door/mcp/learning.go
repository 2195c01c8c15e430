package mcp

import (
	"cmp"
	"context"
	"errors"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/nightlearn/nightlearn/client"
)

// listed keeps a list short enough for a model's context.
const listed = 20

func learningTools(server *sdk.Server, api *client.Client) {
	tool(server, "recall", reads, "Get lessons for a task (input.task), a call that you are about to make (step) or a failed one (error). It may rightly return none.", api.Recall)
	tool(server, "record", adds, "Record a finished run: agentType, steps, outcome if known, and the recallId of any advice.",
		func(ctx context.Context, run client.Experience) (client.Receipt, error) {
			receipt, err := api.Record(ctx, run)
			if err == nil && len(receipt.Rejected) > 0 {
				err = errors.New(receipt.Rejected[0].Error)
			}
			return receipt, err
		})

	tool(server, "review", reads, "Check a run, finished or planned, against the lessons that apply to it. Stores nothing.", api.Review)
	tool(server, "next_steps", reads, "Rank what earlier runs did after the same step and error. These are hints from history, with no trial behind them.", api.NextSteps)
	tool(server, "route", adds, "Choose an agent type for a task. Quote the routeId when you record the run.", api.Route)
	tool(server, "wake", adds, "End the project's running sleep cycle.", api.Wake)

	type opinion struct {
		PatternID string `json:"patternId"`
		AgentID   string `json:"agentId"`
		Helpful   bool   `json:"helpful"`
		TaskID    string `json:"taskId,omitempty"`
		Comment   string `json:"comment,omitempty"`
	}

	tool(server, "feedback", adds, "Say whether a lesson helped.", func(ctx context.Context, o opinion) (client.Pattern, error) {
		return api.Feedback(ctx, o.PatternID, client.Feedback{AgentID: o.AgentID, Helpful: o.Helpful, TaskID: o.TaskID, Comment: o.Comment})
	})

	type insightQuery struct {
		Type  client.InsightType `json:"type,omitempty" jsonschema:"new_pattern, optimization, warning or connection"`
		Limit int                `json:"limit,omitempty"`
	}
	tool(server, "insights", reads, "List what the latest dreams found.", func(ctx context.Context, q insightQuery) (client.Page[client.Insight], error) {
		items, err := client.Collect(api.Insights(ctx, q.Type), cmp.Or(q.Limit, listed))
		return client.Page[client.Insight]{Items: items}, err
	})

	type note struct {
		AgentID   string `json:"agentId"`
		Key       string `json:"key"`
		Value     any    `json:"value"`
		Namespace string `json:"namespace,omitempty" jsonschema:"private (the default), or shared with the project's other agents"`
		Persist   bool   `json:"persist,omitempty" jsonschema:"also make a lesson of the value, which recall then serves to every agent. The value is a sentence of advice, or has description, actions, avoid, error, agentTypes or taskTypes"`
		// UpdatedAt lets a caller send back a note that it was given.
		UpdatedAt any `json:"updatedAt,omitempty" jsonschema:"ignored"`
	}

	tool(server, "memory_store", replaces, "Keep a note under a key.", func(ctx context.Context, n note) (client.Memory, error) {
		return api.Remember(ctx, client.Memory{AgentID: n.AgentID, Key: n.Key, Value: n.Value, Namespace: n.Namespace, Persist: n.Persist})
	})
	tool(server, "memory_query", reads, "Find your private notes and everyone's shared ones, by their meaning or by a part of the key or value.",
		func(ctx context.Context, q client.MemoryQuery) (client.Page[client.Memory], error) {
			q.ByMeaning = true
			items, err := client.Collect(api.Memories(ctx, q), listed)
			return client.Page[client.Memory]{Items: items}, err
		})
}
