package rehearsal

import (
	"slices"
	"strings"
	"time"

	"github.com/nightlearn/nightlearn/client/wire"
	"github.com/nightlearn/nightlearn/internal/model"
	"github.com/nightlearn/nightlearn/internal/run/feature"
	"github.com/nightlearn/nightlearn/internal/runner/guard"
	"github.com/nightlearn/nightlearn/internal/sys/lazyregexp"
)

const (
	// A commit with more code than this is no task for one run.
	maxCodeLines, maxCodeFiles = 400, 12
	// maxFiles bounds all that it changed, with the tests' data.
	maxFiles     = 200
	maxTaskBytes = 2000
	// commitDelay is how long after a run its work may have been committed.
	commitDelay = 24 * time.Hour
)

// trailer matches the lines of a commit message that name people, or another commit.
var trailer = lazyregexp.New(`(?mi)^(?:[\w-]+-by|Change-Id|[\w-]+-Checkpoint): .*$|^\(cherry picked from .*$|^This reverts commit .*$`)

// Candidate reports whether a commit could make a scenario: it changed tests and, within limits, code.
// The scenario's Tests are all the files that judge, and its Code all the others.
func Candidate(hash, message string, at time.Time, files []wire.ChangedFile, judges func(file string) bool) (wire.Scenario, bool) {
	scenario := wire.Scenario{Commit: hash, Time: at, Task: model.Shorten(strings.TrimSpace(trailer.ReplaceAllString(message, "")), maxTaskBytes)}

	addsTests := false
	var codeLines, codeFiles int
	for _, file := range files {
		if judges(file.Path) {
			scenario.Tests = append(scenario.Tests, file.Path)
			addsTests = addsTests || guard.HasTests(file.Path) && file.Added > 0
			continue
		}

		scenario.Code = append(scenario.Code, file.Path)
		if !guard.IsProse(file.Path) {
			codeLines += file.Added + file.Removed
			codeFiles++
		}
	}

	fits := codeFiles <= maxCodeFiles && codeLines <= maxCodeLines && len(files) <= maxFiles
	return scenario, addsTests && codeLines > 0 && fits
}

// prompt is what an agent is asked. It does not give the command that runs the tests, since knowing that is part of the work.
func prompt(advice string, scenario wire.Scenario) string {
	task := "Make this change in the repository in the current folder:\n" + scenario.Task +
		"\n\nThese tests are in place for it, and fail: " + strings.Join(model.Filter(scenario.Tests, guard.HasTests), ", ") +
		". Make them pass. Changes to tests and to their settings are discarded."
	return strings.TrimSpace(advice + "\n\n" + task)
}

// taskID is the task of every run on a scenario, so that they are one piece of evidence, and so that Taught knows them.
func taskID(scenario string) string { return "scenario-" + scenario }

// Teachers returns those of some runs that a lesson was learned from.
// A lesson names only a sample of them. When that is full, any run counts that did what it mentions, or met its error.
func Teachers(l *model.Lesson, runs []*model.Run) []*model.Run {
	const sample = 20

	return model.Filter(runs, func(run *model.Run) bool {
		if slices.Contains(l.SupportingExperiences, run.ID) {
			return true
		}
		if len(l.SupportingExperiences) < sample || run.WasAdvised(l.Mentions()...) {
			return false
		}

		return model.Overlap(run.Actions, l.Mentions()) || model.Overlap(feature.AllErrors(run), l.When.Errors) ||
			slices.ContainsFunc(run.Steps, func(step model.Step) bool {
				return slices.ContainsFunc(l.Mentions(), func(action string) bool { return feature.Runs(step, action) })
			})
	})
}

// taught reports whether one of a lesson's teachers worked on a scenario: in a rehearsal, or when the commit was first made.
// The latter shows in a run that wrote one of the commit's files, shortly before the commit.
func taught(teachers []*model.Run, scenario wire.Scenario) bool {
	files := slices.Concat(scenario.Tests, scenario.Code)

	return slices.ContainsFunc(teachers, func(run *model.Run) bool {
		if run.Task == taskID(scenario.Commit) || run.Task == scenario.Commit {
			return true
		}

		delay := scenario.Time.Sub(run.Time)
		return delay >= 0 && delay < commitDelay && slices.ContainsFunc(run.Steps, func(step model.Step) bool {
			return slices.ContainsFunc(step.Wrote, func(written string) bool { return endsOneOf(files, written) })
		})
	})
}

// endsOneOf allows for a run that worked in a subfolder, and for one that named files in full.
func endsOneOf(files []string, written string) bool {
	return slices.ContainsFunc(files, func(file string) bool {
		return strings.HasSuffix("/"+file, "/"+written) || strings.HasSuffix(written, "/"+file)
	})
}
