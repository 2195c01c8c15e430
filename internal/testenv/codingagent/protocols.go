package codingagent

import (
	"fmt"
	"slices"

	"github.com/tidwall/gjson"
)

// call returns the tool and the arguments of a reply, given the agent's own tool for commands. The tool is empty for an answer.
func (r Reply) call(shellTool, commandKey string) (tool string, arguments object) {
	if r.Command == "" {
		return r.Tool, r.Arguments
	}
	return shellTool, object{commandKey: r.Command}
}

// anthropic speaks the Messages API, for Claude Code.
func (m *Model) anthropic(out stream, body gjson.Result) {
	reply := m.answer(Request{
		Context: allText(body.Get("system"), body.Get("messages")),
		Results: textsOf(body.Get(`messages.#.content.#(type=="tool_result")#.content|@flatten`)),
		Tools:   textsOf(body.Get("tools.#.name")),
	})

	block := object{"type": "text", "text": ""}
	delta := object{"type": "text_delta", "text": reply.Text}
	stop := "end_turn"
	if tool, arguments := reply.call("Bash", "command"); tool != "" {
		block = object{"type": "tool_use", "id": newID("toolu_"), "name": tool, "input": object{}}
		delta = object{"type": "input_json_delta", "partial_json": encode(arguments)}
		stop = "tool_use"
	}

	out.named("message_start", object{"message": object{
		"id": newID("msg_"), "type": "message", "role": "assistant", "model": body.Get("model").Str, "content": []any{},
		"usage": object{"input_tokens": reply.inputTokens(), "output_tokens": 0},
	}})

	out.named("content_block_start", object{"index": 0, "content_block": block})
	out.named("content_block_delta", object{"index": 0, "delta": delta})
	out.named("content_block_stop", object{"index": 0})
	out.named("message_delta", object{"delta": object{"stop_reason": stop}, "usage": object{"output_tokens": OutputTokens}})
	out.named("message_stop", object{})
}

// responses speaks the Responses API, for Codex. Its default model calls tools from JavaScript.
func (m *Model) responses(out stream, body gjson.Result) {
	request := Request{Context: allText(body.Get("instructions"), body.Get(`input.#(type!="additional_tools")#`))}
	for _, item := range body.Get(`input.#(type%"*_call_output")#`).Array() {
		request.Results = append(request.Results, allText(item.Get("output")))
	}
	for _, tools := range append(body.Get("input.#.tools").Array(), body.Get("tools")) {
		request.Tools = slices.Concat(request.Tools, textsOf(tools.Get("#.name")), textsOf(tools.Get("#.tools.#.name|@flatten")))
	}
	reply := m.answer(request)

	item := object{"type": "message", "role": "assistant", "content": []object{{"type": "output_text", "text": reply.Text}}}
	switch tool, arguments := reply.call("exec_command", "cmd"); {
	case reply.Patch != "":
		item = object{"type": "custom_tool_call", "call_id": newID("call_"), "name": "exec", "input": fmt.Sprintf("text(await tools.apply_patch(%q));", reply.Patch)}
	case tool == "":
	case slices.Contains(request.Tools, tool):
		item = object{"type": "function_call", "call_id": newID("call_"), "name": tool, "arguments": encode(arguments)}
	default:
		script := fmt.Sprintf("const result = await tools.%s(%s);\ntext(result.output ?? result);", tool, encode(arguments))
		item = object{"type": "custom_tool_call", "call_id": newID("call_"), "name": "exec", "input": script}
	}

	id := newID("resp_")
	usage := object{"input_tokens": reply.inputTokens(), "output_tokens": OutputTokens, "total_tokens": reply.inputTokens() + OutputTokens}
	out.named("response.created", object{"response": object{"id": id}})
	out.named("response.output_item.done", object{"item": item})
	out.named("response.completed", object{"response": object{"id": id, "usage": usage}})
}

// gemini speaks the Gemini API, for Gemini CLI.
func (m *Model) gemini(out stream, body gjson.Result) {
	reply := m.answer(Request{
		Context: allText(body.Get("systemInstruction"), body.Get("contents")),
		Results: textsOf(body.Get("contents.#.parts.#.functionResponse.response|@flatten")),
		Tools:   textsOf(body.Get("tools.#.functionDeclarations.#.name|@flatten")),
	})

	part := object{"text": reply.Text}
	if tool, arguments := reply.call("run_shell_command", "command"); tool != "" {
		part = object{"functionCall": object{"name": tool, "args": arguments}}
	}

	out.data(object{
		"candidates":    []object{{"content": object{"role": "model", "parts": []object{part}}, "finishReason": "STOP"}},
		"usageMetadata": object{"promptTokenCount": reply.inputTokens(), "candidatesTokenCount": OutputTokens, "totalTokenCount": reply.inputTokens() + OutputTokens},
	})
}

// chat speaks the Chat Completions API, for opencode.
func (m *Model) chat(out stream, body gjson.Result) {
	reply := m.answer(Request{
		Context: allText(body.Get("messages")),
		Results: textsOf(body.Get(`messages.#(role=="tool")#.content`)),
		Tools:   textsOf(body.Get("tools.#.function.name")),
	})

	delta := object{"role": "assistant", "content": reply.Text}
	finish := "stop"
	if tool, arguments := reply.call("bash", "command"); tool != "" {
		function := object{"name": tool, "arguments": encode(arguments)}
		delta = object{"role": "assistant", "tool_calls": []object{{"index": 0, "id": newID("call_"), "type": "function", "function": function}}}
		finish = "tool_calls"
	}

	id := newID("chat_")
	usage := object{"prompt_tokens": reply.inputTokens(), "completion_tokens": OutputTokens, "total_tokens": reply.inputTokens() + OutputTokens}
	out.data(object{"id": id, "choices": []object{{"index": 0, "delta": delta}}})
	out.data(object{"id": id, "choices": []object{{"index": 0, "delta": object{}, "finish_reason": finish}}, "usage": usage})
	fmt.Fprint(out, "data: [DONE]\n\n")
}
