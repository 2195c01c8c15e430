package bounded_test

import (
	"encoding/json"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/nightlearn/nightlearn/internal/ingest/bounded"
)

// grow returns a random value with no empty list or object, and adds what it holds to shape.
func grow(random *rand.Rand, depth int, shape *bounded.Shape) any {
	shape.Values++

	switch kind := random.IntN(3); {
	case depth == 0 || kind == 0:
		return []string{`a,"{[`, `\`, `\",`, ""}[random.IntN(4)]
	case kind == 1:
		return []any{grow(random, depth-1, shape), grow(random, depth-1, shape)}
	default:
		shape.Objects++
		return map[string]any{`{"`: grow(random, depth-1, shape), ",": grow(random, depth-1, shape)}
	}
}

func TestMeasureAgreesWithTheEncoder(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	for range 500 {
		var wanted bounded.Shape
		text, err := json.Marshal(grow(random, 5, &wanted))
		require.NoError(t, err)
		require.Equal(t, wanted, bounded.Measure(text), "%s", text)
	}
}
