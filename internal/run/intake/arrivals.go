package intake

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/nightlearn/nightlearn/internal/db"
	"github.com/nightlearn/nightlearn/internal/ingest/capture"
	"github.com/nightlearn/nightlearn/internal/model"
	"github.com/nightlearn/nightlearn/internal/project/tombstone"
	"github.com/nightlearn/nightlearn/internal/run"
)

var errDuplicate = errors.New("duplicate")

// arrival is one record of a request.
type arrival struct {
	*capture.Parsed
	line int
	// err says why the record is not stored. It concerns this record alone.
	err error
}

// storeArrivals commits what is new, and notes in each other arrival why it is not stored. Its own error concerns them all.
func (s *Service) storeArrivals(ctx context.Context, p *db.Project, arrivals []*arrival) error {
	forgotten, err := tombstone.Load(ctx, p)
	if err != nil {
		return err
	}
	kept := s.withoutSkipped(p, forgotten, arrivals)
	if len(kept) == 0 {
		return nil
	}

	if err := s.secrets.share(p.Name, kept); err != nil {
		return err
	}
	for _, a := range kept {
		if err := s.respell(ctx, p, a.Parsed); err != nil {
			return err
		}
	}
	if err := s.insert(ctx, p, kept); err != nil {
		return err
	}
	if err := s.forgetLatecomers(ctx, p, forgotten, kept...); err != nil {
		return err
	}

	var ids []string
	var stored []*model.Record
	for _, a := range kept {
		ids = append(ids, a.ID)
		if a.err == nil {
			stored = append(stored, &a.Record)
		}
	}

	// A late outcome is applied last, since it overrules the run's own.
	if err := s.announce(ctx, p, stored...); err != nil {
		return err
	}
	return s.applyOutcomes(ctx, p, ids...)
}

// insert stores the first arrival of each new id. Any other is a duplicate, or tries to replace what is stored.
func (s *Service) insert(ctx context.Context, p *db.Project, arrivals []*arrival) error {
	var records []run.Row
	first := map[string]*arrival{}
	for _, a := range arrivals {
		if first[a.ID] == nil {
			first[a.ID] = a
			records = append(records, run.Row{ID: a.ID, Agent: a.Agent(), Hash: a.Hash, Body: a.Body})
		}
	}

	known, err := run.Insert(ctx, p, records)
	if err != nil {
		return err
	}

	for _, a := range arrivals {
		hashes, wasStored := known[a.ID]
		if !wasStored {
			if a == first[a.ID] {
				continue
			}
			hashes = []string{first[a.ID].Hash}
		}

		if slices.Contains(hashes, a.Hash) {
			a.err = errDuplicate
		} else {
			a.err = run.Amend(ctx, p, a.ID, a.replace)
		}
	}
	return nil
}

// replace lets a run that has gone on take the place of its stored beginning.
func (a *arrival) replace(stored *run.Stored) error {
	if slices.Contains(stored.Hashes, a.Hash) {
		return errDuplicate
	}

	body, err := a.Replacement(stored.Body)
	if errors.Is(err, capture.ErrAnotherTurn) {
		return fmt.Errorf("id: %q: %w", a.ID, err)
	}
	if err != nil {
		return fmt.Errorf("read stored run %q: %w", a.ID, err)
	}
	if body == nil {
		return model.Errorf(model.ErrConflict, "id: %q is stored with other content; only a record with all of its steps and more, "+
			"or with a late result or a correction for them, replaces it", a.ID)
	}

	*stored = run.Stored{Agent: a.Agent(), Hashes: append(stored.Hashes, a.Hash), Body: body}
	return nil
}

// respell does so for a run, whose names become known if they are new.
func (s *Service) respell(ctx context.Context, p *db.Project, run *capture.Parsed) error {
	if err := s.respellField(ctx, p, run, "agentType", &run.AgentType); err != nil {
		return err
	}
	return s.respellField(ctx, p, run, "taskType", &run.TaskType)
}

func (s *Service) respellField(ctx context.Context, p *db.Project, parsed *capture.Parsed, field string, name *string) error {
	known, err := s.Spellings.KnownSpelling(ctx, p, field, *name)
	if err != nil || known == *name {
		return err
	}
	if known == "" {
		return run.AddSpelling(ctx, p, field, *name)
	}

	record, err := capture.Decode(parsed.Body)
	if err != nil {
		return err
	}
	record[field] = known
	*name = known

	parsed.Body, err = capture.Encode(record)
	return err
}
