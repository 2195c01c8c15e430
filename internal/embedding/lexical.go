package embedding

import (
	"context"
	"crypto/sha256"
	"encoding/binary"
	"unicode"

	"github.com/nightlearn/nightlearn/internal/sys/throttle"
	"github.com/nightlearn/nightlearn/internal/vector"
)

// Lexical hashes words and their letter triples. It needs no model, and works for any script.
type Lexical struct{}

// Name implements Embedder.
func (Lexical) Name() string { return "lexical-1" }

// Embed implements Embedder.
func (Lexical) Embed(ctx context.Context, texts []string) (map[string][]float32, error) {
	vectors := make(map[string][]float32, len(texts))
	for _, text := range texts {
		if err := throttle.Breathe(ctx); err != nil {
			return nil, err
		}
		vectors[text] = lexicalVector(text)
	}
	return vectors, nil
}

func lexicalVector(text string) []float32 {
	v := make([]float32, vector.Dimensions)
	add := func(feature string, weight float32) {
		// One bit of the hash gives a sign, so that collisions cancel out.
		sum := sha256.Sum256([]byte(feature))
		hash := binary.BigEndian.Uint32(sum[:])
		v[hash>>1%vector.Dimensions] += weight * (float32(hash&1)*2 - 1)
	}

	for _, word := range words(text) {
		letters := []rune(" " + word + " ")
		if len(letters) == 3 && !unicode.In(letters[1], unicode.L, unicode.N) {
			continue
		}

		add(word, 1)
		for i := range len(letters) - 2 {
			add(string(letters[i:i+3]), 0.5)
		}
	}

	return vector.Normalize(v)
}
