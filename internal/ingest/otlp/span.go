package otlp

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/tidwall/gjson"
	trace "go.opentelemetry.io/proto/otlp/trace/v1"

	"github.com/nightlearn/nightlearn/internal/ingest/capture"
	"github.com/nightlearn/nightlearn/internal/model"
	"github.com/nightlearn/nightlearn/internal/sys/lazyregexp"
)

const maxField = 4000

const (
	roleTool      = "tool"
	roleAgent     = "agent"
	roleModel     = "model"
	roleEvaluator = "evaluator"
	roleStep      = "step"
)

// sources lists, for each field that is a plain text, the attributes that may give it, the best first.
// The fields' names are stored with the spans.
var sources = map[string][]string{
	"agentType":    {"nightlearn.agent_type"},
	"agent":        {"gen_ai.agent.name", "agent.name", "ai.telemetry.functionId"},
	"workflow":     {"gen_ai.workflow.name"},
	"service":      {"service.name"},
	"task":         {"nightlearn.task"},
	"taskType":     {"nightlearn.task_type"},
	"taskId":       {"nightlearn.task_id"},
	"conversation": {"gen_ai.conversation.id", "session.id"},
	"recallId":     {"nightlearn.recall_id"},
	"routeId":      {"nightlearn.route_id"},
	"success":      {"nightlearn.success"},
	"quality":      {"nightlearn.quality_score"},
}

// idFields are not redacted, since two ids that were would become one.
var idFields = []string{"taskId", "conversation", "recallId", "routeId"}

// roles is by GenAI operation, OpenInference kind, or the AI SDK's older operation id.
var roles = map[string]string{
	"execute_tool": roleTool, "TOOL": roleTool, "ai.toolCall": roleTool,
	"invoke_agent": roleAgent, "invoke_workflow": roleAgent, "AGENT": roleAgent,
	"ai.generateText": roleAgent, "ai.streamText": roleAgent, "ai.generateObject": roleAgent, "ai.streamObject": roleAgent,
	"chat": roleModel, "generate_content": roleModel, "text_completion": roleModel, "LLM": roleModel,
	"EVALUATOR": roleEvaluator,
}

// pausing matches the exceptions by which frameworks cancel work, hand it over, or wait for a person.
var pausing = lazyregexp.New(`^(?:[\w.]+\.)?(?:CancelledError|GeneratorExit|KeyboardInterrupt|AbortError|GraphInterrupt|NodeInterrupt|ParentCommand|ApprovalRequired|CallDeferred)\b`)

func clean(text string) string { return model.Shorten(capture.Clean(text), maxField) }

func fieldsOf(a attributes) map[string]string {
	fields := map[string]string{}
	for field, keys := range sources {
		switch value := a.text(keys...); {
		case value == "":
		case slices.Contains(idFields, field):
			fields[field] = model.Shorten(capture.CleanID(value), maxField)
		default:
			fields[field] = clean(value)
		}
	}

	return fields
}

// readSpan reduces a span, and reports whether it bears on a run. Its own fields win over its resource's.
func readSpan(id string, s *trace.Span, resourceFields map[string]string) (span model.Span, matters bool) {
	a := attributesOf(s.GetAttributes())
	span = model.Span{
		ID:         id,
		Parent:     hexID(s.GetParentSpanId(), spanIDBytes),
		Role:       roleOf(a),
		Start:      time.Unix(0, int64(s.GetStartTimeUnixNano())).UTC(),
		End:        time.Unix(0, int64(s.GetEndTimeUnixNano())).UTC(),
		Fields:     maps.Clone(resourceFields),
		Tokens:     tokensOf(a),
		TokenKinds: tokenKindsOf(a),
		Cost:       costOf(a),
	}

	span.Root = span.Parent == ""
	span.Scores = scoresOf(span.Role, a, s.GetEvents())
	span.Error, span.Paused = failureOf(span.Role, s, a)

	own := fieldsOf(a)
	maps.Copy(span.Fields, own)

	if span.Tokens != nil {
		setField(&span, "model", a.text(modelKeys...))
	}

	switch span.Role {
	case roleTool:
		readToolCall(&span, s.GetName(), a)
	case roleEvaluator:
	case "":
		if span.Root {
			setField(&span, "input", userMessage(span.Role, a, nil))
			setField(&span, "reply", replyOf(span.Role, a))
		}
	default:
		setField(&span, "input", userMessage(span.Role, a, s.GetEvents()))
		if span.Role != roleStep || span.Root {
			setField(&span, "reply", replyOf(span.Role, a))
		}
		readLangGraph(&span, s.GetName(), a.text("metadata"))
	}

	delete(own, "conversation") // A web server may put session.id on every span.
	return span, span.Role != "" || span.Root || len(own)+len(span.Scores) > 0 || span.Tokens != nil || span.Cost != nil
}

func setField(span *model.Span, field, value string) {
	if value != "" {
		span.Fields[field] = clean(value)
	}
}

func roleOf(a attributes) string {
	kinds := []string{a.text("gen_ai.operation.name"), a.text("openinference.span.kind"), a.text("ai.operationId")}
	for _, kind := range kinds {
		if role := roles[kind]; role != "" {
			return role
		}
	}

	switch kind := cmp.Or(kinds...); {
	case strings.HasSuffix(kind, ".doGenerate"), strings.HasSuffix(kind, ".doStream"):
		return roleModel
	case kind != "":
		return roleStep
	case a["gen_ai.tool.name"] != nil:
		return roleTool
	case a["gen_ai.system"] != nil, a["gen_ai.provider.name"] != nil:
		return roleModel
	default:
		return ""
	}
}

// readLangGraph finds a graph's name. OpenInference names no agent there, and takes any node called "agent" for one.
func readLangGraph(span *model.Span, name, metadata string) {
	integration := gjson.Get(metadata, "ls_integration").Str
	isNode := gjson.Get(metadata, "langgraph_node").Exists()
	if !isNode && name != "LangGraph" && integration != "langgraph" && integration != "langchain_create_agent" {
		return
	}

	span.Fields["framework"] = "langgraph"
	if !isNode && name != "LangGraph" {
		setField(span, "workflow", cmp.Or(gjson.Get(metadata, "lc_agent_name").Str, name))
	}
}

// failureOf prefers an exception's message to the status, which may be a stack trace or no more than a type.
func failureOf(role string, s *trace.Span, a attributes) (failure string, paused bool) {
	var exception attributes
	for _, event := range s.GetEvents() {
		if details := attributesOf(event.GetAttributes()); details.text("exception.type", "exception.message") != "" {
			exception = details
		}
	}

	// A span that is not a tool's may have handled its exception, unless it says otherwise.
	code := s.GetStatus().GetCode()
	escaped := strings.EqualFold(exception.text("exception.escaped"), "true")
	threw := exception != nil && code != trace.Status_STATUS_CODE_OK && (role == roleTool || escaped)

	kind := cmp.Or(exception.text("exception.type"), a.text("error.type"))
	status := s.GetStatus().GetMessage()
	switch {
	case pausing.MatchString(cmp.Or(kind, status)):
		return "", true
	case !threw && code != trace.Status_STATUS_CODE_ERROR && a.text("error.type") == "":
		return "", false
	}

	message := cmp.Or(strings.TrimSpace(exception.text("exception.message")), strings.TrimSpace(status), kind, "failed")
	return capture.BothEnds(capture.Clean(message), maxField), false
}
