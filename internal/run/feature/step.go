package feature

import (
	"cmp"
	"encoding/json"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/nightlearn/nightlearn/client/wire"
	"github.com/nightlearn/nightlearn/internal/model"
	"github.com/nightlearn/nightlearn/internal/run/shell"
	"github.com/nightlearn/nightlearn/internal/sys/lazyregexp"
)

// These bound what is kept of a step.
const (
	maxScriptBytes     = 4096
	maxCalls           = 12
	maxWords           = 20
	maxWordBytes       = 120
	maxArguments       = 16
	maxCorrectionBytes = 400
)

var shellTool = lazyregexp.New(`(?i)^(?:|(?:ba|z)?sh|powershell|(?:local_|run_)?shell(?:_command)?|(?:container\.)?exec(?:ute)?(?:_bash|_command)?|(?:run|bash)(?:_command)?|command|terminal|cmd)$`)

// ReadStep reduces a step to its calls and how each ended. Root, if known, is the folder that paths are made relative to.
func ReadStep(step wire.Step, root string) model.Step {
	step = Judged(step)

	// A rule that blocks a call and says what to do in its place has caught a mistake.
	isBlocked := step.Result == wire.StepRefused && step.Correction == "" && remedyIn(step.Error) != ""
	if isBlocked {
		step.Result = ""
	}

	move := model.Step{Blocked: isBlocked, Refused: step.Result == wire.StepRefused, Correction: model.Shorten(OwnText(step.Correction), maxCorrectionBytes)}
	move.Stopped = step.Result == wire.StepStopped
	if step.Error != "" && !move.Refused {
		move.Failed = true
		move.Lines, move.Finding = readError(step.Error)
	}
	if len(move.Lines) > 0 {
		move.Error = WithoutFileNames(move.Lines[0])
	}
	if move.Failed && !move.Finding {
		move.Remedy = remedyIn(step.Error)
	}

	arguments := argumentsOf(step.Input)
	if script, isScript := scriptOf(step, arguments); isScript {
		commands := shell.Parse(model.Shorten(script, maxScriptBytes))
		readScript(&move, step, commands, root, within(step.WorkingDir, workdirOf(arguments)))
	} else if step.Action != "" {
		readTool(&move, step, arguments, root)
	}

	// All that a tool answers when it fails is its error, however that is worded. So is the one line of an installed program.
	if culprit := move.Culprit(); culprit != nil && !culprit.Tool {
		isOneLine := !strings.Contains(strings.TrimSpace(exitLine.ReplaceAllString(step.Error, "")), "\n")
		move.Unexplained = !saysWhatFailed(step.Error) && (!isOneLine || strings.Contains(culprit.Head, "/"))
	}

	noteWhatIsMissing(&move)
	return move
}

// argumentsOf returns a tool's arguments, which some recorders send as JSON in a string.
func argumentsOf(input any) map[string]any {
	arguments, _ := input.(map[string]any)
	if text, isText := input.(string); isText && strings.HasPrefix(text, "{") && json.Unmarshal([]byte(text), &arguments) != nil {
		return nil
	}
	return arguments
}

func scriptOf(step wire.Step, arguments map[string]any) (script string, isScript bool) {
	if text, isText := step.Input.(string); isText && arguments == nil {
		return text, text != "" && shellTool.MatchString(step.Action)
	}

	// Other tools may have a "command" too. An editor then has a path, and one that rejects its arguments has run nothing.
	if arguments["path"] != nil || !mayRunScripts(step.Action) || rejectsArguments.MatchString(model.Shorten(step.Error, maxSignature)) {
		return "", false
	}
	for _, name := range []string{"command", "cmd", "keystrokes"} {
		if text, isText := arguments[name].(string); isText && text != "" {
			return text, true
		}
	}
	return "", false
}

// scriptRunner matches the name of a tool that is there to run a command, such as run_in_sandbox.
var scriptRunner = lazyregexp.New(`(?i)shell|bash|terminal|console|exec|command|cmd|run|sandbox|tmux`)

func mayRunScripts(tool string) bool {
	if strings.HasPrefix(tool, "mcp__") {
		return shellTool.MatchString(OwnName(tool))
	}
	return shellTool.MatchString(tool) || scriptRunner.MatchString(tool)
}

// OwnName is a tool's name without its server or module.
func OwnName(tool string) string {
	parts := strings.Split(tool[strings.LastIndex(tool, ".")+1:], "__")
	return parts[len(parts)-1]
}

func workdirOf(arguments map[string]any) string {
	for _, name := range []string{"workdir", "cwd", "dir_path", "directory"} {
		if dir, isText := arguments[name].(string); isText {
			return dir
		}
	}
	return ""
}

