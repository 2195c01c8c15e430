package otlp

import (
	"cmp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/nightlearn/nightlearn/internal/model"
)

var assistantRoles = []string{"assistant", "ai", "model"}

// replyOf returns the last thing that the model or the agent said in a span.
func replyOf(role string, a attributes) string {
	text := cmp.Or(
		lastAssistantText(gjson.Parse(a.text("gen_ai.output.messages"))),
		a.text("ai.response.text", "final_result"),
		contentText(a.text("llm.output_messages.0.message.content", "llm.output_messages.0.message.contents.0.message_content.text", "gen_ai.completion.0.content")),
	)

	// On a model, the value may be a printed object.
	value := a.text("output.value")
	switch {
	case text != "", role == roleModel:
		return strings.TrimSpace(text)
	case jsonStart.MatchString(value):
		return lastAssistantText(gjson.Get(value, "messages"))
	default:
		return strings.TrimSpace(value)
	}
}

func lastAssistantText(messages gjson.Result) (text string) {
	for _, message := range messages.ForEach {
		if slices.Contains(assistantRoles, firstOf(message, "role", "data.role", "kwargs.type", "type").Str) {
			text = cmp.Or(partsText(firstOf(message, "parts", "content", "data.content", "kwargs.content")), text)
		}
	}
	return text
}

// finalReply returns the reply of the span that ended last. Of spans that end together, the outermost counts.
func finalReply(spans []model.Span) (reply string) {
	var last *model.Span
	for i, span := range spans {
		if span.Fields["reply"] != "" && (last == nil || span.End.After(last.End)) {
			last = &spans[i]
			reply = span.Fields["reply"]
		}
	}
	return reply
}
