package feature

import (
	"cmp"
	"slices"
	"strings"

	"github.com/nightlearn/nightlearn/internal/model"
	"github.com/nightlearn/nightlearn/internal/sys/lazyregexp"
)

// This file picks, from all that a failed call printed, the lines that say why it failed.

const (
	// keptLines is how many of an error's lines are learned from.
	keptLines = 3
	maxRemedy = 400
)

var (
	cause = lazyregexp.New(`(?i)not found|no such|no module|no matches|no rule|\bno (?:\w+ ){1,2}found|cannot|can't|could not|couldn't|unable to|denied|missing|` +
		`unknown|unrecognized|undefined|does ?n[o']t exist|refused|timed out|invalid|unsupported|require[sd]?\b|must (?:be|have)|format error|` +
		`not (?:a )?valid|not (?:recognized|defined|installed|permitted|provided|trusted|configured|allowed|set\b)|already in use|` +
		`unexpected (?:argument|parameter)|accepts at most|too many|exceeds|did not match|illegal option|^blocked|ambiguous|incompatible`)
	alarm = lazyregexp.New(`(?i)error|exception|fatal|panic|fail|ERR!`)
	// tagged is a line that its program marks as the error.
	tagged = lazyregexp.New(`^(?:E\s+)?(?:[\w.]*(?:Error|Exception)|error|fatal|FATAL|ERROR): +\S`)
	// spoken is a line that a program signs with its name.
	spoken = lazyregexp.New(`^[a-z][\w.-]*: \S+ \S`)
	// thrown is an exception's own line, as opposed to the source lines quoted above it.
	thrown = lazyregexp.New(`^(?:E\s+)?[\w.]*(?:Error|Exception)\b`)
	// quotedSource is a line of a search result, a listing or a JSON document, which a failed call may have printed with its error.
	quotedSource = lazyregexp.New(`^(?:\S+[:-])?\d+[:-](?:\s{2}|\t|[a-hj-z/}]|i[^n]|in\S)|^\d+\s*[\t|│]|^\{"(?:level|time)|^"(?:code|expected|received|status|type)": `)
	// banner is what a runner prints around any failure: a heading, a tally, or the word that something which it started has failed.
	banner = lazyregexp.New(`(?i)^#+ |^(?:found |summary: |✖ )?\d+ (?:errors?|warnings?|problems?|issues?)\b|^\w+:$|due to the following \w+:$|` +
		`(?:exited|failed) with (?:exit )?(?:code|status)|recipe \S+ failed|\*\*\* \[.*\] Error \d|could not compile|^\S+ while (?:importing|loading)|` +
		`lifecycle script .* failed|^(?:error: )?(?:build|tests?|task|command|job) fail(?:ed|ure)\b`)

	// finding is a line that reports on the code. Mending it is the agent's work, and no mistake.
	finding = lazyregexp.New(`^--- FAIL|^FAIL(?:ED)?:? \S*(?:::|test_)|^ERROR: test|^FAILED \(|^not ok\b|^panic[:(]|^CONFLICT|^\[FAIL\]|^\(fail\)|\[(?:build failed|FAIL)\]$|` +
		`(?i:\bassert(?:ion)?(?:error)?\b|^(?:error: )?expect(?:ed:|\()|\b[1-9]\d* (?:failed|failing|failures?|issues?|problems?|offenses?)\b|^# fail [1-9])|` +
		`^(?:E\s+)?(?:Syntax|Indentation|Name|Type|Attribute|Key|Value|Index|Reference|Recursion|UnboundLocal|ZeroDivision|NoMethod)Error\b|` +
		`^\S+\.\w+(?::\d+:\d+[: ]|:\d+:? (?:fatal )?(?:error|warning)|:\d+:? [A-Z]+\d+\b|\(\d+,\d+\):)|\berror(?: TS\d+|\[E\d+\])|^\d+:\d+\s+error\b`)

	// rejectsArguments is how a tool says that it was called wrongly, before it did anything.
	rejectsArguments = lazyregexp.New(`(?i)InputValidationError|input validation error|invalid arguments for tool|argument validation error`)

	// suggestion is where an error begins to say what to do about it.
	suggestion = lazyregexp.New(`(?i)(?:^|[.,;:?] +|\(|\bplease |\bor |\bcan |\bto )(?:did you mean|use|try|run|re-?run|retry|pass|add|set|install|consider)\b|\bto (?:fix|update|install)\b`)
)

