// Package vector is the arithmetic of embeddings.
package vector

import "math"

// Dimensions is the length of every stored vector.
const Dimensions = 384

// Dot is the cosine similarity of two unit vectors, and 0 if one is missing.
func Dot(a, b []float32) float64 {
	if len(a) != len(b) {
		return 0
	}
	var s0, s1, s2, s3 float32
	for ; len(a) >= 4 && len(b) >= 4; a, b = a[4:], b[4:] {
		s0, s1, s2, s3 = s0+a[0]*b[0], s1+a[1]*b[1], s2+a[2]*b[2], s3+a[3]*b[3]
	}
	for i := range a {
		s0 += a[i] * b[i]
	}
	return float64(s0 + s1 + s2 + s3)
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
		for i := range v {
			sum[i] += v[i]
		}
	}
	return Normalize(sum)
}
