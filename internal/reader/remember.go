package reader

import (
	"context"
	"time"

	"github.com/nightlearn/nightlearn/client/wire"
	"github.com/nightlearn/nightlearn/internal/db"
	"github.com/nightlearn/nightlearn/internal/ingest/capture"
	"github.com/nightlearn/nightlearn/internal/lesson"
	"github.com/nightlearn/nightlearn/internal/lesson/kinds/preference"
	"github.com/nightlearn/nightlearn/internal/lesson/lifecycle"
	"github.com/nightlearn/nightlearn/internal/model"
	"github.com/nightlearn/nightlearn/internal/project/access"
	"github.com/nightlearn/nightlearn/internal/project/tombstone"
)

// Remember stores a rule that an agent records as its user states it.
func (s *Service) Remember(ctx context.Context, p *db.Project, r wire.StatedRule) (pattern wire.Pattern, err error) {
	draft, err := lesson.Draft(wire.NewPattern{Description: model.OneLine(r.Description), Checks: r.Checks})
	if err != nil {
		return pattern, err
	}
	said := wire.Quotation{TaskID: capture.CleanID(r.TaskID), At: time.Now(), Text: model.Shorten(capture.Clean(model.OneLine(r.Said)), maxQuote)}
	if err := tombstone.Refuse(ctx, p, draft.Description, said.Text, said.TaskID); err != nil {
		return pattern, err
	}

	l := preference.New(draft.Description)
	l.Checks, l.Strength = draft.Checks, 2
	switch caller, _ := access.CallerOf(ctx); {
	case r.TaskID == "":
		l.Doubt = "the words that the agent gave were not found in what the user had typed"
	case !caller.May(p.Name, wire.ScopeCurate):
		l.Said, l.Doubt = []wire.Quotation{said}, "the agent's token lacks the scope curate"
	default:
		l.Said, l.Doubt = []wire.Quotation{said}, doubtAbout(l.Description, said.Text)
	}

	err = s.Lessons.Edit(ctx, p, func(e lesson.Editing) error {
		stored, err := lifecycle.Preferences{Ledger: e.Ledger}.Remember(l)
		if err == nil {
			pattern = stored.Public()
		}
		return err
	})
	return pattern, err
}