// How much a line tells, from least to most.
const (
	sourceLine = iota
	plainLine
	bannerLine
	spokenLine
	alarmLine
	taggedLine
	causeLine
	thrownLine
)

func scoreOf(line string, isTraceback bool) int {
	switch {
	case quotedSource.MatchString(line):
		return sourceLine
	case banner.MatchString(line):
		return bannerLine
	case isTraceback && thrown.MatchString(line):
		return thrownLine
	case cause.MatchString(line):
		return causeLine
	case tagged.MatchString(line):
		return taggedLine
	case alarm.MatchString(line):
		return alarmLine
	case spoken.MatchString(line):
		return spokenLine
	default:
		return plainLine
	}
}

// NamesCause reports whether a line says why something could not be done.
func NamesCause(line string) bool { return scoreOf(line, false) == causeLine }

// isWordedAsError reports whether a line says that something failed, and is not merely the last that a failed call printed.
func isWordedAsError(line string) bool { return scoreOf(line, false) > bannerLine }

// saysWhatFailed reports whether any line of a failed call's output is worded as an error.
func saysWhatFailed(output string) bool {
	return slices.ContainsFunc(edges(output), func(line string) bool {
		line = withoutTaskName(line)
		return !noise.MatchString(line) && isWordedAsError(line)
	})
}

// IsBanner reports whether a masked line would be printed whatever had gone wrong.
func IsBanner(line string) bool { return banner.MatchString(strings.ReplaceAll(line, "<n>", "1")) }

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
		if len(lines) == keptLines || len(lines) > 0 && candidate.score < taggedLine {
			break
		}
		if masked := mask(candidate.line); masked != "" && !slices.Contains(lines, masked) {
			lines = append(lines, masked)
		}
	}
	return lines, isFinding
}

// remedyIn returns the parts of an error that say what to do about it. A line that ends in a colon goes on in the next.
func remedyIn(output string) string {
	var parts []string
	lines := edges(output)
	for i, line := range lines {
		at := suggestion.FindStringIndex(line)
		if at == nil || quotedSource.MatchString(line) {
			continue
		}

		parts = append(parts, strings.TrimLeft(line[at[0]:], ".,;:?( "))
		if strings.HasSuffix(line, ":") && i+1 < len(lines) {
			parts = append(parts, lines[i+1])
		}
	}
	return model.Shorten(relative(strings.Join(parts, " "), ""), maxRemedy)
}

// CommonPart returns the longest run of words that two masked lines share, if that alone still tells the error. Else it is "".
func CommonPart(a, b string) string {
	const leastWords = 3

	first, second := strings.Fields(a), strings.Fields(b)
	var longest []string
	for i := range first {
		for j := range second {
			n := 0
			for i+n < len(first) && j+n < len(second) && first[i+n] == second[j+n] {
				n++
			}
			if n > len(longest) {
				longest = first[i : i+n]
			}
		}
	}

	// A short part of a line may be a phrase that many errors have.
	part := strings.Join(longest, " ")
	if len(longest) < leastWords || 3*len(longest) < min(len(first), len(second)) || !isWordedAsError(part) && len(longest) < 2*leastWords {
		return ""
	}
	return part
}

// Wordings returns the ways in which a masked line may be known again, from the most exact to the loosest: as it is, without
// the names of files, without what a calling program put before it, without quoted names, by the words that it opens with,
// and by the name that it offers.
func Wordings(line string) []string {
	const shortestEnding, shortestOpening = 24, 16

	plain := WithoutFileNames(line)
	wordings := []string{line, plain}
	for _, rest, found := strings.Cut(plain, ": "); found && len(rest) >= shortestEnding; _, rest, found = strings.Cut(rest, ": ") {
		if NamesCause(rest) {
			wordings = append(wordings, rest)
		}
	}
	wordings = append(wordings, General(plain))

	// An error often ends by repeating a part of the call, after a colon.
	for end := shortestOpening; end < len(plain)-1; end++ {
		if plain[end] == ':' && plain[end+1] == ' ' && NamesCause(plain[:end]) {
			wordings = append(wordings, plain[:end+1])
			break
		}
	}

	// A tool that offers another name says where it looked, too, which differs from one checkout to the next.
	if at := strings.Index(line, ". Did you mean "); at >= 0 {
		wordings = append(wordings, line[at+len(". "):])
	}

	var distinct []string
	for _, wording := range wordings {
		if !slices.Contains(distinct, wording) {
			distinct = append(distinct, wording)
		}
	}
	return distinct
}
