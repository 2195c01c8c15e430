// Package advice picks the lessons for a situation: by conditions, error text, evidence and meaning, with variety.
package advice

import (
	"cmp"
	"slices"
	"strings"

	"github.com/nightlearn/nightlearn/client"
	"github.com/nightlearn/nightlearn/internal/feature"
	"github.com/nightlearn/nightlearn/internal/model"
	"github.com/nightlearn/nightlearn/internal/topic"
	"github.com/nightlearn/nightlearn/internal/vector"
)

const (
	errorWeight, evidenceWeight, provenWeight, sizeWeight, meaningWeight = 1, 0.4, 0.15, 0.15, 0.3
	// largeEffect is the effectiveness that earns all of sizeWeight.
	largeEffect = 0.2
	// variety is how much likeness to a lesson already chosen counts against another (maximal marginal relevance).
	variety = 0.15
)

// Catalogue is a project's served lessons, ready for lookups. It is not changed once built.
type Catalogue struct {
	lessons  []*model.Lesson
	vectors  map[string][]float32
	topics   []model.Topic
	embedder string
}

// NewCatalogue takes the served lessons, and their vectors by id.
func NewCatalogue(lessons []*model.Lesson, vectors map[string][]float32, topics []model.Topic, embedder string) *Catalogue {
	// Where two lessons clash, the earlier in this order is the one served.
	slices.SortFunc(lessons, func(a, b *model.Lesson) int {
		return cmp.Or(cmp.Compare(a.Status, b.Status), cmp.Compare(b.Confidence, a.Confidence), cmp.Compare(a.ID, b.ID))
	})
	return &Catalogue{lessons: lessons, vectors: vectors, topics: topics, embedder: embedder}
}

// Embed returns the vector of a text. It is called only when the answer depends on it.
type Embed func(text string) ([]float32, error)

// Query is a situation as a recall describes it.
type Query struct {
	model.Situation
	Text, Error string
	// ErrorOnly leaves out the lessons that are not about the error.
	ErrorOnly bool
}

// Recall returns up to k lessons whose conditions hold, best first.
func (c *Catalogue) Recall(q Query, k int, embed Embed) ([]*model.Lesson, error) {
	q.Errors = feature.Signatures(q.Error)
	lessons, err := c.applicable(q.Situation, q.Text, embed, func(l *model.Lesson, s model.Situation) bool {
		switch {
		case len(l.When.Errors) == 0:
			return !q.ErrorOnly && l.Applies(s)
		case q.Error == "" && l.When.Forewarn, mentions(q.Errors, l.When.Errors):
			s.Errors = l.When.Errors
			// A known error is enough for a caller that names no task type.
			if q.Error != "" && s.TaskType == "" && len(l.TaskTypes) > 0 {
				s.TaskType = l.TaskTypes[0]
			}
		}
		return l.Applies(s)
	})
	if err != nil || len(lessons) < 2 {
		return lessons, err
	}
	meaning, err := embed(strings.TrimSpace(q.Text + " " + feature.Signature(q.Error)))
	return c.rank(lessons, meaning, q.Error != "", k), err
}

// Review returns the lessons that apply to a run, and whether it followed each.
func (c *Catalogue) Review(run *model.Run, embed Embed) ([]client.ReviewedPattern, error) {
	situation := run.Situation()
	situation.Errors = feature.AllErrors(run)
	lessons, err := c.applicable(situation, run.Text, embed, func(l *model.Lesson, s model.Situation) bool {
		if l.When.Forewarn {
			s.Errors = l.When.Errors
		}
		return l.Applies(s)
	})
	did := func(action string) bool { return feature.Did(run, action) }
	reviewed := []client.ReviewedPattern{}
	for _, l := range lessons {
		followed := len(model.Filter(l.Actions, did)) == len(l.Actions) && !slices.ContainsFunc(l.Avoid, did)
		reviewed = append(reviewed, client.ReviewedPattern{Pattern: l.Public(), Followed: followed})
	}
	return reviewed, err
}

// applicable returns the lessons that pass, less those that repeat or contradict a better one.
func (c *Catalogue) applicable(s model.Situation, text string, embed Embed, applies func(*model.Lesson, model.Situation) bool) ([]*model.Lesson, error) {
	if text != "" && slices.ContainsFunc(c.lessons, func(l *model.Lesson) bool { return l.When.Topic != "" && model.Admits(l.TaskTypes, s.TaskType) }) {
		meaning, err := embed(text)
		if err != nil {
			return nil, err
		}
		s.Topic = topic.Assign(c.topics, c.embedder, meaning)
	}
	var kept []*model.Lesson
	for _, l := range c.lessons {
		if applies(l, s) && !slices.ContainsFunc(kept, func(better *model.Lesson) bool { return better.SameAdvice(l) || better.Contradicts(l) }) {
			kept = append(kept, l)
		}
	}
	return kept, nil
}

var unquote = strings.NewReplacer(`"`, "", "'", "", "`", "")

// mentions reports whether a line of an error has a known signature in it. Quotes and case vary between versions of a tool.
func mentions(lines, signatures []string) bool {
	// A short signature could be part of anything.
	const minPart = 12
	plain := func(text string) string { return " " + strings.ToLower(unquote.Replace(text)) + " " }
	return slices.ContainsFunc(signatures, func(signature string) bool {
		return slices.ContainsFunc(lines, func(line string) bool {
			return line == signature || len(signature) >= minPart && strings.Contains(plain(line), plain(signature))
		})
	})
}

func (c *Catalogue) rank(lessons []*model.Lesson, meaning []float32, afterError bool, k int) []*model.Lesson {
	relevance, likeness := map[*model.Lesson]float64{}, map[*model.Lesson]float64{}
	for _, l := range lessons {
		relevance[l] = evidenceWeight*l.Confidence + sizeWeight*min(1, l.Effectiveness/largeEffect) + meaningWeight*vector.Dot(meaning, c.vectors[l.ID])
		if l.Status == client.Proven {
			relevance[l] += provenWeight
		}
		if afterError && len(l.When.Errors) > 0 {
			relevance[l] += errorWeight
		}
	}
	var chosen []*model.Lesson
	for len(chosen) < k && len(lessons) > 0 {
		best := slices.MaxFunc(lessons, func(a, b *model.Lesson) int {
			return cmp.Compare(relevance[a]-variety*likeness[a], relevance[b]-variety*likeness[b])
		})
		chosen, lessons = append(chosen, best), slices.DeleteFunc(lessons, func(l *model.Lesson) bool { return l == best })
		for _, l := range lessons {
			likeness[l] = max(likeness[l], vector.Dot(c.vectors[l.ID], c.vectors[best.ID]))
		}
	}
	return chosen
}
