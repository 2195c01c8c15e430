package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/nightlearn/nightlearn/internal/door/instruction"

	"github.com/nightlearn/nightlearn/client"
	"github.com/nightlearn/nightlearn/internal/door/render"
	"github.com/nightlearn/nightlearn/internal/lesson/lessonfile"
	"github.com/nightlearn/nightlearn/internal/model"
)

// firstLessons is how many lessons init prints.
const firstLessons = 12

// learnHere waits only for this repository's cycle. The other projects' cycles go on in the background.
func (job *initialising) learnHere(ctx context.Context) error {
	here, err := job.placeHere(ctx, job.api)
	if err != nil {
		return err
	}
	job.api.Project = cmp.Or(job.api.Project, here.Project())

	job.problems = errors.Join(job.problems, job.importRules(ctx, here.Tree))
	projects, err := client.Collect(job.api.Projects(ctx), 0)
	if err != nil {
		return err
	}
	due := model.Filter(projects, func(p client.Project) bool { return p.Due && p.Enabled })

	if i := slices.IndexFunc(due, func(p client.Project) bool { return p.Name == job.api.Project }); i >= 0 {
		due = slices.Delete(due, i, i+1)
		if err := job.trainHere(ctx); err != nil {
			return err
		}
	}

	if !job.usesOtherServer {
		for _, project := range due {
			if _, err := job.api.In(project.Name).Sleep(ctx, client.CycleRequest{}); err != nil {
				return err
			}
		}
		if len(due) > 0 {
			job.notef("Learning goes on in the background for %s.", model.Count(len(due), "other project"))
		}
	}

	if here.Tree != "" && job.daemon.Settings.Hooks.LoadShared {
		job.problems = errors.Join(job.problems, job.loadShared(ctx, here.Tree))
	}
	return nil
}

func (job *initialising) importRules(ctx context.Context, tree string) error {
	repository, err := instruction.Open(ctx, tree)
	if err != nil || tree == "" {
		return err
	}

	sent, err := repository.Follow(ctx, job.api, true)
	if rules := len(sumOf(sent).Patterns); rules > 0 {
		job.notef("Read %s in %s.", model.Count(rules, "rule"), model.Count(len(sent), "instruction file"))
	}
	return err
}

func (job *initialising) trainHere(ctx context.Context) error {
	cycle, err := job.api.Sleep(ctx, client.CycleRequest{})
	if err != nil {
		return err
	}

	cycle, err = job.follow(ctx, job.api, cycle)
	job.problems = errors.Join(job.problems, cycleError(cycle))
	return err
}

func (job *initialising) loadShared(ctx context.Context, tree string) error {
	file, err := lessonfile.Read(tree)
	if err != nil || len(file.Items) == 0 {
		return errors.Join(err, file.BadLines)
	}

	loaded, err := job.api.LoadSharedLessons(ctx, file.SharedLessons)
	if err == nil {
		var p page
		viewLoaded(&p, loaded)
		fmt.Fprint(job.notice, p.String())
	}
	return errors.Join(err, file.BadLines)
}

func (job *initialising) showLessons(ctx context.Context) error {
	filter := client.PatternFilter{Statuses: []client.Status{client.Proven, client.Trial, client.Held}}
	lessons, errLessons := client.Collect(job.api.Patterns(ctx, filter), 0)
	misses, errMisses := client.Collect(job.api.NearMisses(ctx), render.ShownNearMisses)
	rules, errRules := checkedRules(ctx, job.api, nil)
	if err := errors.Join(errLessons, errMisses, errRules); err != nil {
		return err
	}

	job.result.Project = job.api.Project
	job.result.Patterns = sortForReading(lessons)

	return job.print(job.result, func(p *page) {
		if viewPart(p, "Rules that were broken", brokenRows(rules), shownBroken); slices.ContainsFunc(rules, onlyCounts) {
			p.linef("`nightlearn rules accept` shows each check, and enforces those that you choose.")
		}

		p.linef("")
		viewFirstLessons(p, job.api.Project, job.result.Patterns)
		if len(lessons) == 0 {
			viewNearMisses(p, misses)
		}

		if len(job.result.Apart) > 0 {
			p.linef("")
			viewLost(p, job.result.Apart)
		}

		p.linef("")
		for _, agent := range job.agents {
			if agent.AfterConnect != "" {
				p.wrap("", agent.AfterConnect)
			}
		}
		p.linef("Work as usual. `nightlearn told` shows what your agent was told, and the dashboard is at %s.", job.api.URL)
	})
}

func viewFirstLessons(p *page, project string, lessons []client.Pattern) {
	served := model.Filter(lessons, func(l client.Pattern) bool { return l.Status.Served() })
	told := model.Filter(served, func(l client.Pattern) bool { return !l.OnRequest })
	if len(told) == 0 {
		p.wrap("", fmt.Sprintf("Project %s has no lessons yet. A lesson is made when the same fix has solved the same error in two conversations.", project))
	} else {
		p.linef("Lessons of project %s", project)
	}

	for _, l := range told[:min(len(told), firstLessons)] {
		p.linef("")
		p.wrap("  ", l.Description)
	}

	if known := len(served) - len(told); known > 0 {
		p.linef("")
		p.wrap("", fmt.Sprintf("Nightlearn also knows %s that your agent gets right by itself, and tells those only when asked.", model.Count(known, "command")))
	}
	if held := len(lessons) - len(served); len(lessons) > min(len(told), firstLessons) {
		p.linef("")
		p.linef("`nightlearn patterns list` shows all %d, with their evidence.", len(served))
		if held > 0 {
			p.linef("It also shows %s that you have yet to approve.", model.Count(held, "lesson"))
		}
	}
}
