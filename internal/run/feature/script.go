package feature

import (
	"github.com/nightlearn/nightlearn/client/wire"
	"github.com/nightlearn/nightlearn/internal/model"
	"github.com/nightlearn/nightlearn/internal/run/shell"
)

// maxWholeScript is far more than any transcript keeps of a command.
const maxWholeScript = 64 << 10

// ScriptCommand is one command of a shell step, as it was written.
type ScriptCommand struct {
	shell.Command
	// Folder is where it ran. It is relative to the step's folder unless it is absolute.
	Folder string
	// Head is its program and subcommands.
	Head string
	Job  model.Job
	// Failed is set if the step's error is about it. WasReached is false if an earlier command's failure ended the script.
	Failed, WasReached bool
}

// ScriptCommands returns all the commands of a step, and none if it is the call of another tool.
func ScriptCommands(step wire.Step) []ScriptCommand {
	arguments := argumentsOf(step.Input)
	script, isScript := scriptOf(step, arguments)
	if !isScript {
		return nil
	}

	parsed := shell.Parse(model.Shorten(script, maxWholeScript))
	results := resultsOf(Judged(step), parsed)
	commands := make([]ScriptCommand, len(parsed))
	hasEnded := false
	for i, command := range parsed {
		failed := results[i] == model.CallFailed
		commands[i] = ScriptCommand{Command: command, Head: headOf(command.Words), Folder: within(workdirOf(arguments), command.Dir), Failed: failed, WasReached: !hasEnded}
		if roleOfCommand(command, commands[i].Head) == model.Acting {
			commands[i].Job = jobOf(command.Words)
		}
		hasEnded = hasEnded || failed && !command.Masked
	}
	return commands
}
