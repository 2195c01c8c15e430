// Package topic clusters task texts into topics that keep their meaning from cycle to cycle.
package topic

import (
	"cmp"
	"context"
	"math"
	"slices"
	"strings"
	"unicode"

	"github.com/nightlearn/nightlearn/internal/model"
	"github.com/nightlearn/nightlearn/internal/vector"
)

const (
	minTexts     = 8
	maxExemplars = 30
	maxTopics    = 200
	labelWords   = 3
	// slack widens a topic, since its exemplars are closer to their own centroid than new texts will be.
	slack = 0.05
)

// Discover returns the clusters of texts that no known topic holds yet. Known topics are never redrawn,
// because lessons refer to them.
func Discover(ctx context.Context, vectors map[string][]float32, embedder string, known []model.Topic) ([]model.Topic, error) {
	texts := model.SortedKeys(vectors)
	points := make([][]float32, len(texts))
	for i, text := range texts {
		points[i] = vectors[text]
	}

	clusters, err := Cluster(ctx, points, minTexts)
	var found []model.Topic
	overall := wordShares(texts)
	for _, cluster := range clusters {
		var members []string
		homeless := 0
		for _, i := range cluster {
			members = append(members, texts[i])
			if Assign(known, embedder, points[i]) == "" {
				homeless++
			}
		}

		if 2*homeless <= len(members) || len(known)+len(found) >= maxTopics {
			continue
		}
		slices.SortFunc(members, func(a, b string) int { return cmp.Compare(model.Hash(a), model.Hash(b)) })
		t := model.Topic{Label: label(members, overall), Exemplars: members[:min(len(members), maxExemplars)]}
		t.ID = model.Hash(t.Exemplars...)
		found = append(found, Locate(t, embedder, vectors))
	}

	return found, err
}

// Locate places a topic in an embedder's space, from its exemplars' vectors.
func Locate(t model.Topic, embedder string, vectors map[string][]float32) model.Topic {
	points := make([][]float32, len(t.Exemplars))
	similarities := make([]float64, len(t.Exemplars))
	for i, text := range t.Exemplars {
		points[i] = vectors[text]
	}

	t.Embedder = embedder
	t.Centroid = vector.Centre(points)
	for i, point := range points {
		similarities[i] = vector.Dot(point, t.Centroid)
	}

	slices.Sort(similarities)
	t.Radius = similarities[len(similarities)/10] - slack
	return t
}

// Assign returns the id of the nearest topic that holds the vector, or "". Topics of another embedder hold none.
func Assign(topics []model.Topic, embedder string, v []float32) string {
	best, nearest := "", 0.0
	for _, t := range topics {
		if similarity := vector.Dot(v, t.Centroid); t.Embedder == embedder && similarity >= t.Radius && similarity > nearest {
			best, nearest = t.ID, similarity
		}
	}
	return best
}

// label names a topic by the words that are common in it and rare elsewhere.
func label(members []string, overall map[string]float64) string {
	shares := wordShares(members)
	weight := func(word string) float64 { return shares[word] * math.Log(shares[word]/overall[word]) }
	words := model.SortedKeys(shares)
	slices.SortStableFunc(words, func(a, b string) int { return cmp.Compare(weight(b), weight(a)) })
	return cmp.Or(strings.Join(words[:min(len(words), labelWords)], " / "), model.Shorten(members[0], 40))
}

func wordShares(texts []string) map[string]float64 {
	shares := map[string]float64{}
	for _, text := range texts {
		words := strings.FieldsFunc(strings.ToLower(text), func(r rune) bool { return !unicode.IsLetter(r) && r != '_' })
		for _, word := range model.Set(words...) {
			if len(word) > 2 && len(word) <= 30 {
				shares[word] += 1 / float64(len(texts))
			}
		}
	}

	return shares
}
