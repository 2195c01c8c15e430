package embedding

import (
	"cmp"
	"context"
	"slices"

	"github.com/nightlearn/nightlearn/internal/model"
	"github.com/nightlearn/nightlearn/internal/pace"
	"github.com/nightlearn/nightlearn/internal/vector"
)

const (
	modelName = "all-MiniLM-L6-v2"
	// modelRepository has the sentence-transformers model as ONNX.
	modelRepository = "Xenova/" + modelName
	// batchTokens keeps one call to the runtime, which cannot be interrupted, well under a second.
	batchTokens = 512
)

// inference runs the network on rows of token ids, and returns a state for each token.
type inference func(ids, mask []int64, rows, columns int) ([]float32, error)

type miniLM struct {
	tokenizer *Tokenizer
	infer     inference
}

func (*miniLM) Name() string { return modelName }

func (m *miniLM) Embed(ctx context.Context, texts []string) (map[string][]float32, error) {
	texts = model.Set(texts...)
	tokens := make(map[string][]int64, len(texts))
	for _, text := range texts {
		tokens[text] = m.tokenizer.Encode(text)
	}
	// Longest first, so that a batch has texts of like length and little padding.
	slices.SortStableFunc(texts, func(a, b string) int { return cmp.Compare(len(tokens[b]), len(tokens[a])) })
	vectors := make(map[string][]float32, len(texts))
	for len(texts) > 0 {
		if err := pace.Breathe(ctx); err != nil {
			return nil, err
		}
		columns := len(tokens[texts[0]])
		rows := min(len(texts), batchTokens/columns)
		ids, mask := make([]int64, rows*columns), make([]int64, rows*columns)
		for row, text := range texts[:rows] {
			for column, id := range tokens[text] {
				ids[row*columns+column], mask[row*columns+column] = id, 1
			}
		}
		states, err := m.infer(ids, mask, rows, columns)
		if err != nil {
			return nil, err
		}
		perToken := slices.Collect(slices.Chunk(states, vector.Dimensions))
		for row, text := range texts[:rows] {
			vectors[text] = vector.Centre(perToken[row*columns:][:len(tokens[text])])
		}
		texts = texts[rows:]
	}
	return vectors, nil
}
