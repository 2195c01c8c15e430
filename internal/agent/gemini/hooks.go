package gemini

import (
	"bytes"
	"cmp"
	"errors"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/nightlearn/nightlearn/client/wire"
	"github.com/nightlearn/nightlearn/internal/agent"
	"github.com/nightlearn/nightlearn/internal/ingest/transcript"
)

const geminiEscapeNote = "In these notes, &lt; and &gt; stand for the less-than and greater-than signs. Type the signs themselves in a command."

var moments = map[string]agent.Moment{
	"SessionStart": agent.ContextStart, "BeforeAgent": agent.Prompt,
	"BeforeTool": agent.BeforeCall, "AfterTool": agent.AfterCall,
	"AfterAgent": agent.TurnEnd, "SessionEnd": agent.ConversationEnd,
}

func readEvent(e *agent.Event, payload gjson.Result) error {
	e.Watch.Mark = summaryMark

	switch e.Moment {
	case agent.Prompt:
		e.Prompt = userPrompt(e.Prompt)
	case agent.AfterCall:
		e.Step = stepOf(e.Call(), payload.Get("tool_response"))
	default:
		return nil
	}

	// PreCompress fires before every request, whether it compacts or not. Only the chat shows that it did.
	chat, err := agent.ReadWhole(e.Transcript)
	e.Compactions = countCompactions(chat)

	// A line that is still being written is left for the next look.
	e.Watch.Offset = bytes.LastIndexByte(chat, '\n') + 1
	return err
}

func writeReply(e *agent.Event, r agent.Reply) any {
	if reason := cmp.Or(r.Stop, r.SendBack); reason != "" {
		return agent.HookOutput{Notice: r.Notice, Decision: "deny", Reason: reason}
	}

	// Gemini CLI escapes angle brackets in added context, which would spoil a redirection or a placeholder in a command.
	if strings.ContainsAny(r.Context, "<>") {
		r.Context += "\n" + geminiEscapeNote
	}
	return agent.WriteReply(e, r)
}

// latestTurns reads the whole chat, in which any line may update an earlier message, and the chats of its subagents, which have no events.
func latestTurns(e *agent.Event, _ int64) ([]*transcript.Turn, error) {
	folder := filepath.Join(filepath.Dir(e.Transcript), filepath.Base(e.Session))
	subagents, problems := agent.List(folder)

	var turns []*transcript.Turn
	read := func(path string) {
		chat, err := agent.ReadWhole(path)
		problems = errors.Join(problems, err)
		turns = append(turns, Read(bytes.NewReader(chat), path)...)
	}

	for _, chat := range subagents {
		read(filepath.Join(folder, chat.Name()))
	}
	for _, turn := range turns {
		turn.Amended = true
	}

	read(e.Transcript)
	return turns, problems
}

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
