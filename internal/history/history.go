// Package history finds a conversation by words, a command, an error or a file.
package history

import (
	"cmp"
	"context"
	"fmt"
	"path"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/nightlearn/nightlearn/client/wire"
	"github.com/nightlearn/nightlearn/internal/agent/agents"
	"github.com/nightlearn/nightlearn/internal/cycle"
	"github.com/nightlearn/nightlearn/internal/db"
	"github.com/nightlearn/nightlearn/internal/history/match"
	"github.com/nightlearn/nightlearn/internal/ingest/capture"
	"github.com/nightlearn/nightlearn/internal/ingest/transcript"
	"github.com/nightlearn/nightlearn/internal/model"
	"github.com/nightlearn/nightlearn/internal/project/table"
	"github.com/nightlearn/nightlearn/internal/run"
	"github.com/nightlearn/nightlearn/internal/run/feature"
	"github.com/nightlearn/nightlearn/internal/run/outline"
	"github.com/nightlearn/nightlearn/internal/run/trail"
	"github.com/nightlearn/nightlearn/internal/sys/lazyregexp"
)

const (
	// maxQuestion is in bytes, and allows for an error as it was pasted. Only maxTerms of its words are looked for.
	maxQuestion, maxTerms = 16_000, 40
	// A search finds at most maxHits runs, and shows hitsPerPage of them.
	maxHits, hitsPerPage = 400, 20
	// A search first reads the runs that no cycle has, catchUpRuns at a time and for at most catchUpFor.
	catchUpRuns, catchUpFor = 200, 5 * time.Second
	// leastSimilarity is the cosine from which a task means what was asked for.
	leastSimilarity = 0.55
)

// Tables says how export, forget, reset and the sweep treat this package's rows.
var Tables = table.Set{{Name: "run_words", Forgotten: `t.id = ANY(f.runs)`, IsRemade: true}}

// Keep is this package's part of N1.
func Keep(batch []cycle.Derived) cycle.Saving {
	entries := db.Column(batch, func(d cycle.Derived) revised { return revised{match.EntryOf(d.Record, d.Trail), d.Revision} })
	return func(ctx context.Context, tx *db.Project) error { return saveEntries(ctx, tx, entries) }
}

// Service is safe for concurrent use.
type Service struct{ Runs *run.Service }

// List lists the runs that pass a filter: the best match first if it has a search or a file, and otherwise the latest.
func (s *Service) List(ctx context.Context, p *db.Project, w db.Window, filter wire.RunFilter) (wire.RunList, error) {
	if strings.TrimSpace(filter.Search) == "" && filter.File == "" {
		return s.Runs.List(ctx, p, w, filter)
	}

	offset, err := strconv.Atoi(cmp.Or(w.Cursor, "0"))
	switch {
	case err != nil || offset < 0:
		return wire.RunList{}, model.Errorf(model.ErrInvalid, "cursor %q is not one that a search gave", w.Cursor)
	case len(filter.Search)+len(filter.File) > maxQuestion:
		return wire.RunList{}, model.Errorf(model.ErrInvalid, "search: must have at most %d bytes", maxQuestion)
	}

	list := wire.RunList{Items: []wire.RunOutline{}}
	if list.Unlisted, err = catchUp(ctx, p); err != nil {
		return list, fmt.Errorf("read the newest runs: %w", err)
	}
	ids, words, err := s.find(ctx, p, filter)
	if err != nil {
		return list, err
	}

	end := min(len(ids), offset+min(w.Limit, hitsPerPage))
	if end < len(ids) {
		list.Next = strconv.Itoa(end)
	}
	list.Items, err = describe(ctx, p, ids[min(offset, end):end], words, cleanPath(filter.File))
	return list, err
}

// catchUp returns how many runs it had no time for.
func catchUp(ctx context.Context, p *db.Project) (left int, err error) {
	for began := time.Now(); ; {
		pending, total, err := loadUnindexed(ctx, p, feature.Version, catchUpRuns)
		if err != nil || total == 0 || time.Since(began) > catchUpFor {
			return total, err
		}

		entries := make([]revised, len(pending))
		for i, stored := range pending {
			// A record that cannot be read gets no words. A cycle sets it aside, and says why.
			entries[i] = revised{match.Entry{RunID: stored.ID, Words: " "}, stored.Revision}
			if record, err := capture.Read(stored.Body); err == nil {
				record.ID = stored.ID
				entries[i].Entry = match.EntryOf(&record, trail.Of(&record))
			}
		}
		if err := saveEntries(ctx, p, entries); err != nil {
			return total, err
		}
	}
}

