package mcp

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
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

	rememberTool(server, api, local)
	historyTool(server, api)
	return server
}

func rememberTool(server *sdk.Server, api *client.Client, local Local) {
	type stated struct {
		Rule  string `json:"rule" jsonschema:"one plain sentence, close to the user's words"`
		Said  string `json:"said" jsonschema:"the user's exact words"`
		Check string `json:"check,omitempty" jsonschema:"JSON, if a program can judge it: {never:{command:REGEX}}, {never:{paths:[GLOB],adds?:REGEX}} or {require:{paths?:[GLOB],command:REGEX or edit:[GLOB],before:commit|push|finish}}"`
	}
	type receipt struct {
		ID     string `json:"id"`
		Result string `json:"result"`
	}

	tool(server, "remember", adds, "Record a rule that the user has just stated, and that should hold in later conversations too.",
		func(ctx context.Context, s stated) (receipt, error) {
			request := client.StatedRule{Description: s.Rule, Said: s.Said}
			if s.Check != "" {
				request.Checks = make([]client.Check, 1)
				if err := json.Unmarshal([]byte(s.Check), &request.Checks[0]); err != nil {
					return receipt{}, fmt.Errorf("check: %w", err)
				}
			}

			var err error
			if request.TaskID, err = local.TypedIn(s.Said); err != nil {
				return receipt{}, err
			}
			lesson, err := api.StateRule(ctx, request)
			if err != nil {
				return receipt{}, err
			}

			if !lesson.Status.Served() {
				return receipt{lesson.ID, "Stored, but " + lesson.Reason + ". The user can accept it with `nightlearn inbox`."}, nil
			}
			return receipt{lesson.ID, "It holds from now on."}, local.Expire()
		})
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
