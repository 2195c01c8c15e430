package project

import (
	"context"
	"fmt"
	"unicode/utf8"

	"github.com/nightlearn/nightlearn/client/wire"
	"github.com/nightlearn/nightlearn/internal/db"
	"github.com/nightlearn/nightlearn/internal/ingest/capture"
	"github.com/nightlearn/nightlearn/internal/model"
	"github.com/nightlearn/nightlearn/internal/project/access"
	"github.com/nightlearn/nightlearn/internal/run"
)

// shortestForgotten is the least length of a text to forget. A shorter one would match most runs, and is probably a typing mistake.
const shortestForgotten = 4

var beyondReach = []string{
	"backups and exports, and PostgreSQL's write-ahead log and dead rows until they are recycled",
	"Temporal's history, until its retention ends: it has ids, counts, and the goals and facts of plans",
	"the agents' own transcripts, and the spools and snapshots of hooks on other machines",
	"files that `patterns export` wrote, and whatever was sent to a webhook or a language model",
	"other projects' own runs",
}

// Forget deletes a text, a run or a task together with what was derived from it, and keeps it from being stored again.
func (s *Service) Forget(ctx context.Context, p *db.Project, r wire.ForgetRequest) (wire.Forgotten, error) {
	capture.CleanIDs(&r.Text, &r.Run, &r.Task)
	r = r.Trimmed()
	switch {
	case len(model.Without([]string{r.Text, r.Run, r.Task}, "")) != 1:
		return wire.Forgotten{}, model.Errorf(model.ErrInvalid, "name exactly one of text, run and task")
	case r.Text != "" && utf8.RuneCountInString(r.Text) < shortestForgotten:
		return wire.Forgotten{}, model.Errorf(model.ErrInvalid, "text: must have at least %d characters", shortestForgotten)
	}

	forgotten, err := s.Erase(ctx, p, r)
	if err != nil {
		return wire.Forgotten{}, err
	}

	if r.Confirm {
		s.PurgeCaches()
	}
	access.NoteSubject(ctx, forgetSubject(r, forgotten))
	forgotten.Remains = beyondReach
	return forgotten, nil
}

// forgetSubject words a forget for the audit log, which must not keep the text.
func forgetSubject(r wire.ForgetRequest, f wire.Forgotten) string {
	if !r.Confirm {
		return "a preview"
	}

	what := "a text"
	switch {
	case r.Run != "":
		what = "run " + r.Run
	case r.Task != "":
		what = "task " + r.Task
	}
	return fmt.Sprintf("%s: %s, %s", what, model.Count(len(f.Runs), "run"), model.Count(len(f.Patterns), "lesson"))
}

// Reset deletes the project's data, or one agent type's runs and the lessons that are for it alone.
func (s *Service) Reset(ctx context.Context, p *db.Project, r wire.Reset) (status wire.LearningStatus, err error) {
	if r.Confirm != p.Name {
		return status, model.Errorf(model.ErrInvalid, "confirm: must be the project's name, %q", p.Name)
	}
	if asleep, err := s.Cycles.Workflows.Asleep(ctx, p.Name); err != nil {
		return status, err
	} else if asleep {
		return status, model.Errorf(model.ErrConflict, "project %s is in a cycle; wake it first", p.Name)
	}

	defer s.PurgeCaches()
	if err := p.Locked(ctx, func(tx *db.Project, _ *db.Progress) error { return s.reset(ctx, tx, capture.CleanID(r.AgentType)) }); err != nil {
		return status, err
	}
	return s.Cycles.Status(ctx, p, "")
}

func (s *Service) reset(ctx context.Context, tx *db.Project, agentType string) error {
	if agentType == "" {
		return s.Tables.Empty(ctx, tx)
	}

	if _, err := tx.Revise(ctx); err != nil {
		return err
	}
	if err := s.Tables.DeleteAgent(ctx, tx, agentType); err != nil {
		return err
	}
	return run.DeleteUnusedTexts(ctx, tx)
}
