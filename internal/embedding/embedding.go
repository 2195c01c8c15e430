// Package embedding turns texts into 384-dimensional unit vectors.
package embedding

import (
	"context"
	"fmt"
	"io"
	"log/slog"
	"path/filepath"
	"time"

	"github.com/hashicorp/golang-lru/v2/expirable"

	"github.com/nightlearn/nightlearn/internal/config"
	"github.com/nightlearn/nightlearn/internal/sys/localstack"
)

// Embedder is safe for concurrent use.
type Embedder interface {
	// Name is stored with each vector. Vectors under different names are never compared.
	Name() string
	// Embed returns the vectors by text. It stops soon after the context ends.
	Embed(ctx context.Context, texts []string) (map[string][]float32, error)
}

// Resting is an embedder that can give its memory back. It loads its model again when it is next used.
type Resting interface {
	// Rest unloads the model if it has been idle for that long.
	Rest(idle time.Duration) error
	// Rouse reports whether the model is loaded, and starts loading it if not.
	Rouse() (isReady bool)
}

// LexicalWarning is shown wherever the lexical embedder stands in for the model.
const LexicalWarning = "the lexical embedder is in use: topics and recall match texts by their words, not by their meaning"

// Open returns the embedder that the settings ask for, fetching the model and its runtime once.
func Open(ctx context.Context, settings config.Embedding, progress io.Writer) (Embedder, error) {
	if settings.Embedder == "lexical" {
		return Lexical{}, nil
	}
	model, err := openModel(ctx, settings, 1, progress)
	switch {
	case err == nil:
		return model, nil
	case settings.Embedder == "model" || ctx.Err() != nil:
		return nil, fmt.Errorf("load %s: %w", modelName, err)
	default:
		slog.Warn(LexicalWarning, "model", modelName, "cause", err)
		return Lexical{}, nil
	}
}

func openModel(ctx context.Context, settings config.Embedding, threads int, progress io.Writer) (model *miniLM, err error) {
	if errNoCompiler != nil {
		return nil, errNoCompiler
	}

	files := make([]string, len(modelFiles))
	for i, file := range modelFiles {
		if settings.ModelDir != "" {
			files[i] = filepath.Join(settings.ModelDir, file.name)
			continue
		}

		files[i], err = fetch(ctx, file, time.Second, progress)
		if err != nil {
			return nil, err
		}
	}

	tokenizer, err := LoadTokenizer(files[0])
	if err != nil {
		return nil, err
	}

	library := settings.Runtime
	if library == "" {
		if library, err = localstack.ONNXRuntime(ctx, progress); err != nil {
			return nil, err
		}
	}

	load := func() (network, error) { return loadONNX(library, files[1], threads) }
	model = &miniLM{tokenizer: tokenizer, resident: &resident{load: load}}
	return model, model.ensureLoaded()
}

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
