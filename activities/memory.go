package activities

import (
	"context"
	"maps"
	"slices"

	"github.com/nightlearn/nightlearn/internal/db"
	"github.com/nightlearn/nightlearn/internal/model"
	"github.com/nightlearn/nightlearn/internal/run"
	"github.com/nightlearn/nightlearn/internal/run/topic"
)

// textVectors returns the stored vectors of the runs' texts.
func (a *Activities) textVectors(ctx context.Context, project *db.Project, runs []*model.Run) (map[string][]float32, error) {
	texts := map[string]bool{}
	for _, run := range runs {
		texts[run.Text] = true
	}
	return run.Vectors(ctx, project, a.Embedder.Name(), slices.Collect(maps.Keys(texts)))
}

// assignTopics gives each run the topic that a recall with its text would get.
func (a *Activities) assignTopics(ctx context.Context, project *db.Project, runs []*model.Run) ([]model.Topic, error) {
	topics, err := run.Topics(ctx, project)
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
