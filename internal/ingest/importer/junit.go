package importer

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"iter"
	"math"
	"strings"

	"github.com/nightlearn/nightlearn/client/wire"
	"github.com/nightlearn/nightlearn/internal/ingest/capture"
	"github.com/nightlearn/nightlearn/internal/ingest/junit"
	"github.com/nightlearn/nightlearn/internal/ingest/redact"
	"github.com/nightlearn/nightlearn/internal/ingest/transcript"
	"github.com/nightlearn/nightlearn/internal/model"
)

// maxText is how much of a task's text another format's run keeps.
const maxText = 2000

// testCases makes a run of each case. A skipped one has no outcome.
func testCases(in io.Reader) iter.Seq[Item] {
	return func(yield func(Item) bool) {
		cases, errRead := junit.Read(in)
		// The report as a whole names its runs: one test may well give the same result on two days.
		whole, err := json.Marshal(cases)
		if err := errors.Join(errRead, err); err != nil {
			yield(Item{Err: err})
			return
		}

		report := model.Hash(string(whole))
		for i, c := range cases {
			name := strings.TrimSpace(cmp.Or(c.Class, c.Suite) + " " + c.Name)
			run := model.Record{ID: fmt.Sprint("junit-", report, "-", i+1), AgentType: "junit", TaskType: "test", TaskID: "test-" + model.Hash(name)}
			run.Execution.Input = map[string]any{"task": redact.Shorten(name, maxText), "suite": c.Suite}
			run.Execution.Output = map[string]any{"result": c.Result}
			if started, err := capture.ParseTime(c.Started); err == nil {
				run.Timestamp = started
			}
			if c.Seconds != nil {
				run.Execution.Duration = new(math.Round(*c.Seconds*1e6) / 1e3)
			}

			if c.Result != junit.Skipped {
				run.Execution.Success = new(c.Result == junit.Passed)
			}
			if c.Message != "" {
				run.Context.ErrorsEncountered = []string{transcript.Clip(c.Message)}
			}

			item := encoded(run)
			item.Line = c.Line
			if !yield(item) {
				return
			}
		}
	}
}

// Outcome reads JUnit reports as the result of one run: success if every test that ran passed, and the share that did.
func Outcome(reports ...io.Reader) (wire.LateOutcome, error) {
	var all []junit.Case
	for _, report := range reports {
		in, err := Open(report)
		if err != nil {
			return wire.LateOutcome{}, err
		}
		cases, err := junit.Read(in)
		if all = append(all, cases...); err != nil {
			return wire.LateOutcome{}, err
		}
	}

	ran, passed := junit.Tally(all)
	if ran == 0 {
		return wire.LateOutcome{}, errors.New("no test ran, so the report shows no outcome")
	}
	return wire.LateOutcome{Success: new(passed == ran), QualityScore: new(float64(passed) / float64(ran))}, nil
}
