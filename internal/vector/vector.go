// Package vector is the arithmetic of embeddings.
package vector

import (
	"math"

	"gonum.org/v1/gonum/blas/gonum"
)

// Dimensions is the length of every stored vector.
const Dimensions = 384

// Dot is the cosine similarity of two unit vectors, and 0 if one is missing.
func Dot(a, b []float32) float64 {
	if len(a) != len(b) {
		return 0
	}
	return float64(gonum.Implementation{}.Sdot(len(a), a, 1, b, 1))
}

// AddScaled adds a multiple of v to sum, which has the same length.
func AddScaled(sum []float32, factor float64, v []float32) {
	gonum.Implementation{}.Saxpy(len(v), float32(factor), v, 1, sum, 1)
}

// Normalize scales v to length 1 in place, unless it is all zeros.
func Normalize(v []float32) []float32 {
	if length := float32(math.Sqrt(Dot(v, v))); length > 0 {
		for i := range v {
			v[i] /= length
		}
	}
	return v
}

// Centre returns the unit vector in the direction of the vectors' mean.
func Centre(vectors [][]float32) []float32 {
	sum := make([]float32, len(vectors[0]))
	for _, v := range vectors {
		AddScaled(sum, 1, v)
	}
	return Normalize(sum)
}
