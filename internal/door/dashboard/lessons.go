package dashboard

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"github.com/nightlearn/nightlearn/client/wire"
	"github.com/nightlearn/nightlearn/internal/db"
	"github.com/nightlearn/nightlearn/internal/door/render"
	"github.com/nightlearn/nightlearn/internal/lesson"
	"github.com/nightlearn/nightlearn/internal/lesson/serving"
	"github.com/nightlearn/nightlearn/internal/model"
)

const (
	// shownExamples is how many example runs are in sight. The others unfold.
	shownExamples = 5
	maxReason     = 2000
)

func loadLessons(ctx context.Context, p *scope, r *http.Request) (data, error) {
	filter := lesson.Filter{Search: strings.TrimSpace(r.Form.Get("search")), Source: r.Form.Get("source")}
	counts, errCounts := lesson.Counts(ctx, p.Project, filter)

	all, served := 0, counts[wire.Proven]+counts[wire.Trial]
	for _, n := range counts {
		all += n
	}

	// The page opens with what agents are told, and a search looks through all.
	chosen := r.Form.Get("status")
	if chosen == "" && served > 0 && filter.Search == "" && filter.Source == "" {
		chosen = "served"
	}

	matching := all
	switch chosen = cmp.Or(chosen, "all"); chosen {
	case "all":
	case "served":
		filter.Statuses, matching = []string{string(wire.Proven), string(wire.Trial)}, served
	default:
		filter.Statuses, matching = []string{chosen}, counts[wire.Status(chosen)]
	}

	page, errPage := lesson.List(ctx, p.Project, window(r, perPage), filter)
	before := perPage * len(trailOf(r))
	return data{
		"Page": page, "Counts": counts, "Chosen": chosen, "All": all, "Served": served, "Matching": matching, "From": before + 1, "To": before + len(page.Items),
		"Sources": []wire.Source{wire.FromExperience, wire.FromDream, wire.FromTransfer, wire.FromPerson, wire.FromImport},
	}, cmp.Or(errCounts, errPage)
}

// example is a run as evidence for a lesson.
type example struct {
	*model.Run
	Result wire.RunResult
	// Error is the step that had the lesson's error, and Action the one that did what it advises. Either may be nil.
	Error, Action *exampleStep
}

type exampleStep struct {
	Number      int
	Calls, Line string
	// HasFindings is set if the step ran, and reported on the code.
	HasFindings bool
}

func exampleOf(s serving.Sighting) example {
	step := func(number int) *exampleStep {
		if number == 0 {
			return nil
		}
		move := s.Run.Steps[number-1]
		return &exampleStep{Number: number, Calls: render.Calls(move), Line: cmp.Or(move.Lines...), HasFindings: move.Failed && move.Finding}
	}
	return example{Run: s.Run, Result: s.Result, Error: step(s.ErrorStep), Action: step(s.ActionStep)}
}

func loadLesson(ctx context.Context, p *scope, r *http.Request) (data, error) {
	pattern, err := lesson.Show(ctx, p.Project, r.PathValue("id"))
	if err != nil {
		return nil, err
	}

	sightings, errSightings := serving.Sightings(ctx, p.Project, pattern.ID)
	relatives, errRelatives := p.Lessons.Relatives(ctx, p.Project, pattern.ID)
	versions, errVersions := lesson.Versions(ctx, p.Project, pattern.ID)
	rehearsals, errRehearsals := p.Rehearsals.List(ctx, p.Project, db.Window{Limit: shownExamples}, pattern.ID)
	backtests, errBacktests := p.Rules.Backtests(ctx, p.Project, []wire.Pattern{pattern})

	var examples []example
	for _, sighting := range sightings {
		examples = append(examples, exampleOf(sighting))
	}
	shown := min(len(examples), shownExamples)

	return data{
		"Title": model.Shorten(render.Lead(pattern)[0], 60), "Lesson": pattern, "Errors": render.ErrorsOf(pattern),
		"IsInFile": pattern.File != nil && !pattern.File.Moved, "Relatives": relatives,
		"Examples": examples[:shown], "MoreExamples": examples[shown:], "Gone": len(pattern.SupportingExperiences) - len(examples),
		"Versions": versions.Items, "Rehearsals": rehearsals.Items, "Backtest": backtests[pattern.ID],
	}, cmp.Or(errSightings, errRelatives, errVersions, errRehearsals, errBacktests)
}

func decide(ruling wire.Ruling) func(context.Context, *scope, *http.Request) (string, error) {
	return func(ctx context.Context, p *scope, r *http.Request) (string, error) {
		version, err := versionOf(r)
		if err != nil {
			return "", err
		}

		decision := wire.Decision{Reason: model.Shorten(strings.TrimSpace(r.Form.Get("reason")), maxReason), IfVersion: version}
		changed, err := p.Lessons.Decide(ctx, p.Project, r.PathValue("id"), string(ruling), decision)
		return afterChange(r, changed), err
	}
}

// versionOf returns the version of the lesson that a form's page showed.
func versionOf(r *http.Request) (int, error) {
	version, err := strconv.Atoi(cmp.Or(r.Form.Get("version"), "0"))
	if err != nil {
		return 0, model.Errorf(model.ErrInvalid, "version: %q is not a number", r.Form.Get("version"))
	}
	return version, nil
}

// afterChange leads back to the list that a form came from, or else to its lesson. That page then says what happened.
func afterChange(r *http.Request, changed wire.Pattern) string {
	next := "patterns/" + changed.ID
	if back := r.Form.Get("back"); slices.Contains([]string{"inbox", "errors", "rules"}, back) {
		next = back
	}
	return next + "?changed=" + changed.ID
}

// justChanged returns the lesson that afterChange named, or nil.
func justChanged(ctx context.Context, p *scope, r *http.Request) (*wire.Pattern, error) {
	id := r.URL.Query().Get("changed")
	if id == "" {
		return nil, nil
	}

	lesson, err := lesson.Show(ctx, p.Project, id)
	if errors.Is(err, model.ErrNotFound) { // It has been forgotten since.
		return nil, nil
	}
	return &lesson, err
}
