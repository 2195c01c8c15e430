package render

import (
	"fmt"
	"strings"

	"github.com/nightlearn/nightlearn/client"
	"github.com/nightlearn/nightlearn/internal/model"
)

// TrackRecord says in a few sentences what a lesson's backtest counted, or nothing if it has none.
func TrackRecord(p client.Pattern) string {
	r := p.Evidence.Backtest
	if r == nil {
		return ""
	}

	occasions := model.Count(r.Occasions, "conversation")
	var sentences []string
	switch {
	case len(p.Said) > 0:
		sentences = append(sentences, fmt.Sprintf("The user said it in %s, and what followed confirmed it in %d.", occasions, r.Worked))
	case p.Type == client.Practice:
		sentences = append(sentences, fmt.Sprintf("The command was run in %s, and worked in %d.", occasions, r.Worked))
	case len(p.Actions) == 0:
		sentences = append(sentences, fmt.Sprintf("%s hit this error. No fix is known, so no call is stopped.", occasions))
	default:
		sentences = fixRecord(p, occasions)
	}

	if p.OnRequest {
		sentences = append(sentences, "Agents get this right by themselves, so it is told only when they ask.")
	}
	return strings.Join(sentences, " ")
}

func fixRecord(p client.Pattern, occasions string) []string {
	r := p.Evidence.Backtest
	sentences := []string{fmt.Sprintf("Of %s that hit this error, %d got past it with this fix and %d in other ways.", occasions, r.Worked, r.OtherWays)}

	if lost := p.Evidence.History; lost != nil && p.Evidence.Metric == client.StepsLost {
		sentences = append(sentences, fmt.Sprintf("Steps from the error to the fix: %s on average.", plainNumber(lost.Effect)))
	}
	if r.Calls > 0 {
		sentences = append(sentences, fmt.Sprintf("It stops such calls, since %d of the latest %d failed.", r.FailedCalls, r.Calls))
	}
	return sentences
}
