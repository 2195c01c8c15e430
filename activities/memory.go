package activities

import (
	"context"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/nightlearn/nightlearn/client"
	"github.com/nightlearn/nightlearn/internal/learn/lifecycle"
	"github.com/nightlearn/nightlearn/internal/learn/mining"
	"github.com/nightlearn/nightlearn/internal/learn/topic"
	"github.com/nightlearn/nightlearn/internal/model"
	"github.com/nightlearn/nightlearn/internal/store"
)

// runsPerPass bounds the memory of a phase. A larger backlog takes several passes.
const runsPerPass = 100_000

func (a *Activities) openLedger(ctx context.Context, project *store.Project) (*lifecycle.Ledger, error) {
	lessons, err := project.Lessons(ctx)
	return lifecycle.Open(lessons, a.Settings, time.Now()), err
}

// saveLedger stores the changes, and a vector for each served lesson whose advice or embedder has changed.
func (a *Activities) saveLedger(ctx context.Context, project *store.Project, ledger *lifecycle.Ledger) error {
	if err := project.SaveLessons(ctx, ledger.Changed(), ledger.Versions); err != nil {
		return err
	}
	embedded, err := project.EmbeddedLessons(ctx, a.Embedder.Name())
	if err != nil {
		return err
	}
	stale := map[string]string{}
	for _, l := range ledger.Lessons {
		// The description would do, but its counts change every night.
		text := strings.ReplaceAll(mining.Advice(l), "_", " ")
		if l.Source == client.FromPerson || l.IsFreeText() {
			text = l.Description
		}
		if l.Status.Served() && embedded[l.ID] != text {
			stale[l.ID] = text
		}
	}
	vectors, err := a.Embedder.Embed(ctx, slices.Collect(maps.Values(stale)))
	if err != nil {
		return err
	}
	return project.SaveLessonVectors(ctx, a.Embedder.Name(), stale, vectors)
}

// textVectors returns the stored vectors of the runs' texts.
func (a *Activities) textVectors(ctx context.Context, project *store.Project, runs []*model.Run) (map[string][]float32, error) {
	texts := map[string]bool{}
	for _, run := range runs {
		texts[run.Text] = true
	}
	return project.Vectors(ctx, a.Embedder.Name(), slices.Collect(maps.Keys(texts)))
}

// assignTopics gives each run the topic that a recall with its text would get.
func (a *Activities) assignTopics(ctx context.Context, project *store.Project, runs []*model.Run) ([]model.Topic, error) {
	topics, err := project.Topics(ctx)
	if err != nil || len(topics) == 0 {
		return nil, err
	}
	for chunk := range slices.Chunk(runs, 2000) {
		vectors, err := a.textVectors(ctx, project, chunk)
		if err != nil {
			return nil, err
		}
		assigned := map[string]string{}
		for text, v := range vectors {
			assigned[text] = topic.Assign(topics, a.Embedder.Name(), v)
		}
		for _, run := range chunk {
			run.Topic = assigned[run.Text]
		}
	}
	return topics, nil
}
