package capture

import (
	"slices"
	"strings"

	"github.com/nightlearn/nightlearn/client/wire"
	"github.com/nightlearn/nightlearn/internal/ingest/redact"
	"github.com/nightlearn/nightlearn/internal/model"
	"github.com/nightlearn/nightlearn/internal/sys/lazyregexp"
)

// MaxAddedBytes is how much a step keeps of the lines that it adds to one file.
const MaxAddedBytes = 32 << 10

// The arguments in which edit tools take the text before and after the change.
var (
	oldTextKeys = []string{"old_string", "oldString", "old_str", "oldText"}
	newTextKeys = []string{"new_string", "newString", "new_str", "newText", "new_source", "content", "file_text", "insert_text"}
)

var (
	secretFile = lazyregexp.New(`(?i)(?:^|[/\\])(?:\.env(?:rc|\.[\w.-]+)?|\.(?:npmrc|netrc|pypirc|pgpass|git-credentials|dev\.vars)|id_(?:rsa|ecdsa|ed25519)|` +
		`\.?(?:credentials|secrets?)(?:\.(?:json|ya?ml|toml|txt))?|[^/\\]+\.(?:env|pem|key|tfvars))$`)
	exampleFile = lazyregexp.New(`(?i)\.(?:example|sample|template|dist)$`)
)

// AddedLines returns the lines that a tool call adds to each file, as its arguments spell them.
// A call that writes a whole file adds all of its lines. The shell counts where it applies a patch, or writes a here-document.
func AddedLines(tool string, input any) []wire.Addition {
	arguments, isObject := input.(map[string]any)
	if !IsEdit(tool) {
		command := firstText(arguments, "command", "cmd")
		if strings.Contains(command, "apply_patch") || strings.Contains(command, "applypatch") {
			return addedByPatch(command)
		}
		return addedByHereDocuments(command)
	}

	if !isObject {
		patch, _ := input.(string)
		return addedByPatch(patch)
	}
	if patch := firstText(arguments, "patchText", "patch", "input", "diff", "command"); len(patchedFiles(patch)) > 0 {
		return addedByPatch(patch)
	}

	lines := addedByChange(arguments)
	changes, _ := arguments["edits"].([]any)
	for _, item := range changes {
		change, _ := item.(map[string]any)
		lines = append(lines, addedByChange(change)...)
	}
	return Addition(fileOf(arguments), lines)
}

// Addition returns a list that holds the lines added to one file, or an empty list if there are none.
func Addition(file string, lines []string) []wire.Addition {
	text := strings.Join(lines, "\n")
	if file == "" || strings.TrimSpace(text) == "" {
		return nil
	}

	text, isCut := keptLines(file, text)
	return []wire.Addition{{File: strings.Clone(model.Shorten(file, maxScript)), Text: strings.Clone(text), Cut: isCut}}
}

// keptLines returns what is stored of the lines that are added to a file. That is none of a file which is meant for secrets.
func keptLines(file, text string) (kept string, isCut bool) {
	if secretFile.MatchString(file) && !exampleFile.MatchString(file) {
		return "", text != ""
	}
	return firstLines(text, MaxAddedBytes)
}

// firstLines keeps the whole lines that fit in a limit, since a part of a line could match a lesson that the line does not.
func firstLines(text string, limit int) (kept string, isCut bool) {
	if len(text) <= limit {
		return text, false
	}

	text = redact.Text(text)
	if len(text) <= limit {
		return text, false
	}
	return text[:max(0, strings.LastIndexByte(text[:limit+1], '\n'))], true
}

func firstText(arguments map[string]any, names ...string) string {
	for _, name := range names {
		if text, _ := arguments[name].(string); text != "" {
			return text
		}
	}
	return ""
}

func fileOf(arguments map[string]any) string {
	return firstText(arguments, model.Filter(model.SortedKeys(arguments), isPathKey)...)
}

// addedByChange returns the lines of a replacement that the replaced text did not have.
func addedByChange(change map[string]any) (added []string) {
	before := map[string]int{}
	for line := range strings.Lines(firstText(change, oldTextKeys...)) {
		before[withoutLineEnd(line)]++
	}

	for line := range strings.Lines(firstText(change, newTextKeys...)) {
		line = withoutLineEnd(line)
		if before[line] > 0 {
			before[line]--
		} else {
			added = append(added, line)
		}
	}
	return added
}

// addedByPatch reads the patches in a text, which are in the format of apply_patch or are unified diffs.
func addedByPatch(text string) (additions []wire.Addition) {
	var files []string
	lines := map[string][]string{}

	file := ""
	for line := range strings.Lines(text) {
		switch named := patchedFiles(line); {
		case len(named) > 0:
			file = named[0]
			files = append(files, file)
		case strings.HasPrefix(line, "*** End Patch"):
			file = ""
		case strings.HasPrefix(line, "+"):
			lines[file] = append(lines[file], withoutLineEnd(line[1:]))
		}
	}

	slices.Sort(files)
	for _, file := range slices.Compact(files) {
		additions = append(additions, Addition(file, lines[file])...)
	}
	return additions
}

func withoutLineEnd(line string) string { return strings.TrimRight(line, "\r\n") }

// boundAdditions cuts the added lines of a decoded step to their limit, and reports whether that changed any.
func boundAdditions(step map[string]any) (changed bool) {
	additions, _ := step["added_lines"].([]any)
	for _, item := range additions {
		addition, _ := item.(map[string]any)
		if text, isCut := keptLines(firstText(addition, "file"), firstText(addition, "text")); isCut {
			addition["text"] = text
			addition["cut"] = true
			changed = true
		}
	}
	return changed
}
