package dashboard

import (
	"fmt"
	"html/template"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/nightlearn/nightlearn/internal/lesson/check"

	"golang.org/x/text/language"
	"golang.org/x/text/message"

	"github.com/nightlearn/nightlearn/client/wire"
	"github.com/nightlearn/nightlearn/internal/door/render"
	"github.com/nightlearn/nightlearn/internal/model"
	"github.com/nightlearn/nightlearn/internal/sys/lazyregexp"
)

var functions = template.FuncMap{
	// Words that the terminal has too.
	"amount": render.Amount, "value": render.Value, "interval": render.Interval, "figure": render.Figure, "estimate": render.Estimate,
	"headline": render.Headline, "confidence": render.Confidence, "verdict": render.Verdict, "success": render.Success,
	"backtest": render.Backtest, "caught": render.Caught, "breachRates": render.BreachRates,
	"standing": render.Standing, "caveat": render.Caveat, "claim": render.Claim, "trackRecord": render.TrackRecord,
	"lead": render.Lead, "spans": render.Spans,
	"ending": render.Ending, "changes": render.ChangesOf, "loopState": render.LoopState, "routing": render.Routing,
	"stepStatus": render.StepStatus, "attemptResult": render.AttemptResult, "rehearsalVerdict": render.RehearsalVerdict,
	"shortCommit": render.ShortCommit, "byNumber": render.ByNumber,
	"delivery": render.Delivery, "conduct": render.Conduct, "match": render.Match, "fix": render.Fix, "describe": check.Describe,
	"spending": render.Spending, "listSpending": render.ListSpending, "tokenKinds": render.TokenKinds, "saving": render.Saving, "spent": render.Spent,
	"rulePlace": render.RulePlace, "ruleWords": render.RuleWords, "repeated": render.Repeated, "repeatRates": render.RepeatRates,
	"markdown": renderRule, "ruleSource": ruleSource,

	// Plots.
	"plot": plotEstimate, "lift": plotLift, "evidence": plotEvidence, "bestEvidence": plotBestEvidence,
	"charts": plotTrends, "timeline": plotPhases, "histogram": plotHistory,
	"breachPlot": plotBreaches, "spendingPlot": plotSpending, "bars": plotCosts, "share": shareOf,

	"count": count, "number": number, "brief": brief, "percent": percent, "incidence": incidence, "when": when,
	"title": capitalise, "shorten": model.Shorten, "join": strings.Join, "fold": fold, "foldFailure": foldFailure, "mentions": mentions,
	"escape": url.PathEscape, "statusName": statusName, "sourceName": sourceName, "writeQuery": writeQuery, "goalName": goalName,
	"recallQuery": recallQuery, "needsFix": needsFix, "textOf": textOf, "measures": measures, "passage": passageOf, "statusText": http.StatusText,
	"list": func(items ...string) []string { return items },
	"latestFirst": func(said []wire.Quotation) []wire.Quotation {
		return slices.SortedStableFunc(slices.Values(said), func(a, b wire.Quotation) int { return b.At.Compare(a.At) })
	},
	"stop":        stop,
	"isTrue":      func(b *bool) bool { return *b },
	"tokenEffect": render.TokenEffect,
	"odd":         func(i int) bool { return i%2 == 1 },
	"plus":        func(a, b int) int { return a + b },
	"float":       func(n int64) float64 { return float64(n) },
	"statuses":    func() []wire.Status { return statuses },
}

// statuses are in the order that a reader cares about.
var statuses = []wire.Status{wire.Proven, wire.Trial, wire.Held, wire.Candidate, wire.Retired}

func statusName(status wire.Status) string {
	if status == wire.Trial {
		return "on trial"
	}
	return string(status)
}

func sourceName(source wire.Source) string {
	return map[wire.Source]string{
		wire.FromExperience: "found in runs", wire.FromDream: "dreamed", wire.FromTransfer: "copied",
		wire.FromImport: "imported", wire.FromPerson: "written by a person",
	}[source]
}

// number writes "12,345".
func number(n int) string { return message.NewPrinter(language.English).Sprint(n) }

// count writes "1 run" or "1,200 runs".
func count(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return number(n) + " " + noun + "s"
}

// brief writes a large amount roughly, as in "1.2M".
func brief(n float64) string {
	switch {
	case n >= 999_500_000:
		return fmt.Sprintf("%.1fB", n/1e9)
	case n >= 999_500:
		return fmt.Sprintf("%.1fM", n/1e6)
	case n >= 10_000:
		return fmt.Sprintf("%.0fk", n/1e3)
	default:
		return number(int(n))
	}
}

func percent(share float64) string { return render.Amount(wire.Share, &share) }

// when writes a time in the server's zone, and names that. A script rewrites it in the browser's.
func when(t time.Time) string { return t.Local().Format("2 Jan 2006, 15:04 MST") }

// capitalise leaves a first word as it is if that is the name of an action, a file or a setting.
func capitalise(text string) string {
	word, _, _ := strings.Cut(text, " ")
	if word == "" || strings.ContainsAny(strings.TrimRight(word, "."), "-_./") {
		return text
	}

	first, size := utf8.DecodeRuneInString(text)
	return string(unicode.ToUpper(first)) + text[size:]
}

// stop returns the full stop that a sentence lacks, if it does.
func stop(sentence string) string {
	if strings.TrimRight(sentence, ".!?…") != sentence {
		return ""
	}
	return "."
}

var lessonID = lazyregexp.New(`\b[0-9a-f]{16}\b`)

// mentions splits a reason at the ids of lessons. The parts at odd places are those ids.
func mentions(text string) (parts []string) {
	end := 0
	for _, id := range lessonID.FindAllStringIndex(text, -1) {
		parts = append(parts, text[end:id[0]], text[id[0]:id[1]])
		end = id[1]
	}
	return append(parts, text[end:])
}
