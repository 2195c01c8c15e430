package feature

import (
	"cmp"
	"encoding/json"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/nightlearn/nightlearn/client"
	"github.com/nightlearn/nightlearn/internal/learn/shell"
	"github.com/nightlearn/nightlearn/internal/model"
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

var shellTool = lazyregexp.New(`(?i)^(?:|(?:ba|z)?sh|(?:local_|run_)?shell(?:_command)?|exec(?:ute)?(?:_bash|_command)?|(?:run|bash)(?:_command)?|command|terminal|cmd)$`)

// ReadStep reduces a step to its calls and how each ended. Dir is the folder that its run worked in, if known.
func ReadStep(step client.Step, dir string) model.Move {
	step = Judged(step)

	move := model.Move{Refused: step.Result == client.StepRefused, Correction: model.Shorten(step.Correction, maxCorrectionBytes)}
	move.Stopped = step.Result == client.StepStopped
	if step.Error != "" && !move.Refused {
		move.Failed = true
		move.Lines, move.Finding = readError(step.Error)
	}
	if len(move.Lines) > 0 {
		move.Error = WithoutFileNames(move.Lines[0])
	}

	arguments := argumentsOf(step.Input)
	if script, isScript := scriptOf(step, arguments); isScript {
		commands := shell.Parse(model.Shorten(script, maxScriptBytes))
		readScript(&move, step, commands, dir, workdirOf(arguments))
	} else if step.Action != "" {
		readTool(&move, step, arguments, dir)
	}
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

func scriptOf(step client.Step, arguments map[string]any) (script string, isScript bool) {
	if text, isText := step.Input.(string); isText && arguments == nil {
		return text, text != "" && shellTool.MatchString(step.Action)
	}

	// An editor may have a "command" too, but then it has a path.
	if arguments["path"] != nil {
		return "", false
	}
	for _, name := range []string{"command", "cmd", "keystrokes"} {
		if text, isText := arguments[name].(string); isText && text != "" {
			return text, true
		}
	}
	return "", false
}

func workdirOf(arguments map[string]any) string {
	for _, name := range []string{"workdir", "cwd", "dir_path", "directory"} {
		if dir, isText := arguments[name].(string); isText {
			return dir
		}
	}
	return ""
}

func readScript(move *model.Move, step client.Step, commands []shell.Command, dir, workdir string) {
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
	call := model.Call{
		Words:     keptWords(command.Words, dir),
		Variables: keptWords(command.Variables, dir),
		Dir:       folderOf(command.Dir, dir, workdir),
	}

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

// folderOf says where a command ran, relative to its run's folder. Without that, an absolute folder is taken to be the run's own.
func folderOf(changedTo, dir, workdir string) string {
	folder := changedTo
	if !path.IsAbs(folder) && workdir != "" {
		folder = path.Join(workdir, folder)
	}
	if dir == "" && path.IsAbs(folder) {
		return ""
	}

	folder = relative(folder, dir)
	if folder == "." {
		return ""
	}
	return model.Shorten(folder, maxWordBytes)
}

func readTool(move *model.Move, step client.Step, arguments map[string]any, dir string) {
	name := model.Shorten(step.Action, maxWordBytes)
	call := model.Call{Words: []string{name}, Tool: true, Head: name, Arguments: map[string]string{}}

	if text, isText := step.Input.(string); isText && arguments == nil {
		arguments = map[string]any{"": text}
	}
	names := model.SortedKeys(arguments)
	for _, argument := range names[:min(len(names), maxArguments)] {
		if value := textOf(arguments[argument]); value != "" {
			call.Arguments[model.Shorten(argument, maxWordBytes)] = model.Shorten(relative(value, dir), maxWordBytes)
		}
	}

	call.Role = roleOfTool(name, call.Arguments)
	if call.Role == model.Editing {
		move.Wrote = Files(&call)
	}
	if call.Role != model.Acting {
		keepOnlyPaths(call.Arguments)
	}

	switch {
	case move.Failed:
		call.Result = model.CallFailed
	case move.Refused, move.Stopped, step.Result == client.StepUnknown:
		call.Result = model.CallUnknown
	}
	move.Calls = []model.Call{call}
}

func keepOnlyPaths(arguments map[string]string) {
	for name := range arguments {
		if !slices.Contains(pathArguments, name) {
			delete(arguments, name)
		}
	}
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

func outputOf(step client.Step) (output string, seen bool) {
	return textOf(step.Output), step.Output != nil
}
