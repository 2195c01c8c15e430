package embedding

import (
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/nightlearn/nightlearn/internal/config"
)

// BenchmarkEmbedding compares Embed, in the portions that N1 gives it, with the runtime alone, on its own threads and ready batches that need no padding.
func BenchmarkEmbedding(b *testing.B) {
	m, err := openModel(b.Context(), config.Embedding{}, 1, os.Stderr)
	require.NoError(b, err)
	alone, err := openModel(b.Context(), config.Embedding{}, 0, os.Stderr)
	require.NoError(b, err)
	random := rand.New(rand.NewPCG(1, 1))
	words := strings.Fields("fix the slow login test after an upgrade of our billing page under load")
	var ours, bare time.Duration
	texts := 0
	for range 20 {
		var portion []string
		tokens := 0
		for range 64 {
			text := ""
			for range 6 + random.IntN(12) {
				text += words[random.IntN(len(words))] + " "
			}
			portion = append(portion, text)
			tokens += len(m.tokenizer.Encode(text))
		}

		start := time.Now()
		_, err := m.Embed(b.Context(), portion)
		ours += time.Since(start)
		texts += len(portion)
		require.NoError(b, err)

		columns := tokens / len(portion)
		ones := slices.Repeat([]int64{1}, len(portion)*columns)
		start = time.Now()
		_, err = alone.infer(ones, ones, len(portion), columns)
		bare += time.Since(start) * time.Duration(tokens) / time.Duration(len(ones))
		require.NoError(b, err)
		time.Sleep(100 * time.Millisecond) // for its threads to stop spinning
	}
	fmt.Printf("\n  embedding: %.0f texts/s; ONNX Runtime alone %.0f/s; ratio %.2f\n", float64(texts)/ours.Seconds(), float64(texts)/bare.Seconds(), bare.Seconds()/ours.Seconds())
}
