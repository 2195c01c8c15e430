package service

import (
	"cmp"
	"context"
	"errors"
	"strings"

	"github.com/nightlearn/nightlearn/client/wire"
	"github.com/nightlearn/nightlearn/internal/ingest/capture"
	"github.com/nightlearn/nightlearn/internal/run"
)

const cachedSpellings = 4096

type spellingKey struct{ project, field, name string }

// knownSpelling returns how the project's runs spell an agent type or a task type, or "" if none has it.
func (p *Project) knownSpelling(ctx context.Context, field, name string) (string, error) {
	key := spellingKey{p.db.Name, field, name}
	if spelling, cached := p.spellings.Get(key); cached || name == "" {
		return spelling, nil
	}

	spelling, err := run.LoadSpelling(ctx, p.db, field, name)
	if spelling != "" {
		p.spellings.Add(key, spelling)
	}
	return spelling, err
}

// spellAsKnown rewrites names as the project's runs have them.
func (p *Project) spellAsKnown(ctx context.Context, field string, names []string) error {
	for i, name := range names {
		trimmed := strings.TrimSpace(name)
		known, err := p.knownSpelling(ctx, field, trimmed)
		if err != nil {
			return err
		}
		names[i] = cmp.Or(known, trimmed)
	}
	return nil
}

// respellRecall does so for a recall.
func (p *Project) respellRecall(ctx context.Context, r *wire.RecallRequest) error {
	names := []string{r.AgentType, r.TaskType}
	err := errors.Join(p.spellAsKnown(ctx, "agentType", names[:1]), p.spellAsKnown(ctx, "taskType", names[1:]))

	r.AgentType = names[0]
	r.TaskType = names[1]
	return err
}

// respellScope does so for a person's pattern.
func (p *Project) respellScope(ctx context.Context, n wire.NewPattern) error {
	return errors.Join(p.spellAsKnown(ctx, "agentType", n.AgentTypes), p.spellAsKnown(ctx, "taskType", n.TaskTypes))
}

// respell does so for a run, whose names become known if they are new.
func (p *Project) respell(ctx context.Context, run *capture.Parsed) error {
	if err := p.respellField(ctx, run, "agentType", &run.AgentType); err != nil {
		return err
	}
	return p.respellField(ctx, run, "taskType", &run.TaskType)
}

func (p *Project) respellField(ctx context.Context, parsed *capture.Parsed, field string, name *string) error {
	known, err := p.knownSpelling(ctx, field, *name)
	if err != nil || known == *name {
		return err
	}
	if known == "" {
		return run.AddSpelling(ctx, p.db, field, *name)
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
