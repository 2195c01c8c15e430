package capture

import (
	"slices"
	"strings"

	"github.com/nightlearn/nightlearn/internal/sys/lazyregexp"
)

var (
	editTool = lazyregexp.New(`(?i)(?:^|__|[./])(?:(?:multi|notebook)?_?edit|(?:apply_?)?patch|apply_diff|write|replace|search_replace|` +
		`str_?replace\w*|(?:edit|write|create)_(?:to_)?file|replace_(?:string_)?in_file)$`)
	// quoteStart ends where an edit tool's message begins to quote the source on the same line.
	quoteStart = lazyregexp.New("(?i)\\bString:|(?:old_?str(?:ing)?|find context|hunk at line \\d+,|not found(?: in \\S+)?:|match for(?: edit)?:) +[`'\"]")
	exitLine   = lazyregexp.New(`^Exit code -?\d+\n`)
	patchFile  = lazyregexp.New(`(?m)^(?:\*\*\* (?:(?:Add|Update|Delete) File|Move to): |\+\+\+ b/)(.+?)\r?$`)
)

// quotingMessages mark a failed edit under any tool's name, as when a patch is applied from the shell.
var quotingMessages = []string{
	"String to replace not found", "matches of the string to replace", "Failed to find expected lines", "Failed to find context",
	"apply_patch verification failed", "No replacement was performed",
}

// IsEdit reports whether a tool's name is that of one which changes files.
func IsEdit(action string) bool {
	return editTool.MatchString(action)
}

// WithoutSource returns a step's error up to where it quotes the source text of a failed edit.
func WithoutSource(action, failure string) string {
	start := messageStart(action, failure)
	if start < 0 {
		return failure
	}

	message, _, _ := strings.Cut(failure[start:], "\n")
	if quote := quoteStart.FindStringIndex(message); quote != nil {
		message = strings.TrimSuffix(message[:quote[1]], "String:")
		message = strings.TrimRight(message, " ,`'\"")
	}
	return failure[:start] + message
}

// messageStart finds the line on which an edit tool says what went wrong, or returns -1.
func messageStart(action, failure string) int {
	if IsEdit(action) {
		rest := failure[len(exitLine.FindString(failure)):]
		rest = strings.TrimPrefix(rest, "ERROR:\n")
		return len(failure) - len(strings.TrimLeft(rest, " \r\n"))
	}

	start := -1
	for _, message := range quotingMessages {
		at := strings.Index(failure, message)
		if at >= 0 && (start < 0 || at < start) {
			start = at
		}
	}
	return start
}

// EditedFiles reduces an edit's arguments to the paths that they name. Those of a patch are listed under "files".
func EditedFiles(input any) map[string]any {
	arguments, isObject := input.(map[string]any)
	if !isObject {
		arguments = map[string]any{"patch": input}
	}

	kept := map[string]any{}
	var files []string
	for key, value := range arguments {
		text, isText := value.(string)
		switch {
		case key == "files" && isListOfText(value), isText && isPathKey(key):
			kept[key] = value
		case isText:
			files = append(files, patchedFiles(text)...)
		}
	}

	slices.Sort(files)
	var list []any
	for _, file := range slices.Compact(files) {
		list = append(list, file)
	}

	if list != nil {
		kept["files"] = list
	}
	return kept
}

func isPathKey(key string) bool {
	key = strings.ToLower(key)
	return strings.HasSuffix(key, "path") || strings.HasSuffix(key, "file") || key == "filename"
}

func isListOfText(value any) bool {
	list, isList := value.([]any)
	return isList && !slices.ContainsFunc(list, func(item any) bool {
		_, isText := item.(string)
		return !isText
	})
}

func patchedFiles(patch string) (files []string) {
	for line := range strings.Lines(patch) {
		if !strings.HasPrefix(line, "*** ") && !strings.HasPrefix(line, "+++ ") {
			continue
		}
		if match := patchFile.FindStringSubmatch(line); match != nil {
			files = append(files, strings.Clone(match[1]))
		}
	}
	return files
}
