package service

import (
	"cmp"
	"context"
	"slices"
	"strconv"
	"time"

	"github.com/nightlearn/nightlearn/client/wire"
	"github.com/nightlearn/nightlearn/internal/db"
	"github.com/nightlearn/nightlearn/internal/ingest/capture"
	"github.com/nightlearn/nightlearn/internal/lesson"
	"github.com/nightlearn/nightlearn/internal/lesson/lifecycle"
	"github.com/nightlearn/nightlearn/internal/model"
	"github.com/nightlearn/nightlearn/internal/project/access"
	"github.com/nightlearn/nightlearn/internal/project/tombstone"
	"github.com/nightlearn/nightlearn/internal/run/feature"
)

// PatternFilter narrows a list of patterns.
type PatternFilter = lesson.Filter

// MaxSearchBytes bounds a search, whose time grows with its words.
const MaxSearchBytes = 4000

func checkSearch(text string) error {
	if len(text) > MaxSearchBytes {
		return model.Errorf(model.ErrInvalid, "search: must have at most %d bytes", MaxSearchBytes)
	}
	return nil
}

// Patterns lists patterns.
func (p *Project) Patterns(ctx context.Context, w Window, filter PatternFilter) (wire.Page[model.Pattern], error) {
	if err := checkSearch(filter.Search); err != nil {
		return wire.Page[model.Pattern]{}, err
	}

	filter.Signature = feature.Signature(filter.Search)
	page, err := lesson.LoadPage(ctx, p.db, w, filter)
	return wire.Page[model.Pattern]{Items: model.Public(page.Items), Next: page.Next}, err
}

// PatternCounts counts by status the patterns that pass a filter.
func (p *Project) PatternCounts(ctx context.Context, filter PatternFilter) (map[wire.Status]int, error) {
	if err := checkSearch(filter.Search); err != nil {
		return nil, err
	}

	filter.Signature = feature.Signature(filter.Search)
	return lesson.CountByStatus(ctx, p.db, filter)
}

// Pattern returns one pattern.
func (p *Project) Pattern(ctx context.Context, id string) (model.Pattern, error) {
	l, err := lesson.Load(ctx, p.db, id)
	if err != nil {
		return model.Pattern{}, err
	}
	return l.Public(), nil
}

// Versions returns a pattern as it was at each version.
func (p *Project) Versions(ctx context.Context, id string) (wire.Page[model.Pattern], error) {
	versions, err := lesson.LoadVersions(ctx, p.db, id)
	return whole(model.Public(versions), err)
}

// News returns what changed for an agent type since a cursor; an empty cursor means since the beginning.
func (p *Project) News(ctx context.Context, agentType, cursor string) (wire.News, error) {
	after, err := strconv.ParseInt(cmp.Or(cursor, "0"), 10, 64)
	if err != nil {
		return wire.News{}, model.Errorf(model.ErrInvalid, "cursor %q is not one that this route gave", cursor)
	}

	head, _, err := p.db.Head(ctx)
	if err != nil {
		return wire.News{}, err
	}
	if after > head.Revision { // The project has been reset.
		after = 0
	}
	lessons, err := lesson.LoadSince(ctx, p.db, agentType, after, head.Revision)
	return wire.News{Patterns: model.Public(lessons), Cursor: strconv.FormatInt(head.Revision, 10)}, err
}

// editing is a project's lessons, locked for a change.
type editing struct {
	*lifecycle.Ledger
	tx       *db.Project
	progress *db.Progress
}

func (p *Project) edit(ctx context.Context, change func(editing) error) error {
	return p.db.Locked(ctx, func(tx *db.Project, progress *db.Progress) error {
		lessons, err := lesson.All(ctx, tx)
		if err != nil {
			return err
		}

		ledger := lifecycle.Open(lessons, p.settings, time.Now())
		if err := change(editing{ledger, tx, progress}); err != nil {
			return err
		}
		return lesson.Save(ctx, tx, ledger.Changed(), ledger.Versions)
	})
}

func (p *Project) editOne(ctx context.Context, id string, change func(editing, *model.Lesson) error) (pattern model.Pattern, err error) {
	err = p.edit(ctx, func(e editing) error {
		l, err := e.Find(id)
		if err == nil {
			err = change(e, l)
			pattern = l.Public()
		}
		return err
	})
	return pattern, err
}

// draft cleans advice that comes from outside.
func draft(n wire.NewPattern) (*model.Lesson, error) {
	l := &model.Lesson{Pattern: model.Pattern{
		Description: capture.Clean(n.Description), Actions: capture.CleanList(n.Actions), Avoid: capture.CleanList(n.Avoid),
		AgentTypes: capture.CleanList(n.AgentTypes), TaskTypes: capture.CleanList(n.TaskTypes),
	}}

	if signature := feature.Signature(capture.Clean(n.Error)); signature != "" {
		l.When.Errors = []string{signature}
	} else if n.Error != "" {
		return nil, model.Errorf(model.ErrInvalid, "error: it has no line that tells this error from others")
	}
	return l, nil
}

