package trail

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/nightlearn/nightlearn/client/wire"
	"github.com/nightlearn/nightlearn/internal/ingest/capture"
	"github.com/nightlearn/nightlearn/internal/model"
	"github.com/nightlearn/nightlearn/internal/run/feature"
	"github.com/nightlearn/nightlearn/internal/run/shell"
	"github.com/nightlearn/nightlearn/internal/sys/lazyregexp"
)

// authoring are the programs whose redirected output is a file's new content. That of any other is a log or a build's result.
var authoring = []string{"cat", "echo", "printf", "sed", "awk", "jq"}

var (
	inPlaceFlag  = lazyregexp.New(`^(?:-[a-zA-Z]*i(?:\.\w+)?|-pie?|--in-place(?:=.*)?)$`)
	windowsDrive = lazyregexp.New(`^[A-Za-z]:/`)
)

// onlyViews reports whether an editor that can also show files was asked to do that.
func onlyViews(step wire.Step) bool {
	arguments, _ := step.Input.(map[string]any)
	return arguments["command"] == "view"
}

func filesOfTool(step wire.Step) (files []string) {
	named := capture.EditedFiles(step.Input)
	for _, key := range model.SortedKeys(named) {
		list, isList := named[key].([]any)
		if !isList {
			list = []any{named[key]}
		}
		for _, file := range list {
			files = append(files, fmt.Sprint(file))
		}
	}
	return files
}

// filesOfCommand returns the files that a command writes as an editor would.
func filesOfCommand(step wire.Step, command shell.Command) []string {
	var files, operands []string
	for _, word := range command.Words[1:] {
		if word = shell.Unquote(word); word != "" && !feature.IsFlag(word) {
			operands = append(operands, word)
		}
	}

	switch program := path.Base(command.Words[0]); {
	case program == "apply_patch" || program == "applypatch":
		return filesOfTool(step)
	case program == "tee" && command.HereDocument:
		files = operands
	case (program == "sed" || program == "perl") && slices.ContainsFunc(command.Words, inPlaceFlag.MatchString) && len(operands) > 1:
		files = model.Filter(operands[1:], func(operand string) bool {
			return !strings.ContainsAny(operand, " ;") && !strings.HasSuffix(operand, "/")
		})
	case slices.Contains(authoring, program):
		files = command.Writes
	}
	return model.Filter(files, func(file string) bool { return !strings.ContainsAny(file, "$`{") })
}

func editsOf(step wire.Step, files []string, dir string, failed bool) (edits []Deed) {
	for _, file := range files {
		edit := Deed{Kind: Edit, File: resolve(dir, withSlashes(file)), Failed: failed}
		for _, addition := range step.AddedLines {
			if addition.File == file {
				edit.Added = strings.TrimPrefix(edit.Added+"\n"+addition.Text, "\n")
			}
		}
		edits = append(edits, edit)
	}
	return edits
}

func withSlashes(file string) string { return strings.ReplaceAll(file, `\`, "/") }

func isAbsolute(file string) bool {
	return strings.HasPrefix(file, "/") || strings.HasPrefix(file, "~") || strings.HasPrefix(file, "$") || windowsDrive.MatchString(file)
}

func resolve(dir, file string) string {
	if isAbsolute(file) {
		return path.Clean(file)
	}
	return path.Join(dir, file)
}

// Within makes the files of some edits relative to the top of a repository, and drops the edits outside it.
// A working tree that is kept inside the repository counts as the repository itself.
func Within(root string, deeds []Deed) (inside []Deed) {
	for _, deed := range deeds {
		if deed.Kind == Edit {
			file := deed.File
			if root != "" {
				file = strings.TrimPrefix(file, strings.TrimSuffix(root, "/")+"/")
			}
			if deed.File = feature.FromTop(file); deed.File == "" || isAbsolute(deed.File) || strings.HasPrefix(deed.File, ".git/") {
				continue
			}
		}
		inside = append(inside, deed)
	}
	return inside
}
