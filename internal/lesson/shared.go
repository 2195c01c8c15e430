package lesson

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"time"

	"github.com/nightlearn/nightlearn/client/wire"
	"github.com/nightlearn/nightlearn/internal/db"
	"github.com/nightlearn/nightlearn/internal/ingest/capture"
	"github.com/nightlearn/nightlearn/internal/lesson/kinds"
	"github.com/nightlearn/nightlearn/internal/lesson/lessonfile"
	"github.com/nightlearn/nightlearn/internal/lesson/lifecycle"
	"github.com/nightlearn/nightlearn/internal/model"
	"github.com/nightlearn/nightlearn/internal/project/tombstone"
)

// LoadSharedLessons makes the project follow its repository's lessons file.
func (s *Service) LoadSharedLessons(ctx context.Context, p *db.Project, file wire.SharedLessons) (wire.SharedLoaded, error) {
	forgotten, err := tombstone.Load(ctx, p)
	if err != nil {
		return wire.SharedLoaded{}, err
	}

	var drafts []*model.Lesson
	for _, shared := range file.Items {
		l, errLesson := lessonOf(shared)
		encoded, errEncode := capture.Encode(shared)
		if err := errors.Join(errLesson, errEncode); err != nil {
			return wire.SharedLoaded{}, err
		}

		if !forgotten.HasText(encoded) {
			drafts = append(drafts, l)
		}
	}

	var loaded wire.SharedLoaded
	err = s.Edit(ctx, p, func(e Editing) error {
		loaded = e.TakeShared(drafts, e.Night)
		return nil
	})
	return loaded, err
}

// lessonOf takes from a line only what a lesson says. Its claims stay apart from the evidence.
func lessonOf(shared wire.SharedLesson) (*model.Lesson, error) {
	l, err := Draft(wire.NewPattern{
		Description: shared.Description, Actions: shared.Actions, Avoid: shared.Avoid, AgentTypes: shared.AgentTypes, TaskTypes: shared.TaskTypes,
		Checks: shared.Checks,
	})
	if err != nil {
		return nil, fmt.Errorf("lesson %s: %w", shared.ID, err)
	}

	if err := kinds.Check(shared.Kind); err != nil {
		return nil, fmt.Errorf("lesson %s: %w", shared.ID, err)
	}

	l.Kind = model.Kind(shared.Kind)
	l.Subject = capture.Clean(shared.Subject)
	l.Shared = &shared.SharedClaim
	shared.When = capture.CleanObject(shared.When)
	if l.When, err = lessonfile.Conditions(shared); err != nil {
		return nil, model.Errorf(model.ErrInvalid, "lesson %s: %w", shared.ID, err)
	}
	return l, nil
}

func recode(from, to any) error {
	text, err := json.Marshal(from)
	if err != nil {
		return err
	}
	return json.Unmarshal(text, to)
}

// SharedLessons returns what the repository's file should hold. A line changes only when its advice does or it gets proven,
// and goes only when this project has ruled it out, so that saving twice gives no diff and keeps colleagues' lessons.
func (s *Service) SharedLessons(ctx context.Context, p *db.Project, present wire.SharedLessons) (wire.SharedLessons, error) {
	lessons, err := All(ctx, p)
	if err != nil {
		return wire.SharedLessons{}, err
	}
	ledger := lifecycle.Open(lessons, s.Settings, time.Now())

	lines := []wire.SharedLesson{}
	listed := map[*model.Lesson]bool{}
	for _, line := range present.Items {
		draft, err := lessonOf(line)
		if err != nil {
			return wire.SharedLessons{}, err
		}

		own := ledger.OwnVersionOf(line.ID, draft)
		switch {
		case own == nil:
		case own.Blocks(), own.ID == line.ID && own.Verdict != "" && !own.IsEnforced(), listed[own]:
			continue
		case isShareable(own) && outdates(own, line):
			if line, err = sharedOf(line.ID, own); err != nil {
				return wire.SharedLessons{}, err
			}
		}

		listed[own] = true
		lines = append(lines, line)
	}

	for _, l := range lessons {
		if listed[l] || l.Shared != nil || !isShareable(l) {
			continue
		}

		line, err := sharedOf(l.ID, l)
		if err != nil {
			return wire.SharedLessons{}, err
		}
		lines = append(lines, line)
	}

	slices.SortStableFunc(lines, func(a, b wire.SharedLesson) int { return cmp.Compare(a.ID, b.ID) })
	return wire.SharedLessons{Items: lines}, nil
}

// isShareable leaves out what holds only for this user's machine, files or topics. Of a file's rules, only the enforced ones add anything to the file.
func isShareable(l *model.Lesson) bool {
	if l.IsInFile() {
		return l.IsEnforced()
	}
	return l.Status.Served() && !l.Personal && !lifecycle.AwaitsApproval(l) && !l.IsFromOtherProject() && l.File == nil && l.When.Topic == ""
}

func outdates(l *model.Lesson, line wire.SharedLesson) bool {
	isNewlyProven := l.Status == wire.Proven && line.Status != wire.Proven
	hasOtherAdvice := !slices.Equal(l.Actions, line.Actions) || l.Source == wire.FromPerson && l.Description != line.Description
	hasOtherChecks := l.IsEnforced() && !reflect.DeepEqual(l.Checks, line.Checks) || !l.IsEnforced() && len(line.Checks) > 0
	return isNewlyProven || l.ID == line.ID && (hasOtherAdvice || hasOtherChecks)
}

func sharedOf(id string, l *model.Lesson) (wire.SharedLesson, error) {
	line := wire.SharedLesson{
		ID: id, Description: l.Description, Kind: string(l.Kind), Subject: l.Subject,
		Actions: l.Actions, Avoid: l.Avoid, AgentTypes: l.AgentTypes, TaskTypes: l.TaskTypes,
	}

	if l.IsEnforced() {
		line.Checks = l.Checks
	}

	line.Status = l.Status
	if l.IsInFile() {
		line.Status = wire.Trial
	}
	line.Tasks = len(l.SupportingExperiences)
	if history := l.Evidence.History; history != nil {
		line.Tasks = history.Tasks
	}
	if l.Status == wire.Proven && l.Evidence.Trial != nil {
		line.Trial = new(*l.Evidence.Trial)
		line.Trial.Metric = cmp.Or(line.Trial.Metric, l.Evidence.Metric)
	}

	if err := recode(l.When, &line.When); err != nil {
		return line, fmt.Errorf("lesson %s: %w", l.ID, err)
	}
	return line, nil
}
