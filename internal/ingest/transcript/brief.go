package transcript

import (
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/nightlearn/nightlearn/internal/ingest/capture"
	"github.com/nightlearn/nightlearn/internal/ingest/redact"
)

// MaxReply is how many bytes a run keeps of its final reply.
const MaxReply = 4000

// What a run keeps, in bytes unless the name says otherwise.
const (
	maxPrompt        = 2000
	maxCorrection    = 1000
	maxCommand       = 4000
	maxArgument      = 300
	maxListItems     = 10
	maxArgumentDepth = 3
	errorEdge        = 1500
)

var (
	// ShellTools are the names under which the agents run a command line.
	ShellTools = []string{"Bash", "PowerShell", "bash", "shell", "shell_command", "local_shell", "exec_command", "container.exec", "run_shell_command"}
	// contentKeys hold the contents of files, under whatever tool.
	contentKeys = []string{"content", "old_string", "new_string", "oldString", "newString", "new_source", "file_text"}
)

// Brief keeps what a lesson could be about of a tool's arguments, and not the contents of files.
func Brief(tool string, input any) any {
	arguments, isObject := input.(map[string]any)
	switch {
	case input == nil:
		return nil
	case isObject && slices.Contains(ShellTools, tool):
		return briefCommand(arguments)
	case capture.IsEdit(tool):
		return briefEdit(input)
	default:
		return briefValue(input, maxArgumentDepth)
	}
}

func briefEdit(input any) map[string]any {
	paths := capture.EditedFiles(input)
	for key, value := range paths {
		if path, isText := value.(string); isText {
			paths[key] = shorten(path, maxCommand)
		}
	}
	return paths
}

func briefCommand(arguments map[string]any) map[string]any {
	kept := map[string]any{}
	for _, key := range []string{"command", "cmd"} {
		if command, given := arguments[key].(string); given {
			kept[key] = shorten(withoutPatch(command), maxCommand)
		}
	}

	for _, key := range []string{"directory", "dir_path", "working_directory", "workdir"} {
		if dir, given := arguments[key].(string); given && dir != "" {
			kept["workdir"] = shorten(dir, maxCommand)
		}
	}

	// Codex runs the same command again outside its sandbox, and only this tells the two apart.
	if permissions := arguments["sandbox_permissions"]; permissions == "require_escalated" {
		kept["sandbox_permissions"] = "require_escalated"
	}
	return kept
}

// withoutPatch leaves only the headers of a patch that a command line holds.
func withoutPatch(command string) string {
	before, patch, found := strings.Cut(command, "*** Begin Patch")
	if !found {
		return command
	}
	patch, after, _ := strings.Cut(patch, "*** End Patch")

	var headers strings.Builder
	for line := range strings.Lines(patch) {
		if strings.HasPrefix(line, "*** ") {
			headers.WriteString(line)
		}
	}
	return before + "*** Begin Patch\n" + headers.String() + "*** End Patch" + after
}

// briefValue returns nil for a value that is too long or too deep to keep.
func briefValue(value any, depth int) any {
	switch v := value.(type) {
	case string:
		return shorten(v, maxArgument)
	case []any:
		if depth == 0 || len(v) > maxListItems {
			return nil
		}
		kept := []any{}
		for _, item := range v {
			if short := briefValue(item, depth-1); short != nil {
				kept = append(kept, short)
			}
		}

		return kept
	case map[string]any:
		if depth == 0 {
			return nil
		}
		kept := map[string]any{}
		for key, item := range v {
			short := briefValue(item, depth-1)
			if short != nil && !slices.Contains(contentKeys, key) {
				kept[strings.Clone(key)] = short
			}
		}

		return kept
	default:
		return value
	}
}

// Clip keeps both ends of a long error, where its cause is.
func Clip(output string) string {
	if len(output) <= 2*errorEdge {
		return output
	}
	return redact.Shorten(output, errorEdge) + "\n" + redact.Tail(output, errorEdge)
}

// TextOf reads a message's content: a string, or blocks of which some have text.
func TextOf(content gjson.Result) string {
	switch {
	case content.IsObject():
		return TextOf(content.Get("text")) + TextOf(content.Get("content"))
	case content.IsArray():
		var parts []string
		for _, part := range content.Array() {
			parts = append(parts, TextOf(part))
		}
		return strings.TrimSpace(strings.Join(parts, "\n"))
	default:
		return content.Str
	}
}

// Element returns the text of the first <name> element in a message, or "".
func Element(text, name string) string {
	_, rest, found := strings.Cut(text, "<"+name+">")
	if !found {
		return ""
	}
	inner, _, _ := strings.Cut(rest, "</"+name+">")
	return strings.TrimSpace(inner)
}

// WithoutElements removes what a client wraps in tags and adds to a message.
func WithoutElements(text string, names ...string) string {
	for _, name := range names {
		for {
			before, rest, opened := strings.Cut(text, "<"+name+">")
			_, after, closed := strings.Cut(rest, "</"+name+">")
			if !opened || !closed {
				break
			}
			text = before + after
		}
	}
	return strings.TrimSpace(text)
}

// HasAnyPrefix reports whether a text starts with one of the prefixes.
func HasAnyPrefix(text string, prefixes ...string) bool {
	return slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(text, prefix) })
}
