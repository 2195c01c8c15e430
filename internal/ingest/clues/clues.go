// Package clues gathers what a conversation shows about the repository that it worked in, for when its folder is gone.
package clues

import (
	"cmp"
	"path/filepath"
	"slices"
	"strings"

	"github.com/nightlearn/nightlearn/client/wire"
	"github.com/nightlearn/nightlearn/internal/run/shell"
	"github.com/nightlearn/nightlearn/internal/sys/lazyregexp"
)

// These bound each list of clues.
const (
	maxNames = 20
	maxFiles = 100
)

var (
	pushedTo    = lazyregexp.New(`(?m)^To (\S+)\r?$`)
	fetchedFrom = lazyregexp.New(`(?m)^From (\S+:\S+)\r?$`)
	pullRequest = lazyregexp.New(`(?m)^(https://\S+?)/(?:pull|-/merge_requests)/\d+\r?$`)
	madeCommit  = lazyregexp.New(`(?m)^\[[^\]\n]+ ([0-9a-f]{7,64})\] `)
	// listedCommit is a line of git log, in its long form or its short one.
	listedCommit = lazyregexp.New(`(?m)^(?:commit |[*| ]*)([0-9a-f]{7,64})(?: |\r?$)`)
	// trackedPath is a path that git prints from the top of the tree, wherever it is run.
	trackedPath = lazyregexp.New(`(?m)^(?:diff --git a/\S+ b/| create mode \d+ )(\S+)\r?$`)
	// elsewhereFlag points git or gh at another repository.
	elsewhereFlag = lazyregexp.New(`^(?:-R|--repo|--git-dir|--work-tree|GIT_DIR|GH_REPO)(?:=|$)`)
)

// Clues is what one conversation shows about the repository in one folder.
type Clues struct {
	// Origins are the addresses that the log gives for the repository, or that a push to origin printed.
	Origins []string
	// Linked are the addresses of pull requests' repositories and of fetches, which may be another repository's.
	Linked []string
	// OwnCommits were made or checked out in the folder, and SeenCommits were listed there.
	OwnCommits, SeenCommits []string
	Branches                []string
	// Files are the absolute paths of files that were read or edited.
	Files []string
	// Tracked are paths from the top of the tree.
	Tracked []string
}

// Add takes in the clues of another conversation, or of another part of this one.
func (c *Clues) Add(other Clues) {
	add(&c.Origins, maxNames, other.Origins...)
	add(&c.Linked, maxNames, other.Linked...)
	add(&c.OwnCommits, maxNames, other.OwnCommits...)
	add(&c.SeenCommits, maxNames, other.SeenCommits...)
	add(&c.Branches, maxNames, other.Branches...)
	add(&c.Files, maxFiles, other.Files...)
	add(&c.Tracked, maxFiles, other.Tracked...)
}

// add copies its values, so that they do not keep a whole log in memory.
func add(list *[]string, limit int, values ...string) {
	for _, value := range values {
		if value != "" && len(*list) < limit && !slices.Contains(*list, value) {
			*list = append(*list, strings.Clone(value))
		}
	}
}

// OfRun returns the clues in the steps of a run. Remote is the address that its log names, if any.
func OfRun(run *wire.Experience, remote string) Clues {
	var c Clues
	add(&c.Origins, maxNames, remote)

	dir := run.Context.WorkingDir
	for _, step := range run.Steps {
		arguments, _ := step.Input.(map[string]any)
		text := func(key string) string {
			value, _ := arguments[key].(string)
			return value
		}
		startedIn := cmp.Or(text("workdir"), step.WorkingDir, dir)

		if script := cmp.Or(text("command"), text("cmd")); script != "" {
			if output, _ := step.Output.(string); startedIn == dir {
				c.noteCommand(dir, script, cmp.Or(output, step.Error))
			}
		} else if step.Error == "" {
			c.noteFiles(startedIn, arguments)
		}
	}
	return c
}

func (c *Clues) noteFiles(dir string, arguments map[string]any) {
	edited, _ := arguments["files"].([]any)
	for _, value := range append(slices.Clip(edited), arguments["file_path"], arguments["filePath"], arguments["absolute_path"]) {
		path, _ := value.(string)
		if path != "" && !filepath.IsAbs(path) {
			path = filepath.Join(dir, path)
		}
		add(&c.Files, maxFiles, path)
	}
}

// noteCommand reads what git and gh printed, unless the script may have left the folder's repository.
func (c *Clues) noteCommand(dir, script, output string) {
	if output == "" || !mentionsGit(script) {
		return
	}

	commands := shell.Parse(script)
	if slices.ContainsFunc(commands, func(command shell.Command) bool { return leaves(dir, command) }) {
		return
	}

	note := func(list *[]string, limit int, pattern *lazyregexp.Regexp) {
		for _, match := range pattern.FindAllStringSubmatch(output, limit) {
			add(list, limit, match[1])
		}
	}

	for _, command := range commands {
		words := slices.DeleteFunc(slices.Clone(command.Words), func(word string) bool { return strings.HasPrefix(word, "-") })
		if len(words) < 2 {
			continue
		}

		switch words[0] + " " + words[1] {
		case "git push":
			if len(words) == 2 || words[2] == "origin" {
				note(&c.Origins, maxNames, pushedTo)
			}
		case "git fetch", "git pull":
			note(&c.Linked, maxNames, fetchedFrom)
		case "gh pr", "glab mr":
			if slices.Contains(words, "create") {
				note(&c.Linked, maxNames, pullRequest)
			}
		case "git commit":
			note(&c.OwnCommits, maxNames, madeCommit)
			note(&c.Tracked, maxFiles, trackedPath)
		case "git log":
			note(&c.SeenCommits, maxNames, listedCommit)
		case "git diff":
			if !slices.Contains(command.Words, "--relative") && !slices.Contains(command.Words, "--no-index") {
				note(&c.Tracked, maxFiles, trackedPath)
			}
		}
	}
}

func mentionsGit(script string) bool {
	return strings.Contains(script, "git ") || strings.Contains(script, "gh ") || strings.Contains(script, "glab ")
}

// leaves reports whether a command works in another folder, or on another repository.
func leaves(dir string, command shell.Command) bool {
	if to := shell.Unquote(command.Dir); to != "" && to != "." && filepath.Clean(to) != dir {
		return true
	}
	if slices.Contains(command.Words, "-C") || slices.Contains(command.Words, "pushd") {
		return true
	}
	return slices.ContainsFunc(slices.Concat(command.Words, command.Variables), elsewhereFlag.MatchString)
}
