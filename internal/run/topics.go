package run

import (
	"context"
	"maps"
	"slices"

	"github.com/nightlearn/nightlearn/internal/db"
	"github.com/nightlearn/nightlearn/internal/model"
	"github.com/nightlearn/nightlearn/internal/run/topic"
)

// TextVectors returns the stored vectors of the runs' texts.
func TextVectors(ctx context.Context, p *db.Project, embedder string, runs []*model.Run) (map[string][]float32, error) {
	texts := map[string]bool{}
	for _, run := range runs {
		texts[run.Text] = true
	}
	return Vectors(ctx, p, embedder, slices.Collect(maps.Keys(texts)))
}

// AssignTopics gives each run the topic that a recall with its text would get.
func AssignTopics(ctx context.Context, p *db.Project, embedder string, runs []*model.Run) ([]model.Topic, error) {
	topics, err := Topics(ctx, p)
	if err != nil || len(topics) == 0 {
		return nil, err
	}

	for chunk := range slices.Chunk(runs, 2000) {
		vectors, err := TextVectors(ctx, p, embedder, chunk)
		if err != nil {
			return nil, err
		}

		assigned := map[string]string{}
		for text, v := range vectors {
			assigned[text] = topic.Assign(topics, embedder, v)
		}

		for _, run := range chunk {
			run.Topic = assigned[run.Text]
		}
	}

	return topics, nil
}
