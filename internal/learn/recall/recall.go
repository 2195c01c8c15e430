// Package recall picks the lessons for a situation: by conditions, error text, evidence and meaning, with variety.
package recall

import (
	"cmp"
	"slices"
	"strings"

	"github.com/nightlearn/nightlearn/client"
	"github.com/nightlearn/nightlearn/internal/learn/feature"
	"github.com/nightlearn/nightlearn/internal/learn/ranking"
	"github.com/nightlearn/nightlearn/internal/learn/topic"
	"github.com/nightlearn/nightlearn/internal/learn/vector"
	"github.com/nightlearn/nightlearn/internal/model"
)

// Catalogue is a project's served lessons, ready for lookups. It is not changed once built.
type Catalogue struct {
	Stock
	// These are in the order of the lessons.
	vectors [][]float32
	index   *vector.Index
	kin     [][]int
}

// Stock is what a catalogue is built from. Only Lessons is needed.
type Stock struct {
	Lessons []*model.Lesson
	// Vectors is by lesson id.
	Vectors  map[string][]float32
	Topics   []model.Topic
	Embedder string
	Ranker   ranking.Ranker
	Graph    *ranking.Graph
}

// NewCatalogue takes the stock over.
func NewCatalogue(stock Stock) *Catalogue {
	// Where two lessons clash, the earlier in this order is the one served.
	slices.SortFunc(stock.Lessons, func(a, b *model.Lesson) int {
		return cmp.Or(cmp.Compare(a.Status, b.Status), cmp.Compare(b.Confidence, a.Confidence), cmp.Compare(a.ID, b.ID))
	})
	c := &Catalogue{Stock: stock}
	for _, l := range stock.Lessons {
		c.vectors = append(c.vectors, stock.Vectors[l.ID])
	}
	c.index, c.kin = vector.NewIndex(c.vectors), kinOf(stock.Lessons)
	return c
}

// kinOf lists, for each lesson, the better ones that repeat or contradict it.
func kinOf(lessons []*model.Lesson) [][]int {
	kin, naming := make([][]int, len(lessons)), map[string][]int{}
	for i, l := range lessons {
		names := l.Mentions()
		if len(names) == 0 {
			names = []string{""}
		}
		for _, name := range names {
			kin[i] = append(kin[i], model.Filter(naming[name], func(j int) bool { return lessons[j].SameAdvice(l) || lessons[j].Contradicts(l) })...)
			naming[name] = append(naming[name], i)
		}
	}
	return kin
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
	places, err := c.matching(q, embed)
	if err != nil || len(places) < 2 {
		return c.at(places), err
	}
	meaning, err := embed(strings.TrimSpace(q.Text + " " + feature.Signature(q.Error)))
	places, query := c.shortlist(places, q, meaning)
	return c.at(c.vary(places, c.Ranker.Scores(query, c.Graph), k)), err
}

// Candidates returns what a recall before the run's first step would rank now.
func (c *Catalogue) Candidates(run *model.Run, meaning []float32) (ranking.Query, error) {
	q := Query{Situation: run.Situation(), Text: run.Text}
	places, err := c.matching(q, func(string) ([]float32, error) { return meaning, nil })
	_, query := c.shortlist(places, q, meaning)
	return query, err
}

func (c *Catalogue) at(places []int) (lessons []*model.Lesson) {
	for _, place := range places {
		lessons = append(lessons, c.Lessons[place])
	}
	return lessons
}

func (c *Catalogue) matching(q Query, embed Embed) ([]int, error) {
	q.Errors = feature.Signatures(q.Error)
	return c.applicable(q.Situation, q.Text, embed, func(l *model.Lesson, s model.Situation) bool {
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
}

// Review returns the lessons that apply to a run, and whether it followed each.
func (c *Catalogue) Review(run *model.Run, embed Embed) ([]client.ReviewedPattern, error) {
	situation := run.Situation()
	situation.Errors = feature.AllErrors(run)
	places, err := c.applicable(situation, run.Text, embed, func(l *model.Lesson, s model.Situation) bool {
		if l.When.Forewarn {
			s.Errors = l.When.Errors
		}
		return l.Applies(s)
	})
	reviewed := []client.ReviewedPattern{}
	for _, l := range c.at(places) {
		reviewed = append(reviewed, client.ReviewedPattern{Pattern: l.Public(), Followed: feature.Followed(run, l)})
	}
	return reviewed, err
}

// applicable returns the places of the lessons that pass, less those that repeat or contradict a better one.
func (c *Catalogue) applicable(s model.Situation, text string, embed Embed, applies func(*model.Lesson, model.Situation) bool) ([]int, error) {
	if text != "" && slices.ContainsFunc(c.Lessons, func(l *model.Lesson) bool { return l.When.Topic != "" && model.Admits(l.TaskTypes, s.TaskType) }) {
		meaning, err := embed(text)
		if err != nil {
			return nil, err
		}
		s.Topic = topic.Assign(c.Topics, c.Embedder, meaning)
	}
	places, kept := []int{}, make([]bool, len(c.Lessons))
	for i, l := range c.Lessons {
		if kept[i] = applies(l, s) && !slices.ContainsFunc(c.kin[i], func(better int) bool { return kept[better] }); kept[i] {
			places = append(places, i)
		}
	}
	return places, nil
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
