package run

import (
	"cmp"
	"context"
	"errors"
	"strings"

	"github.com/hashicorp/golang-lru/v2/expirable"

	"github.com/nightlearn/nightlearn/client/wire"
	"github.com/nightlearn/nightlearn/internal/db"
)

const cachedSpellings = 4096

type spellingKey struct{ project, field, name string }

// Spellings makes agent types and task types that differ only in case or spacing take the spelling that the project saw first.
type Spellings struct {
	*expirable.LRU[spellingKey, string]
}

// NewSpellings returns them with an empty cache.
func NewSpellings() *Spellings {
	return &Spellings{expirable.NewLRU[spellingKey, string](cachedSpellings, nil, 0)}
}

// KnownSpelling returns how the project's runs spell an agent type or a task type, or "" if none has it.
func (s *Spellings) KnownSpelling(ctx context.Context, p *db.Project, field, name string) (string, error) {
	key := spellingKey{p.Name, field, name}
	if spelling, cached := s.Get(key); cached || name == "" {
		return spelling, nil
	}

	spelling, err := loadSpelling(ctx, p, field, name)
	if spelling != "" {
		s.Add(key, spelling)
	}
	return spelling, err
}

// spellAsKnown rewrites names as the project's runs have them.
func (s *Spellings) spellAsKnown(ctx context.Context, p *db.Project, field string, names []string) error {
	for i, name := range names {
		trimmed := strings.TrimSpace(name)
		known, err := s.KnownSpelling(ctx, p, field, trimmed)
		if err != nil {
			return err
		}
		names[i] = cmp.Or(known, trimmed)
	}
	return nil
}

// RespellRecall does so for a recall.
func (s *Spellings) RespellRecall(ctx context.Context, p *db.Project, r *wire.RecallRequest) error {
	names := []string{r.AgentType, r.TaskType}
	err := errors.Join(s.spellAsKnown(ctx, p, "agentType", names[:1]), s.spellAsKnown(ctx, p, "taskType", names[1:]))

	r.AgentType = names[0]
	r.TaskType = names[1]
	return err
}

// RespellScope does so for a person's lesson.
func (s *Spellings) RespellScope(ctx context.Context, p *db.Project, n wire.NewPattern) error {
	return errors.Join(s.spellAsKnown(ctx, p, "agentType", n.AgentTypes), s.spellAsKnown(ctx, p, "taskType", n.TaskTypes))
}
