package trail

import (
	"path"
	"slices"
	"strings"

	"github.com/nightlearn/nightlearn/client/wire"
	"github.com/nightlearn/nightlearn/internal/run/feature"
	"github.com/nightlearn/nightlearn/internal/run/shell"
	"github.com/nightlearn/nightlearn/internal/sys/lazyregexp"
)

var (
	readingTool     = lazyregexp.New(`(?i)^(?:read|read_file|view|view_file|open_file)$`)
	readingPrograms = []string{"cat", "sed", "head", "tail", "nl", "bat"}
	fileOperand     = lazyregexp.New(`^[\w.@/~\[\]()+-]*\w\.\w+$`)
)

// FilesRead returns the files that a step shows its agent, with a tool or with a command such as cat. The step began in a folder.
func FilesRead(step wire.Step, commands []feature.ScriptCommand, dir string) (files []string) {
	if step.WorkingDir != "" {
		dir = withSlashes(step.WorkingDir)
	}

	if arguments, isObject := step.Input.(map[string]any); isObject && readingTool.MatchString(step.Action) {
		for _, key := range []string{"file_path", "filePath", "absolute_path", "path"} {
			if file, isText := arguments[key].(string); isText && file != "" {
				return []string{resolve(dir, withSlashes(file))}
			}
		}
	}

	for _, command := range commands {
		if !slices.Contains(readingPrograms, command.Words[0]) || len(command.Writes) > 0 || slices.ContainsFunc(command.Words, inPlaceFlag.MatchString) {
			continue
		}
		for _, word := range command.Words[1:] {
			if word = shell.Unquote(word); fileOperand.MatchString(word) && !feature.IsFlag(word) {
				files = append(files, resolve(resolve(dir, command.Folder), word))
			}
		}
	}
	return files
}

// Name returns a file's path from the top of the run's repository, or else from its folder. It reports whether the file lies there.
func (t *Trail) Name(file string) (name string, isInside bool) {
	top := t.Root
	if top == "" {
		top = t.Dir
	}

	name = feature.FromTop(strings.TrimPrefix(file, strings.TrimSuffix(top, "/")+"/"))
	if name == "" || isAbsolute(name) {
		return path.Clean(file), false
	}
	return name, true
}
