package render

import (
	"fmt"
	"strings"

	"github.com/nightlearn/nightlearn/client/wire"
	"github.com/nightlearn/nightlearn/internal/model"
)

// TrackRecord says what a lesson's backtest counted, beyond what its description tells. It is empty if there is no more to say.
func TrackRecord(p wire.Pattern) string {
	r := p.Evidence.Backtest
	if r == nil {
		return ""
	}

	var sentences []string
	say := func(isSo bool, format string, arguments ...any) {
		if isSo {
			sentences = append(sentences, fmt.Sprintf(format, arguments...))
		}
	}

	isWarning := len(p.Actions)+len(p.Said) == 0
	say(len(p.Said) > 0, "The user said it in %s, and what followed confirmed it in %d.", model.Count(r.Occasions, "conversation"), r.Worked)
	say(isWarning, "It has no fix, so it stops no call.")
	say(!isWarning && r.OtherWays > 0, "Of the %d that hit the error, %d got past it in other ways.", r.Occasions, r.OtherWays)
	if lost := p.Evidence.History; lost != nil && p.Evidence.Metric == wire.StepsLost && !isWarning {
		say(true, "Steps from the error to the fix: %s on average.", plainNumber(lost.Effect))
	}

	say(r.Calls > 0, "It may stop such a call, since %d of the latest %d failed.", r.FailedCalls, r.Calls)
	say(p.OnRequest, "Agents get this right by themselves, so it is told only when they ask.")
	return strings.Join(sentences, " ")
}
