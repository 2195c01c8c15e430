package backtest

import (
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/nightlearn/nightlearn/internal/model"
	"github.com/nightlearn/nightlearn/internal/run/feature"
	"github.com/nightlearn/nightlearn/internal/run/shell"
	"github.com/nightlearn/nightlearn/internal/run/toolchain"
	"github.com/nightlearn/nightlearn/internal/sys/lazyregexp"
)

// This file holds a lesson against the files of a repository as they are now.

// Gone returns the folder, file or script's name that a learned lesson relies on and that a checkout lacks. It is "" if all are there.
func Gone(l *model.Lesson, checkout fs.FS) (string, error) {
	for _, n := range needsOf(l) {
		isThere, err := n.isIn(checkout)
		if err != nil {
			return "", fmt.Errorf("look for %s in the checkout: %w", n, err)
		}
		if !isThere {
			return n.String(), nil
		}
	}
	return "", nil
}

// GoneScript returns the name of the script that a command runs, if the checkout has manifests for its task runner and none of them has it.
func GoneScript(command string, checkout fs.FS, files []string) (string, error) {
	for _, call := range feature.CallsOf(command) {
		n := need{script: feature.ScriptName(&call), runner: toolchain.Of(call.Words[0])}
		if n.script == "" || strings.Contains(n.script, model.Elided) || strings.ContainsAny(n.script, "*$/.") {
			continue
		}

		isGone := false
		for _, file := range model.Filter(files, func(file string) bool { return n.runner.Manifests[path.Base(file)] }) {
			isDefined, err := n.isDefinedIn(checkout, path.Dir(file))
			if isDefined || err != nil {
				return "", err
			}
			isGone = true
		}
		if isGone {
			return n.script, nil
		}
	}
	return "", nil
}

// need is a path in the repository or, with a script, the folder in which a task runner must know that script.
type need struct {
	path   string
	script string
	runner *toolchain.Program
}

func (n need) String() string {
	if n.script != "" {
		return n.script
	}
	return n.path
}

func needsOf(l *model.Lesson) []need {
	if l.Subject == "" || !l.Traits().AdvisesCommand || len(l.Actions) == 0 {
		return nil
	}

	// With several folders, a script may be in any of them.
	folder := "."
	switch folders := l.When.Folders; {
	case len(folders) == 1:
		folder = folders[0]
	case len(folders) > 1, l.Traits().AnswersError && !feature.IsFileAction(l):
		return nil
	}

	needs := []need{{path: folder}}
	if feature.IsFileAction(l) {
		// A name that was seen only in other checkouts may lie in any folder, unless it is a hidden file of the top one.
		if file := l.Actions[0]; strings.Contains(file, "/") || strings.HasPrefix(file, ".") {
			needs = append(needs, need{path: file})
		}
	} else {
		for _, call := range feature.CallsOf(l.Actions[0]) {
			needs = append(needs, needsOfCall(&call, folder)...)
		}
	}

	return model.Filter(needs, func(n need) bool { return feature.IsInside(n.path) && fs.ValidPath(n.path) && !isGenerated(n.path) })
}

// repositoryPath matches an operand that can only be a file or a folder. A branch, such as origin/main, or a package is neither.
var repositoryPath = lazyregexp.New(`^(?:\./[\w./-]*\w/?|[\w.-]+(?:/[\w.-]+)*/|[\w-]+(?:/[\w.-]+)+\.\w+)$`)

func needsOfCall(call *model.Call, folder string) []need {
	if call.Dir != "" {
		folder = path.Clean(call.Dir)
	}
	needs := []need{{path: folder}}

	if program := feature.Plain(call.Words)[0]; strings.Contains(program, "/") || program != call.Words[0] {
		needs = append(needs, need{path: joined(folder, program)})
	}
	if script := feature.ScriptName(call); script != "" {
		needs = append(needs, need{path: folder, script: script, runner: toolchain.Of(call.Words[0])})
	}

	// Only a job's operands must be there before it runs. Another command may be about to make its own.
	for _, operand := range feature.Operands(call) {
		if operand = strings.TrimSuffix(shell.Unquote(operand), "..."); call.Job != "" && call.Job != model.BuildJob && repositoryPath.MatchString(operand) {
			needs = append(needs, need{path: joined(folder, operand)})
		}
	}
	return needs
}

func joined(folder, file string) string {
	if !feature.IsInside(file) {
		return file
	}
	return path.Join(folder, file)
}

// isGenerated reports whether a path lies in a folder that a build makes, and that a fresh checkout therefore lacks.
func isGenerated(file string) bool {
	return slices.ContainsFunc(strings.Split(file, "/"), func(part string) bool { return toolchain.Any().Generated[part] })
}

func (n need) isIn(checkout fs.FS) (bool, error) {
	if n.script == "" {
		return exists(checkout, n.path)
	}

	// A task runner also looks in the folders above its own.
	for folder := n.path; ; folder = path.Dir(folder) {
		if isDefined, err := n.isDefinedIn(checkout, folder); isDefined || err != nil || folder == "." {
			return isDefined, err
		}
	}
}

// maxManifestBytes bounds a manifest that is read. A larger one is taken to have any name.
const maxManifestBytes = 1 << 20

// includesOthers matches a manifest that takes names from other files, or makes them from a lesson.
var includesOthers = lazyregexp.New(`(?m)^\s*-?(?:includes?|import|mod)\b|^[^\s#=:]*[%$][^=:\n]*:(?:[^=]|$)`)

func (n need) isDefinedIn(checkout fs.FS, folder string) (bool, error) {
	for scripts := range n.runner.ScriptFolders {
		files, err := fs.Glob(checkout, path.Join(folder, scripts, strings.ReplaceAll(n.script, ":", "/"))+"*")
		if len(files) > 0 || err != nil {
			return true, err
		}
	}

	for manifest := range n.runner.Manifests {
		files, err := fs.Glob(checkout, path.Join(folder, manifest))
		if err != nil {
			return false, err
		}

		for _, file := range files {
			if info, err := fs.Stat(checkout, file); err != nil || !info.Mode().IsRegular() || info.Size() > maxManifestBytes {
				return true, err
			}

			text, err := fs.ReadFile(checkout, file)
			if err != nil || definesName(string(text), n.script) || includesOthers.MatchString(string(text)) {
				return true, err
			}
		}
	}
	return false, nil
}

// definesName reports whether a manifest has a name, and not merely a longer one such as test:unit. It errs on the side of yes.
func definesName(manifest, name string) bool {
	for _, word := range strings.FieldsFunc(manifest, func(r rune) bool { return strings.ContainsRune(" \t\r\n\"'[]{},=@", r) }) {
		if strings.TrimPrefix(strings.TrimRight(word, ":"), "tasks.") == name {
			return true
		}
	}
	return false
}

func exists(checkout fs.FS, file string) (bool, error) {
	_, err := fs.Stat(checkout, file)
	if errors.Is(err, fs.ErrNotExist) {
		return false, nil
	}
	return true, err
}
