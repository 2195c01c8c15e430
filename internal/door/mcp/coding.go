package mcp

import (
	"context"
	"errors"
	"strings"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/nightlearn/nightlearn/client"
	"github.com/nightlearn/nightlearn/internal/agent/agents"
	"github.com/nightlearn/nightlearn/internal/ingest/transcript"
	"github.com/nightlearn/nightlearn/internal/lesson/recall"
)

const codingInstructions = "Nightlearn adds notes from earlier work in this repository to the conversation, and records your work by itself. " +
	"Call recall only when you are stuck."

// newCodingServer offers only what hooks cannot do, since every tool costs tokens in every request.
func newCodingServer(api *client.Client, local Local) *sdk.Server {
	server := sdk.NewServer(implementation, &sdk.ServerOptions{Instructions: codingInstructions})

	type question struct {
		Task  string `json:"task,omitempty" jsonschema:"what you are trying to do"`
		Error string `json:"error,omitempty" jsonschema:"the output of the command that failed"`
	}

	type answer struct {
		Notes string `json:"notes"`
	}
	tool(server, "recall", reads, "Look up what earlier work in this repository learned about a task or an error. It may know nothing.",
		func(ctx context.Context, q question) (answer, error) {
			// In the hooks' conversation it gets their draws, and so cannot bring back a lesson that they withheld.
			conversation, err := local.Conversation(local.Agent)
			if err != nil {
				return answer{}, err
			}

			request := client.RecallRequest{AgentType: local.Agent, ConversationID: conversation, Input: map[string]any{"task": q.Task}, Error: q.Error}
			advice, err := api.Recall(ctx, request)
			return answer{Notes: recall.Text(advice.Patterns, transcript.Tag)}, err
		})

	type opinion struct {
		ID      string `json:"id" jsonschema:"the id in the note's [nightlearn:ID] tag"`
		Helpful bool   `json:"helpful"`
		Comment string `json:"comment,omitempty"`
	}

	tool(server, "feedback", adds, "Say that one of Nightlearn's notes was wrong, or that it helped.",
		func(ctx context.Context, o opinion) (*client.Votes, error) {
			conversation, errConversation := local.Conversation(local.Agent)
			lesson, err := api.Feedback(ctx, o.ID, client.Feedback{AgentID: local.Agent, TaskID: conversation, Helpful: o.Helpful, Comment: o.Comment})
			return lesson.Evidence.Feedback, errors.Join(errConversation, err)
		})
	return server
}

// recordOnce answers `record` itself for a coding agent whose hooks will capture the same turn.
func (local Local) recordOnce(next sdk.MethodHandler) sdk.MethodHandler {
	return func(ctx context.Context, method string, request sdk.Request) (sdk.Result, error) {
		call, isCall := request.(*sdk.CallToolRequest)
		if !isCall || call.Params.Name != "record" {
			return next(ctx, method, request)
		}

		conversation, err := local.Conversation(agentOf(call.Session.InitializeParams()))
		if err != nil {
			return nil, err
		}
		if conversation == "" {
			return next(ctx, method, request)
		}

		const receipt = `{"accepted":0,"duplicates":1,"rejected":[],"note":"Hooks record this conversation, so there is no need to call record."}`
		return &sdk.CallToolResult{Content: []sdk.Content{&sdk.TextContent{Text: receipt}}}, nil
	}
}

// agentOf knows a coding agent by the name that its MCP client gives, such as codex-mcp-client.
func agentOf(greeting *sdk.InitializeParams) string {
	if greeting == nil || greeting.ClientInfo == nil {
		return ""
	}

	for _, a := range agents.All {
		if strings.HasPrefix(greeting.ClientInfo.Name, a.Name) {
			return a.Name
		}
	}
	return ""
}
