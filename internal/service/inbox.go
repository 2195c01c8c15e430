package service

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/nightlearn/nightlearn/client/wire"
	"github.com/nightlearn/nightlearn/internal/lesson"
	"github.com/nightlearn/nightlearn/internal/model"
	"github.com/nightlearn/nightlearn/internal/monitor"
	"github.com/nightlearn/nightlearn/internal/planning"
	"github.com/nightlearn/nightlearn/internal/run/feature"
	"github.com/nightlearn/nightlearn/internal/run/mining"
	"github.com/nightlearn/nightlearn/internal/sys/lazyregexp"
)

// inboxItems is how many items of one kind the inbox shows at a time.
const inboxItems = 50

// Inbox returns what waits for a person: held lessons, finished branches, and then near misses.
func (p *Project) Inbox(ctx context.Context) (wire.Inbox, error) {
	held, heldTotal, errHeld := monitor.Held(ctx, p.db, inboxItems)
	misses, errMisses := p.openNearMisses(ctx)
	branches, errBranches := planning.Branches(ctx, p.db, Window{Limit: inboxItems})
	dismissedAt, errDismissals := monitor.Dismissals(ctx, p.db)
	if err := errors.Join(errHeld, errMisses, errBranches, errDismissals); err != nil {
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

	for _, branch := range branches.Items {
		file(wire.InboxItem{ID: model.Hash("branch", branch.PursuitID), Branch: &branch})
	}
	for _, miss := range misses {
		file(wire.InboxItem{ID: nearMissID(miss), NearMiss: &miss})
	}

	inbox.Total = len(inbox.Items) + heldTotal - len(held)
	return inbox, nil
}

// tasksOf counts the tasks that an item has come up in.
func tasksOf(item wire.InboxItem) int {
	if item.NearMiss != nil {
		return max(1, item.NearMiss.Tasks)
	}
	return 1
}

// openNearMisses leaves out at once those that a person has answered, which the next cycle would.
func (p *Project) openNearMisses(ctx context.Context) ([]wire.NearMiss, error) {
	misses, err := lesson.NearMisses(ctx, p.db)
	if err != nil || len(misses) == 0 {
		return nil, err
	}

	written, err := monitor.LoadWrittenAdvice(ctx, p.db)
	return slices.DeleteFunc(misses, func(miss wire.NearMiss) bool { return isAnswered(miss, written) }), err
}

func isAnswered(miss wire.NearMiss, written []monitor.WrittenAdvice) bool {
	forms := feature.Forms(miss.Error)
	isNamed := func(action string) bool { return strings.Contains(miss.Message, mining.Code(action)) }

	return slices.ContainsFunc(written, func(advice monitor.WrittenAdvice) bool {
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
func (p *Project) SetDismissed(ctx context.Context, id string, isDismissed bool) (wire.InboxItem, error) {
	inbox, err := p.Inbox(ctx)
	if err != nil {
		return wire.InboxItem{}, err
	}

	items := slices.Concat(inbox.Items, inbox.Dismissed)
	at := slices.IndexFunc(items, func(item wire.InboxItem) bool { return item.ID == id })
	if at < 0 {
		return wire.InboxItem{}, model.Errorf(model.ErrNotFound, "the inbox of project %s has no item %q", p.db.Name, id)
	}

	switch item := items[at]; {
	case item.Pattern != nil:
		return item, model.Errorf(model.ErrConflict, "lesson %s is held; approve it or retire it", id)
	case isDismissed:
		return item, monitor.Dismiss(ctx, p.db, id, tasksOf(item))
	default:
		return item, monitor.Undismiss(ctx, p.db, id)
	}
}
