package render

import (
	"fmt"
	"strings"
	"time"

	"github.com/nightlearn/nightlearn/client/wire"
	"github.com/nightlearn/nightlearn/internal/model"
)

// Repeats says how often the user had to repeat a known preference in a period, and how that compares with before.
func Repeats(r wire.Repeats) string {
	text := fmt.Sprintf("%s in this period, of %s.", model.Count(r.InPeriod, "repeat"), model.Count(r.Known, "known preference"))
	if r.InPeriod == 0 {
		text = fmt.Sprintf("Nothing in this period, of %s.", model.Count(r.Known, "known preference"))
	}
	return strings.TrimSpace(text + " " + RepeatRates(r))
}

// RepeatRates compares how often a known preference was repeated before agents were told it, and since. It is empty if there was no chance to.
func RepeatRates(r wire.Repeats) string {
	rate := func(n wire.RepeatCount) string {
		return fmt.Sprintf("%.1f times in 100 conversations (%d in all)", 100*float64(n.Repeats)/float64(n.Chances), n.Repeats)
	}
	switch {
	case r.Before.Chances > 0 && r.Since.Chances > 0:
		return "Before agents were told, you repeated each " + rate(r.Before) + ", and since then " + rate(r.Since) + "."
	case r.Before.Chances > 0:
		return "Before agents were told, you repeated each " + rate(r.Before) + ". There has been no conversation since."
	case r.Since.Chances > 0:
		return "Since agents were told, you have repeated each " + rate(r.Since) + "."
	default:
		return ""
	}
}

// Reading gives the tokens of each night, and what is left to read.
func Reading(r wire.Reading) string {
	var sentences []string
	for _, night := range r.Nights {
		sentences = append(sentences, fmt.Sprintf("On %s it used %s for %s.",
			night.At.Local().Format(time.DateOnly), model.Count(night.Tokens, "token"), model.Count(night.Messages, "message")))
	}
	if r.Unread > 0 {
		sentences = append(sentences, fmt.Sprintf("It has %s left to read, in about %s.", model.Count(r.Unread, "message"), model.Count(r.UnreadTokens, "token")))
	}
	return strings.Join(sentences, " ")
}

// Quotation gives a user's words with their date.
func Quotation(q wire.Quotation) string {
	if q.At.IsZero() {
		return `"` + q.Text + `"`
	}
	return q.At.Local().Format(time.DateOnly) + `: "` + q.Text + `"`
}

// Repeated counts the conversations in which the user said a rule after agents had been told it.
func Repeated(p wire.Pattern) int {
	return len(model.Filter(p.Said, func(q wire.Quotation) bool { return q.At.After(p.ToldSince()) }))
}
