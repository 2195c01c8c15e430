package otlp

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
	trace "go.opentelemetry.io/proto/otlp/trace/v1"

	"github.com/nightlearn/nightlearn/internal/sys/lazyregexp"
)

// maxMessageDepth is how far into an input a message is looked for.
const maxMessageDepth = 5

var (
	// jsonStart tells JSON, even if an exporter has cut it short, from a text such as "[urgent] Fix the cart".
	jsonStart = lazyregexp.New(`^\s*(?:\{\s*["}]|\[\s*[\]\[{"])`)

	// taskKeys are the fields of a structured input that may hold the messages or the task, the best first.
	taskKeys = []string{"messages", "task", "prompt", "question", "query", "input", "user_input", "message", "text", "kwargs", "args"}

	otherRoles = []string{"system", "developer", "assistant", "ai", "model", "tool", "function"}
)

// userMessage returns the last thing that the user said before a span began. Earlier messages are the conversation's history.
func userMessage(role string, a attributes, events []*trace.Span_Event) string {
	for _, key := range []string{"gen_ai.input.messages", "ai.prompt", "ai.prompt.messages", "gen_ai.prompt"} {
		if text := inputText(a.text(key)); text != "" {
			return text
		}
	}

	// On a chain, OpenInference flattens only the first message. On a model, the value may be a printed object.
	value := inputText(a.text("input.value"))
	flattened := cmp.Or(flattenedMessage(a, "llm.input_messages."), flattenedMessage(a, "gen_ai.prompt."))
	if role == roleModel {
		return cmp.Or(flattened, value, eventMessage(events))
	}
	return cmp.Or(value, flattened, eventMessage(events))
}

func flattenedMessage(a attributes, prefix string) string {
	messages := a.indexed(prefix)
	for _, index := range slices.Backward(slices.Sorted(maps.Keys(messages))) {
		message := messages[index]
		if !isUser(message.text("message.role", "role")) {
			continue
		}

		texts := []string{contentText(message.text("message.content", "content"))}
		parts := message.indexed("message.contents.")
		for _, part := range slices.Sorted(maps.Keys(parts)) {
			texts = append(texts, parts[part].text("message_content.text"))
		}
		if text := joinTexts(texts); text != "" {
			return text
		}
	}

	return ""
}

func eventMessage(events []*trace.Span_Event) string {
	for _, event := range slices.Backward(events) {
		a := attributesOf(event.GetAttributes())
		text := inputText(a.text("gen_ai.input.messages", "gen_ai.prompt"))
		if event.GetName() == "gen_ai.user.message" {
			text = contentText(a.text("content"))
		}

		if text != "" {
			return text
		}
	}
	return ""
}

// inputText returns a plain text as it is, and looks for the user's words in JSON. It never returns the JSON itself.
func inputText(input string) string {
	if !jsonStart.MatchString(input) {
		return strings.TrimSpace(input)
	}
	return findUserText(gjson.Parse(input), maxMessageDepth)
}

func findUserText(value gjson.Result, depth int) (text string) {
	switch {
	case value.Type == gjson.String:
		return strings.TrimSpace(value.Str)
	case depth == 0:
		return ""
	case value.IsArray():
		return lastUserText(value, depth)
	case !value.IsObject():
		return ""
	}

	// LangChain has a message's fields under "data" or "kwargs", and calls its role a type.
	role := firstOf(value, "role", "data.role", "kwargs.role", "kwargs.type", "type").Str
	switch {
	case isUser(role):
		return partsText(firstOf(value, "parts", "content", "data.content", "kwargs.content"))
	case slices.Contains(otherRoles, role):
		return ""
	}

	for _, key := range taskKeys {
		if text := findUserText(value.Get(key), depth-1); text != "" {
			return text
		}
	}
	return ""
}

func lastUserText(list gjson.Result, depth int) (text string) {
	// LangChain also takes a message as a pair of a role and a text.
	if role := list.Get("0").Str; isUser(role) {
		return partsText(list.Get("1"))
	} else if slices.Contains(otherRoles, role) {
		return ""
	}

	list.ForEach(func(_, item gjson.Result) bool {
		text = cmp.Or(findUserText(item, depth-1), text)
		return true
	})
	return text
}

// contentText reads a message's content that an attribute holds, where a list of parts is JSON in a text.
func contentText(content string) string {
	if strings.HasPrefix(content, "[{") && gjson.Get(content, "0.type").Exists() {
		return partsText(gjson.Parse(content))
	}
	return content
}

// partsText leaves out images and tool results, which some providers send in the user's name.
func partsText(content gjson.Result) string {
	if !content.IsArray() {
		return strings.TrimSpace(content.Str)
	}

	var texts []string
	size := 0
	content.ForEach(func(_, part gjson.Result) bool {
		text := part.Str
		if kind := part.Get("type").Str; part.IsObject() && (kind == "" || kind == "text" || kind == "input_text") {
			text = firstOf(part, "text", "content").Str
		}

		if text != "" {
			texts = append(texts, text)
			size += len(text)
		}
		return size < maxField
	})
	return joinTexts(texts)
}

func firstOf(object gjson.Result, paths ...string) gjson.Result {
	for _, path := range paths {
		if value := object.Get(path); value.Exists() {
			return value
		}
	}
	return gjson.Result{}
}

func isUser(role string) bool { return role == "user" || role == "human" }

func joinTexts(texts []string) string {
	return strings.TrimSpace(strings.Join(slices.DeleteFunc(texts, func(text string) bool { return text == "" }), "\n"))
}
