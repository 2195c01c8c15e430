package service

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"unicode/utf8"

	"github.com/nightlearn/nightlearn/client/wire"
	"github.com/nightlearn/nightlearn/internal/ingest/capture"
	"github.com/nightlearn/nightlearn/internal/model"
	"github.com/nightlearn/nightlearn/internal/project"
	"github.com/nightlearn/nightlearn/internal/project/tombstone"
)

// shortestForgotten keeps a slip from banning a text that most runs have.
const shortestForgotten = 4

var (
	errSkipped        = errors.New("forgotten, or excluded from capture")
	errHoldsForgotten = model.Errorf(model.ErrConflict, "this holds a text that the project has forgotten; leave that text out")
)

var beyondReach = []string{
	"backups and exports, and PostgreSQL's write-ahead log and dead rows until they are recycled",
	"Temporal's history, until its retention ends: it has ids, counts, and the goals and facts of plans",
	"the agents' own transcripts, and the spools and snapshots of hooks on other machines",
	"files that `patterns export` wrote, and whatever was sent to a webhook or a language model",
	"other projects' own runs",
}

// Forget deletes a text, a run or a task together with what was derived from it, and keeps it from being stored again.
func (p *Project) Forget(ctx context.Context, r wire.ForgetRequest) (wire.Forgotten, error) {
	capture.CleanIDs(&r.Text, &r.Run, &r.Task)
	r = r.Trimmed()
	switch {
	case len(model.Without([]string{r.Text, r.Run, r.Task}, "")) != 1:
		return wire.Forgotten{}, model.Errorf(model.ErrInvalid, "name exactly one of text, run and task")
	case r.Text != "" && utf8.RuneCountInString(r.Text) < shortestForgotten:
		return wire.Forgotten{}, model.Errorf(model.ErrInvalid, "text: must have at least %d characters", shortestForgotten)
	}

	forgotten, err := project.Erase(ctx, p.db, r)
	if err != nil {
		return wire.Forgotten{}, err
	}

	if r.Confirm {
		p.vectors.Purge()
		p.outlines.Purge()
	}
	NoteSubject(ctx, forgetSubject(r, forgotten))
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

// withoutSkipped drops the runs that are not to be stored, and marks them.
func (p *Project) withoutSkipped(forgotten tombstone.Set, arrivals []*arrival) []*arrival {
	var kept []*arrival
	for _, a := range arrivals {
		if p.skips(forgotten, a.Parsed) {
			a.err = errSkipped
		} else {
			kept = append(kept, a)
		}
	}
	return kept
}

// forgetLatecomers deletes the runs that were checked before a forget and stored after its search, and marks them.
func (p *Project) forgetLatecomers(ctx context.Context, checked tombstone.Set, stored ...*arrival) error {
	// The runs are committed, so their deletion must outlast a caller who has gone.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), groupLimit)
	defer cancel()

	hasMore, err := tombstone.HasForgottenSince(ctx, p.db, checked)
	if err != nil || !hasMore {
		return err
	}

	forgotten, err := tombstone.Load(ctx, p.db)
	if err != nil {
		return err
	}

	for _, a := range stored {
		if !forgotten.Covers(a.ID, a.TaskID, a.Body) {
			continue
		}
		if _, err := project.Erase(ctx, p.db, wire.ForgetRequest{Run: a.ID, Confirm: true}); err != nil {
			return fmt.Errorf("delete run %q, which was forgotten as it arrived: %w", a.ID, err)
		}
		a.err = errSkipped
	}
	return nil
}

// skips reports whether a run is not to be stored.
func (p *Project) skips(forgotten tombstone.Set, run *capture.Parsed) bool {
	return p.settings.Capture.Excludes(p.db.Name) || p.settings.Capture.ExcludesFoldersOf(&run.Experience) || forgotten.Covers(run.ID, run.TaskID, run.Body)
}

// checkSpans returns errSkipped for a trace that is not to be stored, even before it makes a run.
func (p *Project) checkSpans(forgotten tombstone.Set, spans []model.Span) error {
	if p.settings.Capture.Excludes(p.db.Name) {
		return errSkipped
	}
	if !forgotten.HasTexts() {
		return nil
	}

	encoded, err := capture.Encode(spans)
	if err == nil && forgotten.HasText(encoded) {
		return errSkipped
	}
	return err
}

// checkExported refuses an export that would bring back what was forgotten. Its rows depend on one another, so none can be left out.
func checkExported(forgotten tombstone.Set, row project.Row) error {
	var run struct {
		ID   string
		Body struct{ TaskID string }
	}

	if row.Table == "experiences" {
		if err := json.Unmarshal(row.Row, &run); err != nil {
			return model.Errorf(model.ErrInvalid, "the export is damaged: a row of experiences: %w", err)
		}
	}

	if forgotten.Covers(run.ID, run.Body.TaskID, row.Row) {
		return model.Errorf(model.ErrConflict, "the export's %s hold something that this project has forgotten; "+
			"import it into a new --project, and run the same `forget` there", row.Table)
	}
	return nil
}

// refuseForgotten returns an error if one of the texts that a caller wants stored holds a forgotten one.
func (p *Project) refuseForgotten(ctx context.Context, texts ...string) error {
	forgotten, err := tombstone.LoadTextsAndTasks(ctx, p.db)
	if err == nil && forgotten.HasTextIn(texts...) {
		return errHoldsForgotten
	}
	return err
}

// namesForgotten reports whether the record of a recall would bring back a forgotten text or task.
func (p *Project) namesForgotten(ctx context.Context, r wire.RecallRequest) (bool, error) {
	forgotten, err := tombstone.LoadTextsAndTasks(ctx, p.db)
	return forgotten.Covers("", r.TaskID, nil) || forgotten.HasTextIn(r.AgentID, r.AgentType, r.TaskID, r.ConversationID), err
}

func textsOf(n wire.NewPattern) []string {
	return slices.Concat([]string{n.Description, n.Error}, n.Actions, n.Avoid, n.AgentTypes, n.TaskTypes)
}
