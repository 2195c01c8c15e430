package monitor

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/nightlearn/nightlearn/client/wire"
	"github.com/nightlearn/nightlearn/internal/db"
	"github.com/nightlearn/nightlearn/internal/lesson"
	"github.com/nightlearn/nightlearn/internal/model"
	"github.com/nightlearn/nightlearn/internal/run/feature"
	"github.com/nightlearn/nightlearn/internal/run/mining"
	"github.com/nightlearn/nightlearn/internal/sys/lazyregexp"
)

// Inbox returns what waits for a person: held lessons, finished branches, and then near misses.
func (s *Service) Inbox(ctx context.Context, p *db.Project) (wire.Inbox, error) {
	held, heldTotal, errHeld := Held(ctx, p, Listed)
	misses, errMisses := openNearMisses(ctx, p)
	dismissedAt, errDismissals := dismissals(ctx, p)
	if err := errors.Join(errHeld, errMisses, errDismissals); err != nil {
		return wire.Inbox{}, err
	}

	inbox := wire.Inbox{Items: []wire.InboxItem{}, Dismissed: []wire.InboxItem{}}
	for _, l := range held {
		inbox.Items = append(inbox.Items, wire.InboxItem{ID: l.ID, Pattern: new(l.Public())})
	}

	file := func(item wire.InboxItem) {
		if tasksOf(item) < 2*dismissedAt[item.ID] {
			inbox.Dismissed = append(inbox.Dismissed, item)
		} else {
			inbox.Items = append(inbox.Items, item)
		}
	}

	for _, source := range s.OnInbox {
		items, err := source(ctx, p)
		if err != nil {
			return wire.Inbox{}, err
		}
		for _, item := range items {
			file(item)
		}
	}
	for _, miss := range misses {
		file(wire.InboxItem{ID: nearMissID(miss), NearMiss: &miss})
	}

	inbox.Total = len(inbox.Items) + heldTotal - len(held)
	return inbox, nil
}

// tasksOf counts the tasks that an item has come up in. A dismissed item returns when that number has doubled.
func tasksOf(item wire.InboxItem) int {
	if item.NearMiss != nil {
		return max(1, item.NearMiss.Tasks)
	}
	return 1
}

// openNearMisses returns the near misses, less those for which a person has written a lesson since the last cycle.
func openNearMisses(ctx context.Context, p *db.Project) ([]wire.NearMiss, error) {
	misses, err := lesson.NearMisses(ctx, p)
	if err != nil || len(misses) == 0 {
		return nil, err
	}

	written, err := loadWrittenAdvice(ctx, p)
	return slices.DeleteFunc(misses, func(miss wire.NearMiss) bool { return isAnswered(miss, written) }), err
}

func isAnswered(miss wire.NearMiss, written []WrittenAdvice) bool {
	forms := feature.Forms(miss.Error)
	isNamed := func(action string) bool { return strings.Contains(miss.Message, mining.Code(action)) }

	return slices.ContainsFunc(written, func(advice WrittenAdvice) bool {
		if miss.Error == "" {
			return slices.ContainsFunc(advice.Actions, isNamed)
		}
		return feature.Mentions(forms, advice.Errors)
	})
}

var counts = lazyregexp.New(`\b\d+ \pL+`)

// nearMissID stays the same while a near miss comes up in more tasks.
func nearMissID(miss wire.NearMiss) string {
	if miss.Error != "" {
		return model.Hash("near miss", miss.Error, miss.Remedy)
	}
	return model.Hash("near miss", counts.ReplaceAllString(miss.Message, ""))
}

// SetDismissed sets an item of the inbox aside, or brings it back. Doing either twice is no error.
func (s *Service) SetDismissed(ctx context.Context, p *db.Project, id string, isDismissed bool) (wire.InboxItem, error) {
	inbox, err := s.Inbox(ctx, p)
	if err != nil {
		return wire.InboxItem{}, err
	}

	items := slices.Concat(inbox.Items, inbox.Dismissed)
	at := slices.IndexFunc(items, func(item wire.InboxItem) bool { return item.ID == id })
	if at < 0 {
		return wire.InboxItem{}, model.Errorf(model.ErrNotFound, "the inbox of project %s has no item %q", p.Name, id)
	}

	switch item := items[at]; {
	case item.Pattern != nil:
		return item, model.Errorf(model.ErrConflict, "lesson %s is held; approve it or retire it", id)
	case isDismissed:
		return item, dismiss(ctx, p, id, tasksOf(item))
	default:
		return item, undismiss(ctx, p, id)
	}
}
