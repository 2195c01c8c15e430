package render

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/nightlearn/nightlearn/client/wire"
	"github.com/nightlearn/nightlearn/internal/sys/lazyregexp"
)

var (
	codeSpan = lazyregexp.New("`[^`]+`")
	// Also broken up is what a renderer would turn into a link or a mention by itself.
	markup = strings.NewReplacer(`\`, `\\`, "`", "\\`", "*", `\*`, "_", `\_`, "[", `\[`, "]", `\]`, "<", `\<`, "&", `\&`, "|", `\|`, "#", `\#`, "~", `\~`,
		"://", `\://`, "www.", `www\.`, "@", `\@`)
)

// Spans splits text at its backticks. The parts at odd places are code.
func Spans(text string) (parts []string) {
	end := 0
	for _, span := range codeSpan.FindAllStringIndex(text, -1) {
		parts = append(parts, text[end:span[0]], text[span[0]+1:span[1]-1])
		end = span[1]
	}
	return append(parts, text[end:])
}

// inline makes one line of Markdown in which text stays text.
func inline(text string) string {
	parts := Spans(strings.Join(strings.Fields(text), " "))
	for i, part := range parts {
		parts[i] = markup.Replace(part)
		if i%2 == 1 {
			// The space keeps two spans from joining their backticks.
			parts[i] = "`" + part + "`" + map[bool]string{true: " "}[parts[i+1] == "" && i+2 < len(parts)]
		}
	}
	return strings.Join(parts, "")
}

// Headline says in a sentence whether advice helps, given the lift.
func Headline(lift wire.Figure) string {
	switch {
	case lift.Value == nil:
		return "It is not known yet whether advice helps: " + lift.Note + "."
	case *lift.Low > 0:
		return "Advice raises success."
	case *lift.High < 0:
		return "Advice lowers success."
	default:
		return "Advice has no clear effect on success so far."
	}
}

// Markdown writes a report.
func Markdown(s wire.Summary) string {
	var out strings.Builder
	line := func(format string, args ...any) { fmt.Fprintf(&out, format+"\n", args...) }
	m := s.Metrics
	lift := s.Metrics.Impact[0]
	line("# %s%s report for %s\n", strings.ToUpper(s.Kind[:1]), s.Kind[1:], inline(s.Project))
	line("From %s to %s.\n", m.From.Local().Format("2006-01-02 15:04"), m.To.Local().Format("2006-01-02 15:04 MST"))
	if s.Repeats != nil {
		line("**What did you have to repeat?** %s\n", Repeats(*s.Repeats))
	}
	if s.Caught != nil {
		line("**What was caught?** %s %s\n", Caught(*s.Caught), BreachRates(*s.Caught))
	}
	if s.Worth != nil {
		line("**Is Nightlearn worth it here?** %s", Worth(*s.Worth))
	}

	if s.Reading != nil {
		line("\n**What did the reader cost?** %s", Reading(*s.Reading))
	}

	if lift.Value != nil {
		line("")
		line("%s The difference in success is **%s**, %s.", Headline(lift), Figure(lift), lift.Note)
	}

	list := func(title string, items []string) {
		if len(items) > 0 {
			line("\n## %s\n\n- %s", title, strings.Join(items, "\n- "))
		}
	}

	var alerts, advice []string
	for _, a := range s.Alerts {
		alerts = append(alerts, fmt.Sprintf("Since %s: %s %s", a.OpenedAt.Local().Format(time.DateOnly), inline(a.Message), inline(a.Remedy)))
	}

	list("Alerts", alerts)
	list("Branches to review", branchItems(s.Branches))
	if s.New.Total+s.Proven.Total+s.Retired.Total == 0 {
		line("\nNo lesson is new, proven or retired.")
	}

	list(fmt.Sprintf("Proven (%d)", s.Proven.Total), changes(s.Proven, wire.Proven))
	list(fmt.Sprintf("New lessons (%d)", s.New.Total), changes(s.New, wire.Trial, wire.Held, wire.Proven))
	list(fmt.Sprintf("Retired (%d)", s.Retired.Total), changes(s.Retired, wire.Retired))
	list("Rehearsed", rehearsalItems(s.Rehearsals))
	list("What came close", nearMisses(s.NearMisses))
	for _, text := range m.Recommendations {
		advice = append(advice, inline(text))
	}

	list("What to do next", advice)
	if rows := figureRows(m); len(rows) > 0 {
		line("\n## Figures\n\n| figure | value | basis |\n|---|---|---|\n%s", strings.Join(rows, "\n"))
	}
	return out.String()
}

