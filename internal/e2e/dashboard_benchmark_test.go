package e2e

import (
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/nightlearn/nightlearn/client"
	"github.com/nightlearn/nightlearn/client/wire"
	"github.com/nightlearn/nightlearn/internal/model"
	"github.com/nightlearn/nightlearn/internal/simulation"
	"github.com/nightlearn/nightlearn/internal/testenv"
	"github.com/nightlearn/nightlearn/internal/testenv/testdb"
)

// stockDashboard gives a project 100,000 runs over 25 days, 200 rules, and 10,000 lessons besides those that it learns from them.
func stockDashboard(b *testing.B, s *testenv.Server) {
	b.Helper()
	const days, runsADay, withSteps, advised, lessons = 25, 3600, 2000, 8000, 10_000
	w := newWorkload(1)

	// A third of the fleet's runs hit one of some 3,000 errors, of which a few are common.
	for day := range days {
		w.Date = time.Now().AddDate(0, 0, day-days)
		runs := w.runs(runsADay)
		for i := 0; i < len(runs); i += 3 {
			word := func(list int) string { return vocabulary[list][w.random.IntN(1+w.random.IntN(len(vocabulary[list])))] }
			runs[i].Steps = []client.Step{{Action: "shell", Input: "make", Error: fmt.Sprintf("Error: cannot find the %s %s %s", word(1), word(2), word(3))}}
		}
		must(s.Record(b.Context(), runs...))(b)
	}
	testenv.Learn(b, s.Client, simulation.NewRepository(1).Unadvised(withSteps)...)

	must(w.Work(b.Context(), s.Client, advised))(b)
	testenv.Learn(b, s.Client)

	var planted []*model.Lesson
	statuses := []client.Status{client.Trial, client.Trial, client.Trial, client.Proven, client.Held, client.Retired}
	for i := range lessons {
		planted = append(planted, &model.Lesson{Pattern: wire.Pattern{
			Description: fmt.Sprintf("Run `tool%d` when you %s.", i, sentence(w.random)), Actions: []string{fmt.Sprint("tool", i)}, Status: statuses[i%len(statuses)],
			Evidence: client.Evidence{History: &client.Estimate{Effect: 0.1, Low: 0.02, High: 0.18, Tasks: 200}},
		}})
	}
	plant(b, s, planted...)

	stockRules(b, s)

	// PostgreSQL would do this by itself within a minute.
	testdb.Exec(b, s.Settings.Database.URL, "VACUUM ANALYZE")
}

func stockRules(b *testing.B, s *testenv.Server) {
	b.Helper()
	file := client.RuleImport{Path: "AGENTS.md"}
	for i := range 200 {
		file.Rules = append(file.Rules, client.RuleText{Line: i + 1, Text: fmt.Sprintf("Run `make part%d`, and not `git stash %d`.", i, i)})
	}
	must(s.ImportRules(b.Context(), file))(b)
}

func BenchmarkDashboard(b *testing.B) {
	s := testenv.Start(b)
	stockDashboard(b, s)
	timePages(b, s)
}

// timePages times each page until its last byte. Before each round a run arrives and a lesson changes, so no cache is ever whole.
func timePages(b *testing.B, s *testenv.Server) {
	b.Helper()
	const rounds, target = 9, 300 * time.Millisecond
	ctx := b.Context()

	lesson := must(client.Collect(s.Patterns(ctx, client.PatternFilter{TaskType: simulation.RepositoryTaskType, Search: "fails"}), 1))(b)[0]
	dearest := must(client.Collect(s.RecurringErrors(ctx, client.ErrorFilter{}), 1))(b)[0]
	anyTask := must(s.Experience(ctx, lesson.SupportingExperiences[0]))(b).TaskID
	checked := must(s.AddPattern(ctx, client.NewPattern{Checks: []client.Check{{Never: &client.Never{Command: "^git stash"}}}}))(b).ID
	paths := []string{
		"overview", "inbox", "patterns", "patterns?search=payroll+FLAKY", "patterns?search=absent", "patterns/" + lesson.ID,
		"errors", "errors?period=7d", "errors/" + dearest.ID,
		"runs", "runs?search=payroll+FLAKY", "runs?search=absent", "runs?outcome=failed&with=corrections", "runs?error=" + dearest.ID,
		"runs?withheld=" + lesson.ID, "runs/" + url.PathEscape(lesson.SupportingExperiences[0]),
		"recall?text=fix+the+payroll+parser", "rules", "costs", "diff", "conversations/" + url.PathEscape(anyTask), "patterns/" + checked + "/checks",
		"rehearsals", "plans", "nights", "dreams", "transfers", "agents", "figures", "health", "audit",
	}

	s.Restart(b)
	v := visitor{b, http.DefaultClient, s.URL}
	times := map[string][]time.Duration{}
	for round := range 1 + rounds {
		for _, path := range paths {
			var reply page
			times[path] = append(times[path], timed(func() { reply = v.get("/p/test/" + path) }).Round(time.Millisecond))
			require.Equal(b, http.StatusOK, reply.status, "%s: %s", path, reply.body)
		}

		must(s.Record(ctx, client.Experience{AgentType: "coder"}))(b)
		must(s.Decide(ctx, lesson.ID, []client.Ruling{client.Pin, client.Unpin}[round%2], client.Decision{}))(b)
	}

	for _, path := range paths {
		first := times[path][0]
		later := times[path][1:]
		median := percentile(later, 0.5)
		verdict(max(median, first) < target, "the dashboard's %s: p50 %v, at most %v; the first after a start %v", path, median, slices.Max(later), first)
	}
}
