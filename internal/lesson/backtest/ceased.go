package backtest

import (
	"math"

	"github.com/nightlearn/nightlearn/internal/model"
	"github.com/nightlearn/nightlearn/internal/run/feature"
)

// HasCeased reports whether a lesson's error is a thing of the past.
func (g *Gate) HasCeased(l *model.Lesson) bool {
	t := g.gather(l)
	return len(t.Episodes) > 0 && t.hasCeased()
}

// hasCeased reports whether the calls that used to fail have worked without the fix for too long to be luck.
// An error that only some of those calls ever had depends on the task, and may well come back.
func (t *FixTest) hasCeased() bool {
	const leastSound, luck = 3, 0.01

	firstHit := t.gate.order[t.Episodes[0].Conversation]
	lastHit := t.gate.order[t.Episodes[len(t.Episodes)-1].Conversation]

	var before, failed, since float64
	for _, m := range t.mistakes() {
		for _, call := range firsts(m) {
			switch order := t.gate.order[call.conversation]; {
			case order < firstHit:
			case order <= lastHit:
				before++
				if call.hit {
					failed++
				}
			case len(call.step().Run.Advised) == 0:
				since++
			}
		}
	}

	// What a tool is given differs more from task to task than a command does.
	reliably := 0.5
	if t.Episodes[0].Failed.Tool {
		reliably = 0.85
	}
	return since >= leastSound && failed >= reliably*before && math.Pow(1-failed/(before+1), since) < luck
}

// firsts returns each conversation's first call that a trigger describes. Later ones already know the answer.
func firsts(m tried) []marked {
	var found []marked
	for _, call := range m.calls {
		isLater := len(found) > 0 && found[len(found)-1].conversation == call.conversation
		if !isLater && feature.Fits(m.Trigger, call.marks, call.soFar) {
			found = append(found, call)
		}
	}
	return found
}
