package vector

import (
	"cmp"
	"math/bits"
	"slices"
	"sync"
)

// Each result is chosen from this many candidates, and from at least minCandidates.
const candidatesPerResult, minCandidates = 4, 160

// sketch has a bit for each dimension: whether a vector is above the index's mean there.
type sketch [Dimensions / 64]uint64

// Index finds near vectors. It compares sketches, which fit the processor's cache, and then the best few exactly.
// Unlike a graph index it is built in milliseconds, and loses nothing under a selective filter. It is not changed once built.
type Index struct {
	vectors  [][]float32
	sketches []sketch
	mean     [Dimensions]float32
	scratch  sync.Pool
}

// NewIndex keeps the vectors, of which some may be missing.
func NewIndex(vectors [][]float32) *Index {
	x := &Index{vectors: vectors, sketches: make([]sketch, len(vectors))}
	x.scratch.New = func() any { return new(make([]uint16, len(vectors))) }
	for _, v := range vectors {
		AddScaled(x.mean[:len(v)], 1/float64(len(vectors)), v)
	}
	for i, v := range vectors {
		x.sketches[i] = x.sketch(v)
	}
	return x
}

func (x *Index) sketch(v []float32) (s sketch) {
	for i, value := range v {
		if value > x.mean[i] {
			s[i/64] |= 1 << (i % 64)
		}
	}
	return s
}

// Nearest returns the places of the k vectors most like the query, best first, out of the given places or, given nil, all.
func (x *Index) Nearest(query []float32, k int, among []int) []int {
	type match struct {
		place      int
		similarity float64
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
	scratch := x.scratch.Get().(*[]uint16)
	defer x.scratch.Put(scratch)
	distances := (*scratch)[:len(x.sketches)]
	var counts [Dimensions + 1]int32
	for i := range distances {
		s := &x.sketches[i]
		distances[i] = uint16(bits.OnesCount64(q[0]^s[0]) + bits.OnesCount64(q[1]^s[1]) + bits.OnesCount64(q[2]^s[2]) +
			bits.OnesCount64(q[3]^s[3]) + bits.OnesCount64(q[4]^s[4]) + bits.OnesCount64(q[5]^s[5]))
		counts[distances[i]]++
	}
	if among != nil {
		clear(counts[:])
		for _, place := range among {
			counts[distances[place]]++
		}
	}
	limit, found := uint16(0), int(counts[0])
	for ; found < n && limit < Dimensions; found += int(counts[limit]) {
		limit++
	}
	if among != nil {
		return slices.DeleteFunc(slices.Clone(among), func(place int) bool { return distances[place] > limit })
	}
	places := make([]int, 0, found)
	for place, distance := range distances {
		if distance <= limit {
			places = append(places, place)
		}
	}
	return places
}
