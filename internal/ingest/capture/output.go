package capture

import (
	"path"
	"slices"
	"strings"

	"github.com/nightlearn/nightlearn/client/wire"
	"github.com/nightlearn/nightlearn/internal/ingest/redact"
	"github.com/nightlearn/nightlearn/internal/model"
	"github.com/nightlearn/nightlearn/internal/run/feature"
	"github.com/nightlearn/nightlearn/internal/run/shell"
	"github.com/nightlearn/nightlearn/internal/sys/lazyregexp"
)

// What is kept of an output, in bytes.
const (
	outputHead = 600
	outputTail = 1000
	// maxCutOutput has room for both ends and for the lines between them that speak of failure.
	maxCutOutput  = 8000
	maxToolOutput = 400
	// maxReaderError is the longest error of a command that only reads which is taken to be all complaint.
	maxReaderError = 600
	// maxScript is how much of a command line is read to tell what it prints.
	maxScript = 4096
)

// gap is the line that stands for what was cut out of an output.
const gap = "\n[…]\n"

var (
	// secretWord matches a word of a command that may print a secret bare, with no name beside it by which to redact it.
	secretWord = lazyregexp.New(`(?i)(?:^|[^a-z])(?:secrets?|secretsmanager|tokens?|passw(?:or)?ds?|credentials?|(?:api|access|private)[_-]?keys?)(?:$|[^a-z])`)
	// printsVariable matches the use of a variable that is named as a secret.
	printsVariable = lazyregexp.New(`\$\{?\w*(?:KEY|TOKEN|SECRET|PASS)`)
	// secretPrinters are the programs that print the environment, or secrets that they keep or make.
	secretPrinters = strings.Fields("env printenv set op bw pass gopass vault sops gpg age doppler security openssl pwgen wg")

	// ownComplaint matches a line in which a shell or git says what went wrong.
	ownComplaint = lazyregexp.New(`^(?:(?:/\S*/)?(?:ba|z|da)?sh:|\(eval\):|fatal: |error: )`)

	// filePrinters are the programs that print the text of the files that they are given.
	filePrinters = strings.Fields("cat bat tac less more head tail nl sed awk grep egrep fgrep zgrep zcat rg ag ack jq yq diff comm sort uniq cut " +
		"paste column od xxd hexdump strings base64 Get-Content Select-String")
	// inlineReads are the calls with which code on a command line reads a file.
	inlineReads = []string{"open(", "readFile", "read_text(", "Bun.file("}
)

// KeptOutput returns what is stored of the output of a step that has no error.
//
// A command keeps its start, its end, and the lines between them that speak of failure.
// Any other tool, and a command that may print files or secrets, keeps only the lines that could show a failure.
// An output that has been through this function comes out of it unchanged.
func KeptOutput(step wire.Step, output string) string {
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

	step = wire.Step{Action: step.Action, Input: step.Input}
	switch script, isCommand := CommandOf(step); {
	case !isCommand:
		output = failureOfTool(step, output)
	case mayPrintPrivateText(step, script):
		output = failureAmongFiles(step, output)
	default:
		output = startAndEnd(output)
	}

	// The copy lets go of the long text that the kept one is a part of.
	return strings.Clone(output)
}

