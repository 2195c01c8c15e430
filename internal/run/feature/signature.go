package feature

import (
	"path"
	"slices"
	"strings"

	"github.com/nightlearn/nightlearn/internal/model"
	"github.com/nightlearn/nightlearn/internal/sys/lazyregexp"
)

const (
	maxSignature = 200
	// The cause stands near the start or the end of long output.
	edgeLines = 40
)

var (
	colours = lazyregexp.New(`\x1b\[[0-9;?]*[A-Za-z]`)
	// taskName is what a task runner puts before each line of a task's output.
	taskName = lazyregexp.New(`^\[[\w:/.-]+\] +`)
	// noise is a line that every failure has, a tally, a stack frame or a suggestion.
	noise = lazyregexp.New(`(?i)^(?:(?:error: )?(?:command |process )?(?:exit(?:ed)?|failed|returned)(?: with)?(?: exit)?(?: code| status)?:? -?\d+\.?|` +
		`traceback \(.*|[^\pL]*|[=_*-]{3,}.*|failed \(.*\)|.*complete log of this run.*|(?:error )?task failed|fail(?:\s.*)?|elifecycle.*|` +
		`at .*[:(].*|from \S+:\d+:in .*|file ".*|(?:raise|throw) .*|hint: .*|ok\s.*|warn(?:ing)?\b.*|\$ .*)$`)

	// speaker is the shell or interpreter that printed the message. It differs from machine to machine.
	speaker = lazyregexp.New(`^(?:(?:\S*/\S+|-?(?:ba|z|da)?sh|python[\d.]*|\(eval\)):(?: ?(?:line )?\d+:)? |E\s+|Error: |npm (?:ERR!|error) )+`)

	// bareReason is a system's message, which means nothing without the name before it.
	bareReason = lazyregexp.New(`(?i)^(?:(?:command )?not found|permission denied|no such file or directory)$`)

	address    = lazyregexp.New(`\b[a-z]+://[^\s'"]+`)
	filePath   = lazyregexp.New(`(^|[\s'"(=\[\x60])((?:[A-Za-z]:\\|~?/|\.\.?/)[\w.@+/\\-]+|[\w.-]+(?:/[\w.@+-]+)*/[\w@+-]+\.\w+)`)
	hash       = lazyregexp.New(`\b(?:0x[0-9a-fA-F]+|[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}|[0-9a-f]{7,}\d[0-9a-f]*|\d[0-9a-f]{6,})\b`)
	number     = lazyregexp.New(`\b\d+(?:\.\d+)*(?:m?s)?\b`)
	namedPath  = lazyregexp.New(`<path>/(?:[\w.@+-]|<n>|<hash>)+`)
	quotedName = lazyregexp.New("(^|[^\\pL])(?:'[^']*'|\"[^\"]*\"|`[^`']*[`']|‘[^’]*’)")
)

// Signature reduces an error's output to its most telling line, with paths, numbers and hashes masked.
// It is empty when no line tells anything.
func Signature(output string) string {
	lines, _ := readError(output)
	if len(lines) == 0 {
		return ""
	}
	return WithoutFileNames(lines[0])
}

// Signatures returns every line of an error in each of its forms, to match a new error against known ones.
func Signatures(output string) []string {
	var all []string
	for _, line := range edges(output) {
		if !noise.MatchString(line) {
			all = append(all, Forms(mask(line))...)
		}
	}
	return model.Set(all...)
}

// Forms returns a masked line as it is, without the names of files, and without quoted names either.
func Forms(line string) []string {
	plain := WithoutFileNames(line)
	return slices.Compact([]string{line, plain, General(plain)})
}

// General also masks a signature's quoted names, for errors that are alike whatever they name.
func General(signature string) string {
	if !strings.ContainsAny(signature, "'\"`‘") {
		return signature
	}
	return quotedName.ReplaceAllString(signature, "$1<name>")
}

// WithoutFileNames masks the whole of each path in a masked line.
func WithoutFileNames(line string) string {
	if !strings.Contains(line, "<path>/") {
		return line
	}
	return namedPath.ReplaceAllString(line, "<path>")
}

var maskNames = strings.NewReplacer("<path>", " ", "<url>", " ", "<hash>", " ", "<n>", " ", "<name>", " ")

// WithoutMasks returns the parts of a signature that every error with it spells out.
func WithoutMasks(signature string) string { return maskNames.Replace(signature) }

// edges returns the first and the last lines of an output, cleaned.
func edges(output string) []string {
	lines := strings.FieldsFunc(output, func(r rune) bool { return r == '\n' || r == '\r' })
	if len(lines) > 2*edgeLines {
		lines = slices.Delete(lines, edgeLines, len(lines)-edgeLines)
	}

	for i, line := range lines {
		lines[i] = cleanLine(model.Shorten(line, 2*maxSignature))
	}
	return lines
}

func cleanLine(line string) string {
	if strings.Contains(line, "\x1b") {
		line = colours.ReplaceAllString(line, "")
	}
	return strings.TrimSpace(line)
}

func withoutTaskName(line string) string {
	if !strings.HasPrefix(line, "[") {
		return line
	}
	return line[len(taskName.FindString(line)):]
}

// withoutSpeaker drops the shell or interpreter before a message, but not the program that the message is about.
func withoutSpeaker(line string) string {
	said := line[len(speaker.FindString(line)):]
	if len(said) == len(line) || !bareReason.MatchString(said) {
		return said
	}

	names := strings.Split(strings.TrimSuffix(line, ": "+said), ": ")
	return path.Base(names[len(names)-1]) + ": " + said
}

// mask replaces what differs from one occurrence of an error to the next. Of a path it keeps the last part.
func mask(line string) string {
	line = withoutSpeaker(line)
	line = address.ReplaceAllString(line, "<url>")

	line = filePath.ReplaceAllStringFunc(line, func(match string) string {
		parts := filePath.FindStringSubmatch(match)
		before := parts[1]
		file := strings.ReplaceAll(parts[2], `\`, "/")
		if name := path.Base(file); name != "/" && Home(file) != strings.TrimSuffix(file, "/") {
			return before + "<path>/" + name
		}
		return before + "<path>"
	})

	line = hash.ReplaceAllString(line, "<hash>")
	line = number.ReplaceAllString(line, "<n>")
	return model.Shorten(strings.Join(strings.Fields(line), " "), maxSignature)
}
