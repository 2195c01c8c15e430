package capture

import (
	"path"
	"slices"
	"strings"

	"github.com/nightlearn/nightlearn/client"
	"github.com/nightlearn/nightlearn/internal/ingest/redact"
	"github.com/nightlearn/nightlearn/internal/learn/feature"
	"github.com/nightlearn/nightlearn/internal/learn/shell"
	"github.com/nightlearn/nightlearn/internal/model"
	"github.com/nightlearn/nightlearn/internal/sys/lazyregexp"
)

// What is kept of an output, in bytes.
const (
	outputHead = 600
	outputTail = 1000
	// maxCutOutput has room for both ends and for the lines between them that speak of failure.
	maxCutOutput  = 8000
	maxToolOutput = 400
	// maxScript is how much of a command line is read to tell what it prints.
	maxScript = 4096
)

// gap is the line that stands for what was cut out of an output.
const gap = "\n[…]\n"

var (
	// readingTool matches a tool that reads or searches files under a name of its own, such as mcp__fs__read_text_file.
	readingTool = lazyregexp.New(`(?i)(?:^|[_./-])(?:read|cat|view|open|grep|outline|unfold|(?:get|fetch|show|download|search|find)_?\w*(?:file|code|symbol|content|diff))`)

	// filePrinters are the programs that print the text of the files that they are given.
	filePrinters = strings.Fields("cat bat tac less more head tail nl sed awk grep egrep fgrep zgrep zcat rg ag ack jq yq diff comm sort uniq cut " +
		"paste column od xxd hexdump strings base64 Get-Content Select-String")
	// inlineReads are the calls with which code on a command line reads a file.
	inlineReads = []string{"open(", "readFile", "read_text(", "Bun.file("}
)

// KeptOutput returns what is stored of the output of a step that has no error.
//
// A command keeps its start, its end, and the lines between them that speak of failure. Another tool keeps its start.
// An output that may be the text of files keeps only the lines that could show a failure.
// An output that has been through this function comes out of it unchanged.
func KeptOutput(step client.Step, output string) string {
	output = strings.TrimLeft(strings.TrimRight(output, " \t\r\n"), "\r\n")
	if output == "" {
		return ""
	}
	if IsEdit(step.Action) {
		output = WithoutSource(step.Action, output)
	}

	// A private key is too long to be recognised in the part of it that is near a cut.
	if strings.Contains(output, "PRIVATE KEY") {
		output = redact.Text(output)
	}

	script, isCommand := CommandOf(step)
	switch {
	case mayPrintFiles(step, script, isCommand):
		output = failureAmongFiles(step, output, isCommand)
	case isCommand:
		output = startAndEnd(output)
	default:
		output = redact.Shorten(output, maxToolOutput)
	}

	// The copy lets go of the long text that the kept one is a part of.
	return strings.Clone(output)
}

// CommandOf returns the command line of a step, and whether the step is a call of the shell at all.
func CommandOf(step client.Step) (script string, isCommand bool) {
	if text, isText := step.Input.(string); isText {
		calls := feature.ReadStep(client.Step{Action: step.Action, Input: text}, "").Calls
		isTool := len(calls) > 0 && calls[0].Tool
		if isTool || !strings.HasPrefix(text, "{") {
			return text, !isTool
		}
		if arguments, err := Decode([]byte(text)); err == nil {
			return CommandOf(client.Step{Input: arguments})
		}
		return text, true
	}

	// An editor may have a "command" too, but then it has a path.
	arguments, _ := step.Input.(map[string]any)
	for _, name := range []string{"command", "cmd", "keystrokes"} {
		if text, _ := arguments[name].(string); text != "" && arguments["path"] == nil {
			return text, true
		}
	}
	return "", false
}

// mayPrintFiles errs on the side of yes, since a wrong no stores a part of a file.
func mayPrintFiles(step client.Step, script string, isCommand bool) bool {
	if feature.PrintsFiles(step) {
		return true
	}
	if !isCommand {
		return IsEdit(step.Action) || readingTool.MatchString(step.Action)
	}

	readsInline := slices.ContainsFunc(inlineReads, func(call string) bool { return strings.Contains(script, call) })
	return readsInline || slices.ContainsFunc(shell.Parse(model.Shorten(script, maxScript)), printsFile)
}

func printsFile(command shell.Command) bool {
	isPrinter := func(word string) bool { return slices.Contains(filePrinters, path.Base(word)) }

	switch program := command.Words[0]; {
	case len(command.Writes) > 0:
		return false
	case program == "xargs", program == "find", program == "fd":
		return slices.ContainsFunc(command.Words[1:], isPrinter)
	case program == "gh":
		return slices.Contains(command.Words, "diff")
	default:
		return !command.Piped && isPrinter(program)
	}
}

// failureAmongFiles returns the lines that could show a failure, of an output that may be the text of files.
// A file can hold such lines too, so a step that does nothing but read keeps only the reader's own complaint.
func failureAmongFiles(step client.Step, output string, isCommand bool) string {
	step = client.Step{Action: step.Action, Input: step.Input}
	if !isCommand {
		step.Output = redact.Shorten(output, maxToolOutput)
		isOneMessage := len(output) <= maxToolOutput && !strings.ContainsAny(output, "\n{")
		if isOneMessage {
			return feature.Excerpt(output)
		}
		return feature.Judged(step).Error
	}

	excerpt := feature.Excerpt(output)
	if excerpt == "" {
		return ""
	}

	doesWork := func(call model.Call) bool { return call.Role != model.Looking }
	if !slices.ContainsFunc(feature.ReadStep(step, "").Calls, doesWork) {
		step.Output = excerpt
		excerpt = feature.Judged(step).Error
	}
	return withoutCutWords(excerpt)
}

// startAndEnd cuts the middle out of a long output, at the ends of lines where it can, and keeps what the middle says of a failure.
func startAndEnd(output string) string {
	isCutAlready := len(output) <= maxCutOutput && strings.Contains(output, gap)
	if len(output) <= outputHead+outputTail || isCutAlready {
		return output
	}

	head := redact.Shorten(output, outputHead)
	if end := strings.LastIndexByte(head, '\n'); end > 0 {
		head = head[:end]
	}

	// The rest of a line must not pass for the start of one.
	tail := "…" + redact.Tail(output, outputTail)
	if _, wholeLines, found := strings.Cut(tail, "\n"); found {
		tail = wholeLines
	}

	atEnds := strings.Split(feature.Excerpt(head+gap+tail), "\n")
	between := model.Without(strings.Split(feature.Excerpt(output), "\n"), append(atEnds, "")...)
	if len(between) == 0 {
		return head + gap + tail
	}
	return head + gap + withoutCutWords(strings.Join(between, "\n")) + gap + tail
}

// withoutCutWords drops the last word of each line that was cut off, since a part of a secret is not recognised as one.
func withoutCutWords(text string) string {
	lines := strings.Split(text, "\n")
	for i, line := range lines {
		if space := strings.LastIndexByte(line, ' '); space > 0 && strings.HasSuffix(line, "…") {
			lines[i] = line[:space] + " …"
		}
	}
	return strings.Join(lines, "\n")
}
