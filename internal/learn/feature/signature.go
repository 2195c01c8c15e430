package feature

import (
	"regexp"
	"strings"

	"github.com/nightlearn/nightlearn/internal/model"
)

const (
	maxSignature = 200
	// The cause stands near the start or the end of long output.
	edgeLines = 40
)

var (
	colours = regexp.MustCompile(`\x1b\[[0-9;?]*[A-Za-z]`)
	// noise is a line that every failure has, or a tally.
	noise = regexp.MustCompile(`(?i)^(?:(?:error: )?(?:command |process )?(?:exit(?:ed)?|failed|returned)(?: with)?(?: exit)?(?: code| status)?:? -?\d+\.?|traceback \(.*|[^\pL]*|[=_*-]{3,}.*|failed \(.*\)|.*complete log of this run.*)$`)
	cause = regexp.MustCompile(`(?i)not found|no such|no module|cannot|can't|could not|couldn't|unable to|denied|missing|not recognized|unknown|unrecognized|undefined|not defined|does ?n[o']t exist|refused|timed out|not installed|not permitted|invalid|unsupported|requires?\b`)
	alarm = regexp.MustCompile(`(?i)error|exception|fatal|panic|fail|ERR!`)
	// thrown is an exception's own line, as opposed to the source lines quoted above it.
	thrown = regexp.MustCompile(`^(?:E\s+)?[\w.]*(?:Error|Exception)\b`)

	// speaker is the shell or interpreter that printed the message. It differs from machine to machine.
	speaker = regexp.MustCompile(`^(?:(?:\S*/\S+|-?(?:ba|z|da)?sh|python[\d.]*|\(eval\)):(?: ?(?:line )?\d+:)? |E\s+|Error: |npm (?:ERR!|error) )+`)
	masks   = []struct {
		pattern *regexp.Regexp
		with    string
	}{
		{regexp.MustCompile(`\b[a-z]+://[^\s'"]+`), "<url>"},
		{regexp.MustCompile(`(^|[\s'"(=\[])(?:(?:[A-Za-z]:\\|~?/|\.\.?/)[\w.@+/\\-]+|[\w.-]+(?:/[\w.@+-]+)*/[\w@+-]+\.\w+)`), "$1<path>"},
		{regexp.MustCompile(`\b(?:0x[0-9a-fA-F]+|[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}|[0-9a-f]{7,}\d[0-9a-f]*|\d[0-9a-f]{6,})\b`), "<hash>"},
		{regexp.MustCompile(`\b\d+(?:\.\d+)*(?:m?s)?\b`), "<n>"},
	}
	quoted = regexp.MustCompile("(^|[^\\pL])(?:'[^']*'|\"[^\"]*\"|`[^`']*[`']|‘[^’]*’)")
)

// Signature reduces an error's output to its most telling line, with paths, numbers and hashes masked.
// It is empty when no line tells anything.
func Signature(output string) string {
	best, bestScore := "", 0
	// Tracebacks end with the cause; compilers and most tools start with it.
	lastWins := strings.Contains(output, "Traceback") || strings.Contains(output, "  File \"")
	for _, line := range tellingLines(output) {
		score := 1
		switch {
		case thrown.MatchString(line) && lastWins:
			score = 4
		case cause.MatchString(line):
			score = 3
		case alarm.MatchString(line):
			score = 2
		}
		if score > bestScore || score == bestScore && (lastWins || score == 1) {
			best, bestScore = line, score
		}
	}
	return mask(best)
}

// Signatures returns the exact and the general signature of every line, to match a new error against known ones.
func Signatures(output string) []string {
	var all []string
	for _, line := range tellingLines(output) {
		exact := mask(line)
		all = append(all, exact, General(exact))
	}
	return model.Set(all...)
}

// General also masks a signature's quoted names, for errors that are alike whatever they name.
func General(signature string) string { return quoted.ReplaceAllString(signature, "$1<name>") }

func tellingLines(output string) []string {
	lines := strings.FieldsFunc(output, func(r rune) bool { return r == '\n' || r == '\r' })
	if len(lines) > 2*edgeLines {
		lines = append(lines[:edgeLines], lines[len(lines)-edgeLines:]...)
	}
	var telling []string
	for _, line := range lines {
		line = strings.TrimSpace(colours.ReplaceAllString(model.Shorten(line, 4*maxSignature), ""))
		if !noise.MatchString(line) {
			telling = append(telling, line)
		}
	}
	return telling
}

func mask(line string) string {
	line = speaker.ReplaceAllString(line, "")
	for _, m := range masks {
		line = m.pattern.ReplaceAllString(line, m.with)
	}
	return model.Shorten(strings.Join(strings.Fields(line), " "), maxSignature)
}
