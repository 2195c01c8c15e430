package embedding

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync"

	"github.com/nightlearn/nightlearn/internal/model"
	"github.com/nightlearn/nightlearn/internal/sys/throttle"
	"github.com/nightlearn/nightlearn/internal/vector"
)

const (
	modelName = "all-MiniLM-L6-v2"
	// modelRepository has the sentence-transformers model as ONNX.
	modelRepository = "Xenova/" + modelName
	// modelRevision is pinned, since stored vectors are comparable only with those of the same weights.
	modelRevision = "751bff37182d3f1213fa05d7196b954e230abad9"
	// batchTokens keeps one call to the runtime, which cannot be interrupted, short, and the cores evenly fed.
	batchTokens = 128
)

// modelFiles are the vocabulary and the network.
var modelFiles = []hubFile{
	{modelRepository, modelRevision, "vocab.txt", "07eced375cec144d27c900241f3e339478dec958f92fddbc551f295c992038a3"},
	{modelRepository, modelRevision, "onnx/model.onnx", "759c3cd2b7fe7e93933ad23c4c9181b7396442a2ed746ec7c1d46192c469c46e"},
}

// inference runs the network on rows of token ids, and returns a state for each token.
type inference func(ids, mask []int64, rows, columns int) ([]float32, error)

type miniLM struct {
	tokenizer *Tokenizer
	*resident
}

func (*miniLM) Name() string { return modelName }

func (m *miniLM) Embed(ctx context.Context, texts []string) (map[string][]float32, error) {
	vectors, err := m.vectors(ctx, texts)
	if err != nil {
		return nil, err
	}

	for text, vector := range vectors {
		vectors[text] = blendWithWords(text, vector, m.tokenizer.unknownShare(m.tokenizer.Encode(text)))
	}
	return vectors, nil
}

// vectors returns the model's own vectors.
func (m *miniLM) vectors(ctx context.Context, texts []string) (map[string][]float32, error) {
	texts = model.Set(texts...)
	tokens := make(map[string][]int64, len(texts))
	for _, text := range texts {
		tokens[text] = m.tokenizer.Encode(text)
	}

	// Longest first, so that a batch has texts of like length and little padding.
	slices.SortStableFunc(texts, func(a, b string) int { return cmp.Compare(len(tokens[b]), len(tokens[a])) })
	vectors := make([][]float32, len(texts))
	failures := make([]error, len(texts))
	var running sync.WaitGroup
	for first := 0; first < len(texts) && throttle.Breathe(ctx) == nil; {
		from := first
		to := min(len(texts), first+max(1, batchTokens/len(tokens[texts[first]])))
		first = to
		running.Add(1)
		job := func() {
			defer running.Done()
			failures[from] = m.embedBatch(texts[from:to], tokens, vectors[from:to])
		}

		// Someone is waiting for a single text.
		if len(texts) == 1 {
			job()
			break
		}

		select {
		case background() <- job:
		case <-ctx.Done():
			running.Done()
		}
	}

	running.Wait()
	if err := errors.Join(append(failures, ctx.Err())...); err != nil {
		return nil, err
	}

	byText := make(map[string][]float32, len(texts))
	for i, text := range texts {
		byText[text] = vectors[i]
	}
	return byText, nil
}

// blendWithWords moves a vector towards the lexical one as far as the model could not read the text.
// To the model, all unknown words are the same word, and all texts in one foreign script look alike.
func blendWithWords(text string, embedded []float32, unknownShare float32) []float32 {
	if unknownShare == 0 {
		return embedded
	}

	// The characters that it does know say little once half of a text is missing.
	weight := min(1, 2*unknownShare)
	blended := lexicalVector(text)
	for i := range blended {
		blended[i] = weight*blended[i] + (1-weight)*embedded[i]
	}
	return vector.Normalize(blended)
}

// embedBatch fills in the vectors of texts, of which the first is the longest.
func (m *miniLM) embedBatch(texts []string, tokens map[string][]int64, vectors [][]float32) error {
	rows := len(texts)
	columns := len(tokens[texts[0]])
	ids := make([]int64, rows*columns)
	mask := make([]int64, rows*columns)
	for row, text := range texts {
		for column, id := range tokens[text] {
			ids[row*columns+column] = id
			mask[row*columns+column] = 1
		}
	}

	states, err := m.infer(ids, mask, rows, columns)
	if err != nil {
		return err
	}

	perToken := slices.Collect(slices.Chunk(states, vector.Dimensions))
	for row, text := range texts {
		vectors[row] = vector.Centre(perToken[row*columns:][:len(tokens[text])])
	}
	return nil
}
