package vector

import (
	"cmp"
	"math"
	"math/bits"
	"slices"
)

const (
	// Each result is chosen from this many candidates, and from at least minCandidates.
	candidatesPerResult, minCandidates = 3, 30
	// slack is how many bits past its share of the limit a third of a sketch may differ by: about a standard deviation.
	slack = 4
	block = 128
)

// sketch has a bit for each dimension: whether a vector is above the index's mean there.
type sketch [Dimensions / 64]uint64

// Index finds near vectors. It compares sketches, which fit the processor's cache, and then the best few exactly.
// Unlike a graph index it is built in milliseconds, and loses nothing under a selective filter. It is not changed once built.
type Index struct {
	vectors  [][]float32
	sketches []sketch
	mean     [Dimensions]float32
	all      []int
}

// NewIndex keeps the vectors, of which some may be missing.
func NewIndex(vectors [][]float32) *Index {
	x := &Index{vectors: vectors, sketches: make([]sketch, len(vectors))}
	for _, v := range vectors {
		AddScaled(x.mean[:len(v)], 1/float64(len(vectors)), v)
	}

	for i, v := range vectors {
		x.sketches[i] = x.sketch(v)
		x.all = append(x.all, i)
	}
	return x
}

func (x *Index) sketch(v []float32) (s sketch) {
	for i, value := range v {
		s[i/64] |= uint64(math.Float32bits(x.mean[i]-value)>>31) << (i % 64)
	}
	return s
}

// Nearest returns the places of the k vectors most like the query, best first, out of the given places or, given nil, all.
func (x *Index) Nearest(query []float32, k int, among []int) []int {
	type match struct {
		place      int
		similarity float64
	}

	if among == nil {
		among = x.all
	}
	best := make([]match, 0, k+1)
	for _, place := range x.candidates(x.sketch(query), max(minCandidates, candidatesPerResult*k), among) {
		m := match{place, Dot(query, x.vectors[place])}
		if len(best) < k || k > 0 && m.similarity > best[k-1].similarity {
			at, _ := slices.BinarySearchFunc(best, m, func(a, b match) int { return cmp.Or(cmp.Compare(b.similarity, a.similarity), a.place-b.place) })
			best = slices.Insert(best, at, m)[:min(k, len(best)+1)]
		}
	}

	places := make([]int, len(best))
	for i, m := range best {
		places[i] = m.place
	}
	return places
}

// candidates returns the n places whose sketches differ least from q, and any that tie with the last.
func (x *Index) candidates(q sketch, n int, among []int) []int {
	if len(among) <= n {
		return among
	}
	type candidate struct{ place, distance int }
	var counts [Dimensions + 1]int

	// The limit falls as nearer sketches are found, and soon a third of a sketch is enough to rule most places out.
	found := make([]candidate, 0, 512)
	limit := Dimensions
	within := 0
	var kept [block]int
	for some := range slices.Chunk(among, block) {
		for _, place := range sift(q[0], q[1], x.sketches, some, &kept, limit/3+slack) {
			s := &x.sketches[place]
			distance := bits.OnesCount64(q[0]^s[0]) + bits.OnesCount64(q[1]^s[1]) + bits.OnesCount64(q[2]^s[2]) +
				bits.OnesCount64(q[3]^s[3]) + bits.OnesCount64(q[4]^s[4]) + bits.OnesCount64(q[5]^s[5])
			if distance > limit {
				continue
			}

			found = append(found, candidate{place, distance})
			counts[distance]++
			for within++; within-counts[limit] >= n; limit-- {
				within -= counts[limit]
			}
		}
	}

	places := make([]int, 0, within)
	for _, c := range found {
		if c.distance <= limit {
			places = append(places, c.place)
		}
	}
	return places
}

// sift keeps the places whose sketch's first third is within a limit. It is the hot loop: it has no branch to mispredict,
// and inlined it would lose its registers.
//
//go:noinline
func sift(q0, q1 uint64, sketches []sketch, places []int, kept *[block]int, limit int) []int {
	n := uint(0)
	for _, place := range places {
		s := &sketches[place]
		kept[n%block] = place
		n += uint(bits.OnesCount64(q0^s[0])+bits.OnesCount64(q1^s[1])-limit-1) >> (bits.UintSize - 1)
	}
	return kept[:n]
}
