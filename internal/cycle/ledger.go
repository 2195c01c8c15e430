package cycle

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/nightlearn/nightlearn/client/wire"
	"github.com/nightlearn/nightlearn/internal/db"
	"github.com/nightlearn/nightlearn/internal/lesson"
	"github.com/nightlearn/nightlearn/internal/lesson/lifecycle"
	"github.com/nightlearn/nightlearn/internal/model"
	"github.com/nightlearn/nightlearn/internal/run/mining"
)

// ChangeLessons lets change work on the project's lessons, and queues what it changed for the checkpoint's commit.
// People may edit lessons meanwhile, and none of their edits is lost.
func (p *Phase) ChangeLessons(ctx context.Context, cp *Checkpoint, change func(*lifecycle.Ledger) error) error {
	ledger, err := p.Lessons.OpenLedger(ctx, cp.Project)
	if err != nil {
		return err
	}
	baseline, err := lifecycle.NewBaseline(ledger.Lessons)
	if err != nil {
		return err
	}

	if err := change(ledger); err != nil {
		return err
	}

	texts, err := p.unembeddedAdvice(ctx, cp.Project, ledger.Served())
	if err != nil {
		return err
	}
	vectors, err := p.Embedder.Embed(ctx, slices.Collect(maps.Values(texts)))
	if err != nil {
		return fmt.Errorf("embed the lessons: %w", err)
	}

	cp.Write(func(tx *db.Project) error {
		edited, err := lesson.WrittenAfter(ctx, tx, cp.basis.Revision)
		if err != nil {
			return err
		}

		overruled, err := ledger.Rebase(baseline, edited)
		if err != nil {
			return err
		}
		if overruled > 0 {
			cp.Counts["overruled"] += overruled
		}

		if err := lesson.Save(ctx, tx, ledger.Changed(), ledger.Versions); err != nil {
			return err
		}
		return lesson.SaveVectors(ctx, tx, p.Embedder.Name(), texts, vectors)
	})
	return nil
}

// unembeddedAdvice returns, by id, the text of each lesson whose advice or embedder has changed.
func (wk *Worker) unembeddedAdvice(ctx context.Context, project *db.Project, lessons []*model.Lesson) (map[string]string, error) {
	embedded, err := lesson.EmbeddedTexts(ctx, project, wk.Embedder.Name())
	if err != nil {
		return nil, err
	}

	texts := map[string]string{}
	for _, l := range lessons {
		// The advice is embedded in place of the description, whose counts change every night and would need a new vector each time.
		text := strings.ReplaceAll(mining.Advice(l), "_", " ")
		if l.Source == wire.FromPerson || l.IsFreeText() {
			text = l.Description
		}
		if embedded[l.ID] != text {
			texts[l.ID] = text
		}
	}

	return texts, nil
}
