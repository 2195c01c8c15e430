package transcript

import (
	"cmp"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/nightlearn/nightlearn/client/wire"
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
		t.poll(id, cmp.Or(input.Get("task_id").Str, input.Get("bash_id").Str, input.Get("shell_id").Str))
		return
	case "Read":
		file := claudeOutputFile.FindStringSubmatch(input.Get("file_path").Str)
		if file != nil && t.background[file[1]] != nil {
			t.poll(id, file[1])
			return
		}
	}
	t.call(id, tool, input.Value())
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
	c := t.calls[result.id]
	if c == nil {
		t.early[result.id] = result
		return
	}
	output := withoutElements(textOf(result.content), "system-reminder")

	switch {
	case c.ended:
		// The note of a refusal comes first, and may lack the reason.
		if c.step.Result == wire.StepRefused {
			c.correct(claudeReason(output))
		}
	case result.isError:
		takeClaudeError(c, errorTags.Replace(output), result.denial)
	case c.isPoll:
		c.succeedUnseen()
		takeClaudePoll(c.polled, output)
	default:
		if started := claudeBackground.FindStringSubmatch(output); started != nil {
			c.detach(started[1])
			return
		}
		c.succeed(output)
	}
}

func takeClaudeError(c *call, output, denial string) {
	message := strings.TrimPrefix(output, "Error: ")
	lastLine := message[strings.LastIndexByte(message, '\n')+1:]

	switch {
	case isStop(message):
		c.stop(message)
	case hasAnyPrefix(message, "The user doesn't want to", "User rejected"):
		c.refuse(claudeReason(message))
	case hasAnyPrefix(message, "[Request interrupted by user", "Interrupted by user"),
		hasAnyPrefix(lastLine, "[Request interrupted by user", "<error>Command was aborted"):
		c.refuse("")
	case hasAnyPrefix(message, "Sibling tool call errored", "Cancelled: "):
		c.cancel()
	case claudeHookBlock.MatchString(message):
		c.block(message)
	case denial != "", claudeDenial.MatchString(message):
		c.deny()
		// A rule's denial and the user's share their first words.
		c.correct(claudeReason(message))
	default:
		c.fail(output)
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
func takeClaudePoll(command *call, reply string) {
	if command == nil {
		return
	}

	var output string
	switch {
	case strings.HasPrefix(reply, "<status>"):
		// BashOutput gives only what is new.
		output = command.gather(element(reply, "stdout") + "\n" + element(reply, "stderr") + "\n")
	case strings.HasPrefix(reply, "<retrieval_status>"):
		output = element(reply, "output")
	default:
		command.lookUp(claudeLineNumber.ReplaceAllString(reply, ""))
		return
	}

	command.lookUp(output)
	header, _, _ := strings.Cut(reply, "<output>")
	code, err := strconv.ParseInt(element(header, "exit_code"), 10, 64)

	switch status := element(header, "status"); {
	case status != "completed" && status != "failed":
	case err == nil:
		command.exit(code, output)
	case status == "failed":
		command.fail(output)
	default:
		command.succeed(output)
	}
}

// takeNotifications ends the background commands that a message reports on.
func (t *claudeThread) takeNotifications(message string) {
	for notification := range strings.SplitSeq(message, "-notification>") {
		command := t.background[cmp.Or(element(notification, "task-id"), element(notification, "shell-id"))]
		if command == nil {
			continue
		}

		status := element(notification, "status")
		summary := element(notification, "summary")
		var code int64
		if match := claudeExitCode.FindStringSubmatch(summary); match != nil {
			code = gjson.Parse(match[1]).Int()
		}

		switch {
		case status != "completed" && status != "failed":
			// A command that was stopped neither worked nor failed.
		case status == "failed" && code == 0:
			command.fail(cmp.Or(command.gathered, summary))
		default:
			command.exitUnseen(code)
		}
	}
}
