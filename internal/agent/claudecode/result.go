package claudecode

import (
	"cmp"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/nightlearn/nightlearn/client/wire"
	"github.com/nightlearn/nightlearn/internal/ingest/transcript"
	"github.com/nightlearn/nightlearn/internal/sys/lazyregexp"
)

var (
	claudeBackground = lazyregexp.New(`^Command [^\n]{0,120}?background[^\n]{0,40}?\bID: ([\w-]+)`)
	claudeOutputFile = lazyregexp.New(`/tasks/([\w-]+)\.output$`)
	claudeExitCode   = lazyregexp.New(`exit code (-?\d+)\)?\.?$`)
	claudeLineNumber = lazyregexp.New(`(?m)^ *\d+[\t→]`)
	claudeDenial     = lazyregexp.New(`^(?:Permission (?:to use|for this) (?s:.*)denied|Claude requested permissions? to|` +
		`This (?:Bash )?command (?:requires approval|contains multiple operations))`)
	claudeHookBlock = lazyregexp.New(`^PreToolUse:\S+ hook `)
	errorTags       = strings.NewReplacer("<tool_use_error>", "", "</tool_use_error>", "")
)

func (t *claudeThread) takeCall(id, tool string, input gjson.Result) {
	switch tool {
	case "TaskOutput", "BashOutput", "AgentOutputTool":
		t.Poll(id, cmp.Or(input.Get("task_id").Str, input.Get("bash_id").Str, input.Get("shell_id").Str))
		return
	case "Read":
		file := claudeOutputFile.FindStringSubmatch(input.Get("file_path").Str)
		if file != nil && t.Background[file[1]] != nil {
			t.Poll(id, file[1])
			return
		}
	}
	t.Call(id, tool, input.Value())
}

// claudeResult is a tool_result block, and the kind of denial that its line names.
type claudeResult struct {
	id, denial string
	isError    bool
	content    gjson.Result
}

func parseClaudeResult(block gjson.Result, denial string) claudeResult {
	result := claudeResult{denial: denial}
	for key, value := range block.ForEach {
		switch key.Str {
		case "tool_use_id":
			result.id = value.Str
		case "is_error":
			result.isError = value.Bool()
		case "content":
			result.content = value
		}
	}

	return result
}

func (t *claudeThread) takeResult(result claudeResult) {
	c := t.Calls[result.id]
	if c == nil {
		t.early[result.id] = result
		return
	}
	output := transcript.WithoutElements(transcript.TextOf(result.content), "system-reminder")

	switch {
	case c.Ended:
		// The note of a refusal comes first, and may lack the reason.
		if c.Step.Result == wire.StepRefused {
			c.Correct(claudeReason(output))
		}
	case result.isError:
		takeClaudeError(c, errorTags.Replace(output), result.denial)
	case c.IsPoll:
		c.SucceedUnseen()
		takeClaudePoll(c.Polled, output)
	default:
		if started := claudeBackground.FindStringSubmatch(output); started != nil {
			c.Detach(started[1])
			return
		}
		c.Succeed(output)
	}
}

func takeClaudeError(c *transcript.Call, output, denial string) {
	message := strings.TrimPrefix(output, "Error: ")
	lastLine := message[strings.LastIndexByte(message, '\n')+1:]

	switch {
	case transcript.IsStop(message):
		c.Stop(message)
	case transcript.HasAnyPrefix(message, "The user doesn't want to", "User rejected"):
		c.Refuse(claudeReason(message))
	case transcript.HasAnyPrefix(message, "[Request interrupted by user", "Interrupted by user"),
		transcript.HasAnyPrefix(lastLine, "[Request interrupted by user", "<error>Command was aborted"):
		c.Refuse("")
	case transcript.HasAnyPrefix(message, "Sibling tool call errored", "Cancelled: "):
		c.Cancel()
	case claudeHookBlock.MatchString(message):
		c.Block(message)
	case denial != "", claudeDenial.MatchString(message):
		c.Deny()
		// A rule's denial and the user's share their first words.
		c.Correct(claudeReason(message))
	default:
		c.Fail(output)
	}
}

// claudeReason returns the user's own words in a refusal, or "".
func claudeReason(refusal string) string {
	_, reason, _ := strings.Cut(refusal, "he user said:")
	reason, _, _ = strings.Cut(reason, "\n\nNote: The user's next message")
	reason = strings.TrimSpace(reason)

	// Claude Code writes this itself when the user would rather talk than answer a question.
	if strings.HasPrefix(reason, "The user wants to clarify") {
		return ""
	}
	return reason
}

// takeClaudePoll reads the reply of TaskOutput or BashOutput, or the file that a background command writes to.
func takeClaudePoll(command *transcript.Call, reply string) {
	if command == nil {
		return
	}

	var output string
	switch {
	case strings.HasPrefix(reply, "<status>"):
		// BashOutput gives only what is new.
		output = command.Gather(transcript.Element(reply, "stdout") + "\n" + transcript.Element(reply, "stderr") + "\n")
	case strings.HasPrefix(reply, "<retrieval_status>"):
		output = transcript.Element(reply, "output")
	default:
		command.LookUp(claudeLineNumber.ReplaceAllString(reply, ""))
		return
	}

	command.LookUp(output)
	header, _, _ := strings.Cut(reply, "<output>")
	code, err := strconv.ParseInt(transcript.Element(header, "exit_code"), 10, 64)

	switch status := transcript.Element(header, "status"); {
	case status != "completed" && status != "failed":
	case err == nil:
		command.Exit(code, output)
	case status == "failed":
		command.Fail(output)
	default:
		command.Succeed(output)
	}
}

// takeNotifications ends the background commands that a message reports on.
func (t *claudeThread) takeNotifications(message string) {
	for notification := range strings.SplitSeq(message, "-notification>") {
		command := t.Background[cmp.Or(transcript.Element(notification, "task-id"), transcript.Element(notification, "shell-id"))]
		if command == nil {
			continue
		}

		status := transcript.Element(notification, "status")
		summary := transcript.Element(notification, "summary")
		var code int64
		if match := claudeExitCode.FindStringSubmatch(summary); match != nil {
			code = gjson.Parse(match[1]).Int()
		}

		switch {
		case status != "completed" && status != "failed":
			// A command that was stopped neither worked nor failed.
		case status == "failed" && code == 0:
			command.Fail(cmp.Or(command.Gathered, summary))
		default:
			command.ExitUnseen(code)
		}
	}
}
