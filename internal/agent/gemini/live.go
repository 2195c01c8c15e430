package gemini

import (
	"bytes"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/nightlearn/nightlearn/client/wire"
	"github.com/nightlearn/nightlearn/internal/ingest/transcript"
)

// stepOf returns the step of a call that Gemini CLI has run.
func stepOf(l transcript.LiveCall, response gjson.Result) wire.Step {
	output := geminiOutput(transcript.TextOf(response.Get("llmContent")))

	return l.EndedBy(func(c *transcript.Call) {
		switch {
		case response.Get("error").IsObject():
			c.Fail(response.Get("error.message").Str)
		case l.Tool == "run_shell_command":
			takeGeminiCommand(c, output)
		default:
			c.Succeed(output)
		}
	})
}

// cutExitCode parts a shell result into the command's own output and its exit code, which is 0 if the result names none.
func cutExitCode(result string) (output string, code int64) {
	output, fields := cutGeminiFields(geminiOutput(result))
	if code, err := strconv.ParseInt(fields["Exit Code"], 10, 64); err == nil {
		return output, code
	}
	return output, 0
}

// userPrompt returns what the user wrote, without what hooks have added to it.
func userPrompt(prompt string) string { return transcript.WithoutElements(prompt, "hook_context") }

// summaryMark opens the summary that replaces a chat's history.
const summaryMark = "<state_snapshot>"

// countCompactions counts the summaries that have replaced a chat's history.
func countCompactions(chat []byte) int {
	// A rewritten history repeats the last summary, so they are told apart by their text.
	seen := map[string]bool{}
	for line := range bytes.Lines(chat) {
		if !bytes.Contains(line, []byte(summaryMark)) {
			continue
		}

		record := gjson.ParseBytes(line)
		for _, message := range append(record.Get("$set.messages").Array(), record) {
			if text := transcript.TextOf(message.Get("content")); message.Get("type").Str == "user" && strings.Contains(text, summaryMark) {
				seen[text] = true
			}
		}
	}

	return len(seen)
}