func cleanPath(file string) string {
	if file == "" {
		return ""
	}
	return path.Clean(strings.ReplaceAll(strings.TrimSpace(file), `\`, "/"))
}

// placeholder is what a signature has in place of a number, a path or the like.
var placeholder = lazyregexp.New(`<\w+>(?:/\S+)?`)

// find tries ever looser questions. It also returns the words of the one that was answered.
func (s *Service) find(ctx context.Context, p *db.Project, filter wire.RunFilter) (ids, words []string, err error) {
	narrowing, err := s.Runs.Narrowing(ctx, p, filter)
	if err != nil {
		return nil, nil, err
	}
	ask := func(q question) {
		if err == nil && len(ids) < maxHits && len(q.terms) > 0 {
			var found []string
			found, err = findRuns(ctx, p, q, narrowing)
			ids = append(ids, model.Without(found, ids...)...)
		}
	}

	words = match.Words(filter.Search)
	words = words[:min(len(words), maxTerms)]
	if file := cleanPath(filter.File); file != "" {
		for _, term := range []string{
			match.FileWord(match.EditMark, file), match.FileWord(match.EditedTailMark, match.Tail(file)),
			match.FileWord(match.ReadMark, file), match.FileWord(match.ReadTailMark, match.Tail(file)),
		} {
			ask(question{terms: append([]string{term}, words...)})
		}
		return ids, words, err
	}

	if len(words) > 1 {
		ask(question{terms: []string{match.CommandWord(filter.Search)}})
	}
	ask(question{terms: words, phrase: words})

	// An error that is pasted has numbers and paths of its own.
	if telling := match.Words(placeholder.ReplaceAllString(feature.Signature(filter.Search), " ")); len(ids) == 0 && len(telling) > 1 {
		if ask(question{terms: telling, phrase: telling}); len(ids) > 0 {
			return ids, telling, err
		}
	}
	if len(ids) == 0 {
		ask(question{terms: words, isPrefix: true})
	}
	if len(ids) == 0 && err == nil && narrowing == nil && len(words) > 1 {
		ids, err = s.byMeaning(ctx, p, filter.Search)
		return ids, nil, err
	}
	return ids, words, err
}

func (s *Service) byMeaning(ctx context.Context, p *db.Project, text string) (ids []string, err error) {
	similar, err := s.Runs.Similar(ctx, p, wire.SimilarRequest{Text: text})
	for _, found := range similar.Items {
		if found.Similarity >= leastSimilarity {
			ids = append(ids, found.ID)
		}
	}
	return ids, err
}

// describe outlines some runs in their order, each with the place that matches.
func describe(ctx context.Context, p *db.Project, ids, words []string, file string) ([]wire.RunOutline, error) {
	hits := []wire.RunOutline{}
	stored, err := loadHits(ctx, p, ids)
	if err != nil {
		return hits, err
	}

	for _, s := range stored {
		record, err := capture.Read(s.Body)
		if err != nil {
			return hits, fmt.Errorf("read run %q: %w", s.ID, err)
		}
		record.ID = s.ID

		found, isFound := wire.RunMatch{}, true
		if file != "" {
			found, isFound = match.File(&record, file)
		} else if found = match.Text(&record, words); words == nil {
			found.In = "meaning"
		}

		if isFound {
			hit := outline.Of(feature.Derive(&record))[0].RunOutline
			found.Title, found.Resume = cmp.Or(s.Title, hit.Task), Resume(&record)
			hit.Match = &found
			hits = append(hits, hit)
		}
	}
	return hits, nil
}

// Resume returns the command that goes on with a run's conversation, or "" if it is no coding agent's.
func Resume(record *model.Record) string {
	agent := agents.Named(record.AgentType)
	if agent == nil || record.TaskID == "" || strings.HasPrefix(record.TaskID, "-") {
		return ""
	}

	command := strings.Join(slices.Concat([]string{agent.Program}, agent.Resume, []string{transcript.QuoteWord(record.TaskID)}), " ")
	if dir := cmp.Or(record.Context.RepositoryRoot, record.Context.WorkingDir); dir != "" {
		command = "cd " + transcript.QuoteWord(dir) + " && " + command
	}
	return command
}
