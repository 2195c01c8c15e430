package embedding

import (
	"context"
	"fmt"
	"time"

	"github.com/hashicorp/golang-lru/v2/expirable"
)

const cachedTexts = 4096

// Cached is an embedder that also remembers the vectors of the latest single texts, such as those of queries.
type Cached struct {
	Embedder
	vectors *expirable.LRU[string, []float32]
}

// WithCache wraps an embedder.
func WithCache(e Embedder) *Cached {
	return &Cached{Embedder: e, vectors: expirable.NewLRU[string, []float32](cachedTexts, nil, 0)}
}

// One returns the vector of a text, and nil for an empty text.
func (c *Cached) One(ctx context.Context, text string) ([]float32, error) {
	if vector, found := c.vectors.Get(text); found || text == "" {
		return vector, nil
	}

	vectors, err := c.Embed(ctx, []string{text})
	if err != nil {
		return nil, fmt.Errorf("embed the query: %w", err)
	}
	c.vectors.Add(text, vectors[text])
	return vectors[text], nil
}

// Purge forgets the texts.
func (c *Cached) Purge() { c.vectors.Purge() }

// Rouse reports whether the embedder can answer at once. If its model is unloaded, it starts loading it.
func (c *Cached) Rouse() bool {
	model, canRest := c.Embedder.(Resting)
	return !canRest || model.Rouse()
}

// Rest unloads the model, if there is one and it has been idle for that long.
func (c *Cached) Rest(idle time.Duration) error {
	if model, canRest := c.Embedder.(Resting); canRest {
		return model.Rest(idle)
	}
	return nil
}
