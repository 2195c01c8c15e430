package e2e

import (
	"cmp"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/nightlearn/nightlearn/client"
	"github.com/nightlearn/nightlearn/internal/model"
	"github.com/nightlearn/nightlearn/internal/planning"
	"github.com/nightlearn/nightlearn/internal/planning/goap"
)

var (
	problems = flag.String("problems", "", "a folder of boolean planning problems, as JSON")
	downward = flag.String("downward", "", "the path of fast-downward.py")
)

// BenchmarkStandardGoals reports the slowest goal, from a state in which nothing is in order.
func BenchmarkStandardGoals(b *testing.B) {
	builtIn := planning.BuiltIn()
	total := map[string]time.Duration{}
	for b.Loop() {
		for _, goal := range builtIn.Goals {
			start := time.Now()
			problem := client.Problem{State: client.Facts{"tests.flaky": 5, "security.vulnerabilities": 5}, Goal: goal.Conditions, Actions: builtIn.Actions}
			require.True(b, must(goap.Compile(problem))(b).Solve(b.Context()).Solved)
			total[goal.Name] += time.Since(start)
		}
	}

	var slowest time.Duration
	for _, d := range total {
		slowest = max(slowest, d)
	}
	b.ReportMetric(slowest.Seconds()*1000/float64(b.N), "slowest-goal-ms")
}

// BenchmarkFastDownward times both planners as whole processes, and checks that they agree on the cost.
// Fast Downward's own figure for its search leaves out its translator, which is written in Python.
func BenchmarkFastDownward(b *testing.B) {
	files := must(filepath.Glob(filepath.Join(*problems, "*.json")))(b)
	require.NotEmpty(b, files, "give -problems and -downward")
	var ours, theirs, theirSearch float64
	for b.Loop() {
		for _, file := range files {
			solve := binary(b, nil, "plan", "solve", file, "--format", "json")
			dir := b.TempDir()
			start := time.Now()
			output, _ := solve.Output() // It exits with 1 where there is no plan.
			ours += time.Since(start).Seconds()

			domain, task := pddl(fromJSON[client.Problem](b, string(must(os.ReadFile(file))(b))))
			peer := exec.CommandContext(b.Context(), "python3", *downward, write(b, filepath.Join(dir, "d.pddl"), domain), write(b, filepath.Join(dir, "p.pddl"), task), "--search", "astar(lmcut())")
			peer.Dir = dir
			start = time.Now()
			log, _ := peer.Output()
			theirs += time.Since(start).Seconds()
			figure := func(label string) float64 {
				if match := regexp.MustCompile(label + `: ([\d.]+)`).FindSubmatch(log); match != nil {
					return must(strconv.ParseFloat(string(match[1]), 64))(b)
				}
				return 0
			}
			theirSearch += figure("Total time")
			require.InDelta(b, figure("Plan cost"), fromJSON[client.Plan](b, string(output)).Cost, 0, "%s\n%s", file, log)
		}
	}

	b.ReportMetric(ours/float64(b.N), "nightlearn-s")
	b.ReportMetric(theirs/float64(b.N), "downward-s")
	b.ReportMetric(theirSearch/float64(b.N), "downward-search-s")
}

func pddl(p client.Problem) (domain, task string) {
	predicates := map[string]bool{}
	literals := func(facts client.Facts, withFalse bool) (text string) {
		for _, name := range model.SortedKeys(facts) {
			predicates["("+name+")"] = true
			if facts[name] == true {
				text += " (" + name + ")"
			} else if withFalse {
				text += " (not (" + name + "))"
			}
		}
		return text
	}

	task = fmt.Sprintf("(define (problem p) (:domain d) (:init (= (total-cost) 0)%s) (:goal (and%s)) (:metric minimize (total-cost)))", literals(p.State, false), literals(p.Goal, true))
	var actions strings.Builder
	for i, a := range p.Actions {
		fmt.Fprintf(&actions, "\n(:action a%d :parameters () :precondition (and%s) :effect (and%s (increase (total-cost) %.0f)))",
			i, literals(a.Preconditions, true), literals(a.Effects, true), *cmp.Or(a.Cost, new(1.0)))
	}
	return fmt.Sprintf("(define (domain d) (:requirements :strips :negative-preconditions :action-costs) (:predicates %s) (:functions (total-cost) - number)%s)",
		strings.Join(model.SortedKeys(predicates), " "), actions.String()), task
}
