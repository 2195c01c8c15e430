package intake

import (
	"context"

	"github.com/nightlearn/nightlearn/internal/db"
	"github.com/nightlearn/nightlearn/internal/ingest/capture"
	"github.com/nightlearn/nightlearn/internal/run"
)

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
