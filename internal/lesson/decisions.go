package lesson

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/nightlearn/nightlearn/client/wire"
	"github.com/nightlearn/nightlearn/internal/db"
	"github.com/nightlearn/nightlearn/internal/ingest/capture"
	"github.com/nightlearn/nightlearn/internal/lesson/lifecycle"
	"github.com/nightlearn/nightlearn/internal/model"
	"github.com/nightlearn/nightlearn/internal/project/tombstone"
)

// checkVersion refuses a decision that was made on another version than the present one.
// It reports a repeat if the very next version is what the decision asks for, as after a double click or a retry.
func checkVersion(l *model.Lesson, madeOn int, isCarriedOut bool) (isRepeat bool, err error) {
	switch {
	case madeOn == 0 || madeOn == l.Version:
		return false, nil
	case madeOn == l.Version-1 && isCarriedOut:
		return true, nil
	default:
		return false, model.Errorf(model.ErrConflict, "nothing was changed: this was decided on version %d of lesson %s, which is now at version %d and %s (%s)",
			madeOn, l.ID, l.Version, l.Status, l.Reason)
	}
}

// isCarriedOut reports whether a lesson is as a ruling would leave it.
func isCarriedOut(l *model.Lesson, ruling wire.Ruling) bool {
	switch ruling {
	case wire.Retire:
		return l.Status == wire.Retired && l.Verdict == model.ByPerson
	case wire.Restore:
		return l.Live()
	case wire.Approve:
		return l.Approved && l.Status.Served()
	case wire.Pin:
		return l.Pinned
	case wire.Unpin:
		return !l.Pinned && l.Live()
	default:
		return false
	}
}

// Relatives are the lessons that retiring or restoring another one bears on.
type Relatives struct {
	// Retiring it takes the copies in Retired with it, leaves those in Kept, and serves again those in Back, which were merged into it.
	Retired, Kept, Back []wire.Pattern
	// Restoring it puts those in Undone back as they were.
	Undone []wire.Pattern
}

// Relatives says what retiring a lesson would do to others or, if it is retired, what restoring it would.
func (s *Service) Relatives(ctx context.Context, p *db.Project, id string) (Relatives, error) {
	lessons, err := loadAround(ctx, p, id)
	if err != nil {
		return Relatives{}, err
	}

	ledger := lifecycle.Open(lessons, s.Settings, time.Now())
	l, err := ledger.Find(id)
	if err != nil {
		return Relatives{}, err
	}

	patterns := func(ids []string) []wire.Pattern {
		return model.Public(model.Filter(lessons, func(l *model.Lesson) bool { return slices.Contains(ids, l.ID) }))
	}
	if l.Status == wire.Retired {
		staying := model.Filter(lessons, func(other *model.Lesson) bool {
			return other.Live() && other.Origin != nil && other.Origin.PatternID == id && !other.IsFromOtherProject()
		})
		return Relatives{Undone: patterns(ledger.IfRestored(l)), Kept: model.Public(staying)}, nil
	}

	c := ledger.IfRetired(l)
	return Relatives{Retired: patterns(c.Retired), Kept: patterns(c.Kept), Back: patterns(c.Back)}, nil
}

// Decide carries out a person's decision on a lesson: retire, restore, approve, pin, unpin or rollback.
func (s *Service) Decide(ctx context.Context, p *db.Project, id, decision string, d wire.Decision) (wire.Pattern, error) {
	reason := capture.Clean(d.Reason)
	if err := tombstone.Refuse(ctx, p, reason); err != nil {
		return wire.Pattern{}, err
	}

	return s.editOne(ctx, p, id, func(e Editing, l *model.Lesson) error {
		if isRepeat, err := checkVersion(l, d.IfVersion, isCarriedOut(l, wire.Ruling(decision))); isRepeat || err != nil {
			return err
		}

		switch decision {
		case "retire":
			return e.Retire(l, reason)
		case "restore":
			return e.Restore(l, e.Night, reason)
		case "approve":
			return e.Approve(l, reason)
		case "pin":
			return e.Pin(l, reason)
		case "unpin":
			return e.Unpin(l, reason)
		}

		versions, err := loadVersions(ctx, e.Tx, id)
		if err != nil {
			return err
		}

		wanted := cmp.Or(d.Version, l.Version-1)
		i := slices.IndexFunc(versions, func(v *model.Lesson) bool { return v.Version == wanted })
		if i < 0 || wanted == l.Version {
			return model.Errorf(model.ErrConflict, "lesson %s is at version %d, and has no earlier version %d", id, l.Version, wanted)
		}
		return e.Rollback(l, versions[i], e.Night, reason)
	})
}
