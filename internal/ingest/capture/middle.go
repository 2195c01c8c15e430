package capture

import (
	"slices"
	"strings"

	"github.com/nightlearn/nightlearn/client/wire"
	"github.com/nightlearn/nightlearn/internal/ingest/redact"
	"github.com/nightlearn/nightlearn/internal/sys/lazyregexp"
)

// Of the middle of a long failure, at most maxMiddleLines are kept, with maxMiddleLine bytes each.
const maxMiddleLines, maxMiddleLine = 8, 200

var errorLine = lazyregexp.New(`^.{0,30}\b(?:\w*[Ee]rror|fatal|panic)[:!] \S`)

// Middle returns what stands between the two kept ends of a long failure: its other errors, so that a search finds those too.
func Middle(step wire.Step, failure, ends string) string {
	var lines []string
	for line := range strings.Lines(failure) {
		if mayBeOne := strings.Contains(line, "rror") || strings.Contains(line, "fatal") || strings.Contains(line, "panic"); !mayBeOne || !errorLine.MatchString(line) {
			continue
		}

		line = withoutCutWords(redact.Shorten(strings.TrimSpace(line), maxMiddleLine))
		if !strings.Contains(ends, line) && !slices.Contains(lines, line) {
			lines = append(lines, line)
		}
		if len(lines) == maxMiddleLines {
			break
		}
	}
	if len(lines) == 0 {
		return "\n"
	}

	step = wire.Step{Action: step.Action, Input: step.Input}
	if script, isCommand := CommandOf(step); !isCommand || mayPrintPrivateText(step, script) {
		return "\n"
	}
	return gap + strings.Join(lines, "\n") + gap
}

// withoutMiddle returns only the ends of a kept failure.
func withoutMiddle(failure string) string {
	parts := strings.Split(failure, gap)
	if len(parts) != 3 {
		return failure
	}
	return parts[0] + "\n" + parts[2]
}