// AddPattern puts a person's advice on trial.
func (p *Project) AddPattern(ctx context.Context, n wire.NewPattern) (model.Pattern, error) {
	if err := p.refuseForgotten(ctx, textsOf(n)...); err != nil {
		return model.Pattern{}, err
	}
	if err := p.respellScope(ctx, n); err != nil {
		return model.Pattern{}, err
	}
	l, err := draft(n)
	if err != nil {
		return model.Pattern{}, err
	}

	l.Pinned = n.Pinned
	l.Approved = n.Pinned
	err = p.edit(ctx, func(e editing) error { return e.Write(l) })
	return l.Public(), err
}

// Decide carries out a person's decision on a pattern: retire, restore, approve, pin, unpin or rollback.
func (p *Project) Decide(ctx context.Context, id, decision string, d wire.Decision) (model.Pattern, error) {
	reason := capture.Clean(d.Reason)
	if err := p.refuseForgotten(ctx, reason); err != nil {
		return model.Pattern{}, err
	}

	return p.editOne(ctx, id, func(e editing, l *model.Lesson) error {
		if isRepeat, err := checkVersion(l, d.IfVersion, isCarriedOut(l, wire.Ruling(decision))); isRepeat || err != nil {
			return err
		}

		switch decision {
		case "retire":
			return e.Retire(l, reason)
		case "restore":
			return e.Restore(l, e.progress.Nights, reason)
		case "approve":
			return e.Approve(l, reason)
		case "pin":
			return e.Pin(l, reason)
		case "unpin":
			return e.Unpin(l, reason)
		}

		versions, err := lesson.LoadVersions(ctx, e.tx, id)
		if err != nil {
			return err
		}

		wanted := cmp.Or(d.Version, l.Version-1)
		i := slices.IndexFunc(versions, func(v *model.Lesson) bool { return v.Version == wanted })
		if i < 0 || wanted == l.Version {
			return model.Errorf(model.ErrConflict, "lesson %s is at version %d, and has no earlier version %d", id, l.Version, wanted)
		}
		return e.Rollback(l, versions[i], e.progress.Nights, reason)
	})
}

// EditPattern changes the parts of a pattern that an edit names.
func (p *Project) EditPattern(ctx context.Context, id string, edit wire.PatternEdit) (model.Pattern, error) {
	forgotten, err := tombstone.LoadTextsAndTasks(ctx, p.db)
	if err != nil {
		return model.Pattern{}, err
	}

	return p.editOne(ctx, id, func(e editing, l *model.Lesson) error {
		// A description of the old advice would mislead, so new advice without one gets a plain one.
		description := l.Description
		if edit.Actions != nil || edit.Avoid != nil {
			description = ""
		}

		wanted := wire.NewPattern{
			Description: *cmp.Or(edit.Description, &description), Error: *cmp.Or(edit.Error, new("")),
			Actions: *cmp.Or(edit.Actions, &l.Actions), Avoid: *cmp.Or(edit.Avoid, &l.Avoid),
			AgentTypes: *cmp.Or(edit.AgentTypes, &l.AgentTypes), TaskTypes: *cmp.Or(edit.TaskTypes, &l.TaskTypes),
		}
		if forgotten.HasTextIn(append(textsOf(wanted), edit.Reason)...) {
			return errHoldsForgotten
		}

		edited, err := draft(wanted)
		if err != nil {
			return err
		}

		edited.Kind = l.Kind
		if edit.Error == nil {
			edited.When = l.When
		}

		isDone := edited.Key() == l.Key() && cmp.Or(edited.Description, l.Description) == l.Description
		if isRepeat, err := checkVersion(l, edit.IfVersion, isDone); isRepeat || err != nil {
			return err
		}
		return e.Edit(l, edited, e.progress.Nights, capture.Clean(edit.Reason))
	})
}

// Feedback counts an opinion of a pattern.
func (p *Project) Feedback(ctx context.Context, id string, f wire.Feedback) (model.Pattern, error) {
	if (f.AgentID == "") == (f.Person == "") {
		return model.Pattern{}, model.Errorf(model.ErrInvalid, "feedback needs either agentId or person")
	}
	capture.CleanIDs(&f.AgentID, &f.Person, &f.TaskID)
	f.Comment = capture.Clean(f.Comment)
	if err := p.refuseForgotten(ctx, f.AgentID, f.Person, f.TaskID, f.Comment); err != nil {
		return model.Pattern{}, err
	}

	return p.editOne(ctx, id, func(e editing, l *model.Lesson) error {
		votes, err := lesson.Vote(ctx, e.tx, id, f)
		e.Count(l, votes)
		return err
	})
}

// Validate starts a pattern's sandbox validation.
func (p *Project) Validate(ctx context.Context, id string, wait bool) (run wire.SandboxRun, err error) {
	if _, err := p.Pattern(ctx, id); err != nil {
		return run, err
	}
	if err := access.Grant(ctx, p.store, access.ValidationPermit(p.db.Name, id), permitLife); err != nil {
		return run, err
	}
	if run, err = p.starter.Validate(ctx, p.db.Name, id, wait); err != nil {
		return run, err
	}
	run.Pattern, err = p.Pattern(ctx, id)
	return run, err
}
