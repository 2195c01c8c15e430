package workspace

import (
	"context"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/nightlearn/nightlearn/internal/ingest/transcript"
	"github.com/nightlearn/nightlearn/internal/model"
	"github.com/nightlearn/nightlearn/internal/runner/guard"
	"github.com/nightlearn/nightlearn/internal/sys/scratch"
	"github.com/nightlearn/nightlearn/internal/sys/subprocess"
)

// In returns the workspace as it is in a copy: its commands run in dir, under the folder's wrapper.
func (w *Workspace) In(folder *scratch.Folder, dir string) *Workspace {
	moved := *w
	moved.Dir = dir
	moved.folder = folder
	return &moved
}

// Prepare runs the setup command in a fresh copy. It returns what went wrong if that failed.
func (w *Workspace) Prepare(ctx context.Context) (failure string, err error) {
	if len(w.Setup.Argv) == 0 {
		return "", nil
	}

	result, err := w.Run(ctx, w.Setup)
	if err != nil || result.OK() {
		return "", err
	}
	return "the setup command failed: " + Describe(w.Setup, result), nil
}

// Describe words a command that failed, with both ends of its output.
func Describe(c Command, result subprocess.Result) string {
	ending := fmt.Sprintf("exited with %d", result.ExitCode)
	if result.TimedOut {
		ending = "timed out after " + c.Timeout().String()
	}
	return strings.TrimSpace(fmt.Sprintf("`%s` %s\n%s", strings.Join(c.Argv, " "), ending, transcript.Abridge(result.Stdout+result.Stderr)))
}

// TestCommand is the command that judges a scenario: Tests, else that of run-unit-tests, else the sensor of tests.passing.
func (w *Workspace) TestCommand() (Command, bool) {
	candidates := []Command{w.Tests, w.Commands["run-unit-tests"]}
	for _, sensor := range w.Sensors {
		if sensor.Exit == "tests.passing" {
			candidates = append(candidates, sensor.Command)
		}
	}

	i := slices.IndexFunc(candidates, func(c Command) bool { return len(c.Argv) > 0 })
	if i < 0 {
		return Command{}, false
	}
	return candidates[i], true
}

// TestsOf returns the test command for some files, which are relative to Dir.
// The word {tests} stands for those of them that exist and hold tests, and {folders} for their folders.
func (w *Workspace) TestsOf(files []string) Command {
	var tests, folders []string
	for _, file := range model.Filter(files, guard.HasTests) {
		if _, err := os.Stat(filepath.Join(w.Dir, file)); err == nil {
			// The dot keeps a name from being taken for a flag.
			tests = append(tests, "./"+file)
			folders = append(folders, strings.TrimSuffix("./"+path.Dir(file), "/."))
		}
	}

	command, _ := w.TestCommand()
	var argv []string
	for _, word := range command.Argv {
		switch word {
		case "{tests}":
			argv = append(argv, tests...)
		case "{folders}":
			argv = append(argv, model.Set(folders...)...)
		default:
			argv = append(argv, word)
		}
	}

	command.Argv = argv
	return command
}

// Judges reports whether a file, relative to Dir, has a say in whether the tests pass apart from the code under test:
// a test, a setting, a script that the test command names, or one that Protect lists.
func (w *Workspace) Judges(file string) bool {
	if guard.IsTest(file) || guard.IsSettings(file) {
		return true
	}

	command, _ := w.TestCommand()
	words := strings.Fields(strings.Join(slices.Concat(command.Argv, w.Setup.Argv), " "))
	if slices.ContainsFunc(words, func(word string) bool { return path.Clean(word) == file }) {
		return true
	}

	return slices.ContainsFunc(w.Protect, func(pattern string) bool {
		// The patterns were checked when the file was read.
		matches, _ := path.Match(pattern, file)
		return matches || strings.HasPrefix(file, path.Clean(pattern)+"/")
	})
}

// Recipe is a hash of all that decides whether a commit makes a scenario.
func (w *Workspace) Recipe(wrapper []string) string {
	command, _ := w.TestCommand()
	return model.Hash(fmt.Sprintf("%q", [][]string{{w.Dir}, command.Argv, w.Setup.Argv, w.Protect, wrapper}))
}
