// Package lesson stores lessons, and carries out what people decide about them.
package lesson

import (
	"cmp"
	"context"
	"slices"
	"strconv"

	"github.com/nightlearn/nightlearn/client/wire"
	"github.com/nightlearn/nightlearn/internal/db"
	"github.com/nightlearn/nightlearn/internal/lesson/kinds/recovery"
	"github.com/nightlearn/nightlearn/internal/model"
	"github.com/nightlearn/nightlearn/internal/project/table"
	"github.com/nightlearn/nightlearn/internal/run"
	"github.com/nightlearn/nightlearn/internal/run/feature"
	"github.com/nightlearn/nightlearn/internal/run/mining"
)

// ShowByID returns those of the lessons that exist.
func ShowByID(ctx context.Context, p *db.Project, ids []string) (map[string]*wire.Pattern, error) {
	lessons, err := ByID(ctx, p, ids)

	patterns := map[string]*wire.Pattern{}
	for id, l := range lessons {
		patterns[id] = new(l.Public())
	}
	return patterns, err
}

// List lists lessons.
func List(ctx context.Context, p *db.Project, w db.Window, filter Filter) (wire.Page[wire.Pattern], error) {
	if err := filter.readSearch(ctx, p); err != nil {
		return wire.Page[wire.Pattern]{}, err
	}

	page, err := LoadPage(ctx, p, w, filter)
	return wire.Page[wire.Pattern]{Items: model.Public(page.Items), Next: page.Next}, err
}

// Counts counts by status the lessons that pass a filter.
func Counts(ctx context.Context, p *db.Project, filter Filter) (map[wire.Status]int, error) {
	if err := filter.readSearch(ctx, p); err != nil {
		return nil, err
	}

	return countByStatus(ctx, p, filter)
}

// readSearch lets a search find what a recall would for the same error, and an error whose words it has in any order.
func (f *Filter) readSearch(ctx context.Context, p *db.Project) error {
	if err := db.CheckSearch(f.Search); err != nil || f.Search == "" {
		return err
	}
	f.signature = feature.Signature(f.Search)

	lines, words := feature.Signatures(f.Search), feature.Words(f.Search)
	hasItsWords := func(signature string) bool {
		wanted := feature.Words(feature.WithoutMasks(signature))
		return len(wanted) > 1 && len(model.Without(wanted, words...)) == 0
	}

	signatures, err := loadErrors(ctx, p)
	for id, own := range signatures {
		if feature.Mentions(lines, own) || slices.ContainsFunc(own, hasItsWords) {
			f.answering = append(f.answering, id)
		}
	}
	return err
}

// Show returns one lesson.
func Show(ctx context.Context, p *db.Project, id string) (wire.Pattern, error) {
	l, err := Load(ctx, p, id)
	if err != nil {
		return wire.Pattern{}, err
	}
	return l.Public(), nil
}

// Versions returns a lesson as it was at each version.
func Versions(ctx context.Context, p *db.Project, id string) (wire.Page[wire.Pattern], error) {
	versions, err := loadVersions(ctx, p, id)
	return db.Whole(model.Public(versions), err)
}

// News returns what changed for an agent type since a cursor; an empty cursor means since the beginning.
func News(ctx context.Context, p *db.Project, agentType, cursor string) (wire.News, error) {
	after, err := strconv.ParseInt(cmp.Or(cursor, "0"), 10, 64)
	if err != nil {
		return wire.News{}, model.Errorf(model.ErrInvalid, "cursor %q is not one that this route gave", cursor)
	}

	head, _, err := p.Head(ctx)
	if err != nil {
		return wire.News{}, err
	}
	if after > head.Revision { // The project has been reset.
		after = 0
	}
	lessons, err := loadSince(ctx, p, agentType, after, head.Revision)
	return wire.News{Patterns: model.Public(lessons), Cursor: strconv.FormatInt(head.Revision, 10)}, err
}

// Tables says how export, forget, reset and the sweep treat this package's rows.
var Tables = table.Set{
	{Name: "patterns", Forgotten: `t.id = ANY(f.patterns)`, OfAgent: `lesson->'agentTypes' = jsonb_build_array($2::text)`},
	{Name: "pattern_versions", Forgotten: `t.pattern_id = ANY(f.patterns)`},
	{Name: "feedback", Forgotten: `t.pattern_id = ANY(f.patterns) OR ` + table.OfTask + ` OR ` + table.HasText},
	// A project's near misses share one row, from which forget takes single items.
	{Name: "near_misses", Forgotten: table.Never, IsRemade: true},
}

// replayNights is how many nights a replay spreads over a history.
const replayNights = 20

// Replay says how many of the mistakes that came round again would have had a lesson by then. It changes nothing.
func (s *Service) Replay(ctx context.Context, p *db.Project) (wire.Replay, error) {
	conversations, err := s.latestConversations(ctx, p, s.Settings.Learning.HistoryRuns)
	if err != nil {
		return wire.Replay{}, err
	}
	return recovery.Replay(ctx, conversations, replayNights, s.Settings.Learning.MinSupport)
}

// latestConversations reads the latest runs of each task type that a cycle has taken in.
func (s *Service) latestConversations(ctx context.Context, p *db.Project, runsPerType int) ([]*mining.Conversation, error) {
	last, err := run.LastOrdinal(ctx, p)
	if err != nil {
		return nil, err
	}

	runs, err := run.History(ctx, p, last, last, runsPerType)
	return mining.NewHistory(runs).Conversations(), err
}