// figureRows leaves out the figures that have no data. It also leaves out a zero, unless it is a measured effect.
func figureRows(m wire.Metrics) (rows []string) {
	for _, group := range m.Groups() {
		for _, f := range group.Figures {
			if f.Value != nil && (*f.Value != 0 || f.Low != nil) {
				rows = append(rows, fmt.Sprintf("| %s | %s | %s |", inline(f.Label), Figure(f), inline(f.Note)))
			}
		}
	}
	return rows
}

// ShownNearMisses is how many near misses a report or a cycle's summary names.
const ShownNearMisses = 5

func nearMisses(misses []wire.NearMiss) (items []string) {
	for _, miss := range misses[:min(len(misses), ShownNearMisses)] {
		item := inline(miss.Message)
		if miss.Remedy != "" {
			// Two backticks, since the error in the command may have one.
			item += " Add a fix with `` " + strings.ReplaceAll(miss.Remedy, "``", "` `") + " ``."
		}
		items = append(items, item)
	}
	return items
}

// changes lists lessons as they stand now. One whose status is no longer among the expected says so.
func changes(c wire.Changes, expected ...wire.Status) (items []string) {
	for _, p := range c.Patterns {
		lead := "Why"
		if !slices.Contains(expected, p.Status) {
			lead = "Its status is now " + string(p.Status)
		}

		item := fmt.Sprintf("`%s`: %s %s: %s.", p.ID, inline(p.Description), lead, inline(p.Reason))
		if p.Evidence.Trial != nil {
			item += " Trial: " + Estimate(p.Evidence.Metric, p.Evidence.Trial) + "."
		}
		items = append(items, item)
	}

	if more := c.Total - len(c.Patterns); more > 0 {
		items = append(items, fmt.Sprintf("And %d more.", more))
	}
	return items
}

// Routing lists the seven-day view of routing, as labels and values.
func Routing(v wire.RoutingView) [][2]string {
	graph := fmt.Sprintf("%d edges, too few to judge", v.HandOffs.Edges)
	if cut := v.HandOffs.MinCut; cut != nil {
		graph = fmt.Sprintf("%d agents, %d edges, minimum cut %d", v.HandOffs.Agents, v.HandOffs.Edges, *cut) + map[bool]string{true: ": critical"}[v.HandOffs.Critical]
	}

	return [][2]string{
		{"Exploited", fmt.Sprintf("%d, mean reward %s", v.Exploited, Decimal(v.ExploitedReward))},
		{"Explored", fmt.Sprintf("%d, mean reward %s", v.Explored, Decimal(v.ExploredReward))},
		{"Mean multiplier on exploration", Decimal(v.Multiplier)}, {"Mean weight of Q-values", Decimal(v.QWeight)}, {"Hand-offs", graph},
	}
}

// Decimal writes a number that has no unit, and a dash for none.
func Decimal(value *float64) string {
	if value == nil {
		return "-"
	}
	return fmt.Sprintf("%.3f", *value)
}

// Changes is what a cycle did, counted as a report counts it: a copy is a new lesson, and a merged lesson is a retired one.
// A cycle that was woken counts what it had stored by then.
type Changes struct{ Runs, New, Proven, Retired int }

// ChangesOf adds up a cycle's phases.
func ChangesOf(cycle wire.Cycle) Changes {
	var h Changes
	for _, phase := range cycle.Phases {
		n := phase.Counts
		if phase.Name == wire.N1 {
			h.Runs = n["runs"]
		}

		h.New += n["admitted"] + n["transferred"] + n["suggestedRules"] + n["preferencesNew"] + n["proposed"] + n["tips"]
		h.Proven += n["proven"]
		h.Retired += n["retired"] + n["merged"]
	}

	return h
}

func (h Changes) String() string {
	return fmt.Sprintf("%d new, %d proven, %d retired", h.New, h.Proven, h.Retired)
}
