package feature

import (
	"cmp"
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
	// keptLines is how many of an error's lines are learned from.
	keptLines = 3
)

var (
	colours = lazyregexp.New(`\x1b\[[0-9;?]*[A-Za-z]`)
	// taskName is what a task runner puts before each line of a task's output.
	taskName = lazyregexp.New(`^\[[\w:/.-]+\] +`)
	// noise is a line that every failure has, a tally, a stack frame or a suggestion.
	noise = lazyregexp.New(`(?i)^(?:(?:error: )?(?:command |process )?(?:exit(?:ed)?|failed|returned)(?: with)?(?: exit)?(?: code| status)?:? -?\d+\.?|` +
		`traceback \(.*|[^\pL]*|[=_*-]{3,}.*|failed \(.*\)|.*complete log of this run.*|(?:error )?task failed|fail(?:\s.*)?|elifecycle.*|` +
		`at .*[:(].*|file ".*|(?:raise|throw) .*|hint: .*|ok\s.*|warn(?:ing)?\b.*|\$ .*)$`)

	cause = lazyregexp.New(`(?i)not found|no such|no module|no matches|no rule|cannot|can't|could not|couldn't|unable to|denied|missing|not recognized|` +
		`unknown|unrecognized|undefined|not defined|does ?n[o']t exist|refused|timed out|not installed|not permitted|invalid|unsupported|requires?\b|` +
		`not (?:a )?valid|not provided|not trusted|already in use|format error`)
	alarm = lazyregexp.New(`(?i)error|exception|fatal|panic|fail|ERR!`)
	// spoken is a line that a program signs with its name.
	spoken = lazyregexp.New(`^[a-z][\w.-]*: \S+ \S`)
	// thrown is an exception's own line, as opposed to the source lines quoted above it.
	thrown = lazyregexp.New(`^(?:E\s+)?[\w.]*(?:Error|Exception)\b`)
	// quotedSource is a line of a search result or a listing, which a failed chain may have printed before its error.
	quotedSource = lazyregexp.New(`^(?:\S+[:-])?\d+[:-](?:\s{2}|\t|[a-z/}])|^\d+\s*[\t|│]`)

	// finding is a line that reports on the code. Mending it is the agent's work, and no mistake.
	finding = lazyregexp.New(`^--- FAIL|^FAIL(?:ED)?:? \S*(?:::|test_)|^ERROR: test|^FAILED \(|^not ok\b|^panic[:(]|^CONFLICT|^\[FAIL\]|\[(?:build failed|FAIL)\]$|` +
		`(?i:\bassert(?:ion)?(?:error)?\b|^expect(?:ed:|\()|\b[1-9]\d* (?:failed|failing|failures?|issues?|problems?)\b|^# fail [1-9])|` +
		`^(?:E\s+)?(?:Syntax|Indentation|Name|Type|Attribute|Key|Value|Index|Reference|Recursion|UnboundLocal|ZeroDivision|NoMethod)Error\b|` +
		`^\S+\.\w+(?::\d+:\d+:|:\d+: (?:fatal )?error|\(\d+,\d+\):)|\berror(?: TS\d+|\[E\d+\])|^\d+:\d+\s+error\b`)

	// speaker is the shell or interpreter that printed the message. It differs from machine to machine.
	speaker = lazyregexp.New(`^(?:(?:\S*/\S+|-?(?:ba|z|da)?sh|python[\d.]*|\(eval\)):(?: ?(?:line )?\d+:)? |E\s+|Error: |npm (?:ERR!|error) )+`)

	// bareReason is a system's message, which means nothing without the name before it.
	bareReason = lazyregexp.New(`(?i)^(?:(?:command )?not found|permission denied|no such file or directory)$`)

	address    = lazyregexp.New(`\b[a-z]+://[^\s'"]+`)
	filePath   = lazyregexp.New(`(^|[\s'"(=\[])((?:[A-Za-z]:\\|~?/|\.\.?/)[\w.@+/\\-]+|[\w.-]+(?:/[\w.@+-]+)*/[\w@+-]+\.\w+)`)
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

// NamesCause reports whether a line says why something could not be done.
func NamesCause(line string) bool { return cause.MatchString(line) }

// SaysWhatFailed reports whether a line is worded as an error, and is not merely the last that a failed call printed.
func SaysWhatFailed(line string) bool { return scoreOf(line, false) > plainLine }

// WithoutFileNames masks the whole of each path in a masked line.
func WithoutFileNames(line string) string {
	if !strings.Contains(line, "<path>/") {
		return line
	}
	return namedPath.ReplaceAllString(line, "<path>")
}

// readError returns the most telling lines of an error, masked and best first, and whether it reports on the code.
func readError(output string) (lines []string, isFinding bool) {
	type scored struct {
		line  string
		score int
	}

	// Tracebacks end with the cause; compilers and most tools start with it.
	isTraceback := strings.Contains(output, "Traceback") || strings.Contains(output, "  File \"")

	var candidates []scored
	for _, line := range edges(output) {
		line = withoutTaskName(line)
		isFinding = isFinding || finding.MatchString(line)
		if !noise.MatchString(line) {
			candidates = append(candidates, scored{line, scoreOf(line, isTraceback)})
		}
	}

	if len(candidates) == 0 {
		return nil, isFinding
	}

	best := slices.MaxFunc(candidates, func(a, b scored) int { return a.score - b.score }).score
	if isTraceback || best <= plainLine {
		slices.Reverse(candidates)
	}
	slices.SortStableFunc(candidates, func(a, b scored) int { return cmp.Compare(b.score, a.score) })

	for _, candidate := range candidates {
		if len(lines) == keptLines || len(lines) > 0 && candidate.score < causeLine {
			break
		}
		if masked := mask(candidate.line); masked != "" && !slices.Contains(lines, masked) {
			lines = append(lines, masked)
		}
	}
	return lines, isFinding
}

// How much a line tells, from least to most.
const (
	sourceLine = iota
	plainLine
	spokenLine
	alarmLine
	causeLine
	thrownLine
)

func scoreOf(line string, isTraceback bool) int {
	switch {
	case quotedSource.MatchString(line):
		return sourceLine
	case isTraceback && thrown.MatchString(line):
		return thrownLine
	case cause.MatchString(line):
		return causeLine
	case alarm.MatchString(line):
		return alarmLine
	case spoken.MatchString(line):
		return spokenLine
	default:
		return plainLine
	}
}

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