func readScript(move *model.Step, step wire.Step, commands []shell.Command, dir, workdir string) {
	results := resultsOf(step, commands)
	for i, command := range commands {
		for _, file := range command.Writes {
			move.Wrote = append(move.Wrote, path.Clean(relative(file, dir)))
		}

		call := callOf(command, dir, workdir)
		call.Result = results[i]

		// Filters and changes of folder say nothing by themselves, unless they are what failed.
		idle := call.Role == model.Looking && (command.Piped || call.Head == "cd" || call.Head == "echo")
		if call.Result == model.CallFailed || !idle && len(move.Calls) < maxCalls {
			move.Calls = append(move.Calls, call)
		}
	}
}

func callOf(command shell.Command, dir, workdir string) model.Call {
	call := model.Call{Dir: folderOf(within(workdir, command.Dir), dir), Wrappers: command.Wrappers}

	// A path is spelled from the command's own folder, so that the command can be run again as it is stored.
	if call.Dir != "" && IsInside(call.Dir) && dir != "" {
		dir = path.Join(dir, call.Dir)
	}
	call.Words = keptWords(command.Words, dir)
	call.Variables = keptWords(command.Variables, dir)

	call.Head = headOf(call.Words)
	call.Role = roleOfCommand(command, call.Head)
	if call.Role == model.Acting {
		call.Job = jobOf(call.Words)
	}
	return call
}

func keptWords(words []string, dir string) []string {
	var kept []string
	for i, word := range words[:min(len(words), maxWords)] {
		word = relative(word, dir)
		if len(word) > maxWordBytes || strings.Contains(word, "\n") || i == maxWords-1 {
			word = model.Elided
		}
		kept = append(kept, cmp.Or(word, "."))
	}
	return kept
}

// within returns where a folder is, when it is named from another.
func within(from, folder string) string {
	if path.IsAbs(folder) || strings.HasPrefix(folder, "~") || strings.HasPrefix(folder, "$") {
		return folder
	}
	return path.Join(from, folder)
}

// folderOf makes a folder relative to the root. Without a root, an absolute folder is taken to be that.
func folderOf(folder, root string) string {
	if root == "" && path.IsAbs(folder) {
		return ""
	}

	folder = relative(folder, root)
	if folder == "." {
		return ""
	}
	return model.Shorten(folder, maxWordBytes)
}

func readTool(move *model.Step, step wire.Step, arguments map[string]any, dir string) {
	name := model.Shorten(step.Action, maxWordBytes)
	call := model.Call{Words: []string{name}, Tool: true, Head: name, Arguments: map[string]string{}, Forms: map[string]model.Form{}}

	if text, isText := step.Input.(string); isText && arguments == nil {
		arguments = map[string]any{"": text}
	}
	names := model.SortedKeys(arguments)
	for _, argument := range names[:min(len(names), maxArguments)] {
		if value := textOf(arguments[argument]); value != "" {
			call.Arguments[model.Shorten(argument, maxWordBytes)] = model.Shorten(relative(value, dir), maxWordBytes)
		}
		if form := formOf(arguments[argument]); form != "" {
			call.Forms[model.Shorten(argument, maxWordBytes)] = form
		}
	}

	call.Role = roleOfTool(name, call.Arguments)
	if call.Role == model.Editing {
		move.Wrote = Files(&call)
	}
	if call.Role != model.Acting {
		keepOnlyPaths(&call)
	}

	switch {
	case move.Failed:
		call.Result = model.CallFailed
	case move.Refused, move.Stopped, step.Result == wire.StepUnknown:
		call.Result = model.CallUnknown
	}
	move.Calls = []model.Call{call}
}

// choiceArguments are the names under which tools take one of a few known words.
var choiceArguments = []string{"subagent_type", "agent_type", "type"}

// keepOnlyPaths drops the task's own values from the arguments of a call that reads, edits or plans. Of a read, their names stay.
func keepOnlyPaths(call *model.Call) {
	call.Forms = nil
	for name := range call.Arguments {
		switch {
		case slices.Contains(pathArguments, name), slices.Contains(choiceArguments, name):
		case call.Role == model.Looking:
			call.Arguments[name] = model.Elided
		default:
			delete(call.Arguments, name)
		}
	}
}

func formOf(value any) model.Form {
	switch v := value.(type) {
	case []any:
		return model.ListForm
	case map[string]any:
		return model.ObjectForm
	case float64, json.Number:
		return model.NumberForm
	case string:
		if path.IsAbs(v) && !strings.ContainsAny(v, " \n") {
			return model.AbsolutePathForm
		}
	}
	return ""
}

// textOf spells a JSON value. Null is empty.
func textOf(value any) string {
	switch value.(type) {
	case nil:
		return ""
	case map[string]any, []any:
		if encoded, err := json.Marshal(value); err == nil {
			return string(encoded)
		}
	}
	return fmt.Sprint(value)
}

func outputOf(step wire.Step) (output string, seen bool) {
	return textOf(step.Output), step.Output != nil
}
