package vector_test

import (
	"cmp"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/nightlearn/nightlearn/internal/vector"
)

func TestIndexAgreesWithExactSearchUnderAnyFilter(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	near := func(centre []float32) []float32 {
		v := make([]float32, vector.Dimensions)
		for i := range v {
			v[i] = centre[i] + float32(random.NormFloat64())/20
		}
		return vector.Normalize(v)
	}

	vectors := make([][]float32, 3000)
	for i := range vectors {
		vectors[i] = near(make([]float32, vector.Dimensions))
		if i >= 30 {
			vectors[i] = near(vectors[i%30])
		}
	}

	index := vector.NewIndex(append(vectors, nil))
	for _, oneIn := range []int{1, 20, 1000} {
		var among []int
		for place := 0; place < len(vectors); place += oneIn {
			among = append(among, place)
		}

		query := near(vectors[7])
		exact := slices.SortedFunc(slices.Values(among), func(a, b int) int {
			return cmp.Compare(vector.Dot(query, vectors[b]), vector.Dot(query, vectors[a]))
		})
		found := index.Nearest(query, 100, among)
		assert.Equal(t, exact[:min(10, len(exact))], found[:min(10, len(found))])
		assert.Len(t, found, min(100, len(among)))
		assert.Subset(t, among, found)
	}
	assert.Equal(t, []int{42}, index.Nearest(vectors[42], 1, nil))
	assert.Empty(t, index.Nearest(vectors[42], 5, []int{}))
}