// CommandOf returns the command line of a step, and whether the step is a call of the shell at all.
func CommandOf(step wire.Step) (script string, isCommand bool) {
	if text, isText := step.Input.(string); isText {
		calls := feature.ReadStep(wire.Step{Action: step.Action, Input: text}, "").Calls
		isTool := len(calls) > 0 && calls[0].Tool
		if isTool || !strings.HasPrefix(text, "{") {
			return text, !isTool
		}
		if arguments, err := Decode([]byte(text)); err == nil {
			return CommandOf(wire.Step{Input: arguments})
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

// mayPrintPrivateText reports whether a command may print files or secrets. It errs on the side of yes, since a wrong no stores them.
func mayPrintPrivateText(step wire.Step, script string) bool {
	if slices.ContainsFunc(inlineReads, func(call string) bool { return strings.Contains(script, call) }) {
		return true
	}

	// Only git's role tells whether it prints files. Asking for it costs another parse, which other commands are spared.
	if strings.Contains(script, "git") && feature.PrintsFiles(step) {
		return true
	}

	commands := shell.Parse(model.Shorten(script, maxScript))
	return slices.ContainsFunc(commands, printsFile) || slices.ContainsFunc(commands, printsSecret) ||
		strings.Contains(script, "$") && printsVariable.MatchString(script)
}

func printsSecret(command shell.Command) bool {
	program := path.Base(command.Words[0])
	if program == "set" {
		return len(command.Words) == 1
	}

	// A word with a space in it is a message, such as a commit's.
	namesSecret := func(word string) bool {
		return redact.MayNameSecret(word) && !strings.ContainsAny(word, " \n") && secretWord.MatchString(word)
	}
	decrypts := slices.Contains(command.Words, "decrypt") || slices.Contains(command.Words, "--with-decryption")
	return decrypts || slices.Contains(secretPrinters, program) || slices.ContainsFunc(command.Words, namesSecret)
}

func printsFile(command shell.Command) bool {
	isPrinter := func(word string) bool { return slices.Contains(filePrinters, path.Base(word)) }

	switch program := command.Words[0]; {
	case len(command.Writes) > 0:
		return false
	case program == "xargs", program == "find", program == "fd":
		return slices.ContainsFunc(command.Words[1:], isPrinter)
	case program == "gh":
		return slices.ContainsFunc(command.Words, func(word string) bool { return word == "diff" || strings.Contains(word, "/contents/") })
	default:
		return !command.Piped && isPrinter(program)
	}
}

// failureOfTool returns what could show a failure in the result of a tool other than the shell, which may be anybody's data.
func failureOfTool(step wire.Step, output string) string {
	if isOneMessage := len(output) <= maxToolOutput && !strings.ContainsAny(output, "\n{"); isOneMessage {
		return feature.Excerpt(output)
	}

	step.Output = redact.Shorten(output, maxToolOutput)
	return feature.Judged(step).Error
}

// failureAmongFiles returns the lines that could show a failure, of an output that may be the text of files.
// A file can hold such lines too, so a step that does nothing but read keeps only the reader's own complaint.
func failureAmongFiles(step wire.Step, output string) string {
	excerpt := feature.Excerpt(output)
	if excerpt == "" {
		return ""
	}

	if onlyLooks(step) {
		step.Output = excerpt
		excerpt = feature.Judged(step).Error
	}
	return withoutCutWords(excerpt)
}

func onlyLooks(step wire.Step) bool {
	return !slices.ContainsFunc(feature.ReadStep(step, "").Calls, func(call model.Call) bool { return call.Role != model.Looking })
}

// WithoutFileText returns the error of a step. If the step only read files, and printed some before it failed,
// that is the exit code and the commands' own complaints.
func WithoutFileText(step wire.Step, failure string) string {
	if len(failure) <= maxReaderError || !exitLine.MatchString(failure) {
		return failure
	}

	step = wire.Step{Action: step.Action, Input: step.Input}
	script, isCommand := CommandOf(step)
	if !isCommand || !mayPrintPrivateText(step, script) || !onlyLooks(step) {
		return failure
	}

	commands := shell.Parse(model.Shorten(script, maxScript))
	complaints := model.Filter(strings.Split(failure, "\n"), func(line string) bool {
		isNamed := func(command shell.Command) bool { return strings.HasPrefix(line, path.Base(command.Words[0])+": ") }
		return ownComplaint.MatchString(line) || slices.ContainsFunc(commands, isNamed)
	})
	return exitLine.FindString(failure) + strings.Join(complaints, "\n")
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

	var between []string
	if excerpt := feature.Excerpt(output); excerpt != "" {
		atEnds := strings.Split(feature.Excerpt(head+gap+tail), "\n")
		between = model.Without(strings.Split(excerpt, "\n"), append(atEnds, "")...)
	}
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
