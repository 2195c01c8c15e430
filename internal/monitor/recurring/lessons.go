package recurring

import (
	"cmp"
	"slices"

	"github.com/nightlearn/nightlearn/client/wire"
	"github.com/nightlearn/nightlearn/internal/model"
	"github.com/nightlearn/nightlearn/internal/run/feature"
)

// Lessons finds the lessons about an error without comparing it with all of them.
type Lessons struct {
	// byWord files each lesson under the rarest word of each of its errors.
	byWord map[string][]*model.Lesson
}

// IndexLessons leaves out merged lessons, since others stand in for them.
func IndexLessons(lessons []*model.Lesson) Lessons {
	type entry struct {
		lesson *model.Lesson
		words  []string
	}

	var entries []entry
	counts := map[string]int{}
	for _, l := range lessons {
		for _, signature := range l.When.Errors {
			words := feature.Words(signature)
			for _, word := range words {
				counts[word]++
			}
			entries = append(entries, entry{l, words})
		}
	}

	index := Lessons{byWord: map[string][]*model.Lesson{}}
	for _, e := range entries {
		rarest := ""
		if len(e.words) > 0 {
			rarest = slices.MinFunc(e.words, func(a, b string) int { return counts[a] - counts[b] })
		}
		if e.lesson.Verdict != model.ByMerge {
			index.byWord[rarest] = append(index.byWord[rarest], e.lesson)
		}
	}

	return index
}

var byStanding = []wire.Status{wire.Proven, wire.Trial, wire.Held, wire.Candidate, wire.Retired}

// About returns the lessons that would answer an error, the served ones first.
func (index Lessons) About(signature string) []*model.Lesson {
	forms := feature.Forms(signature)
	words := []string{""}
	for _, form := range forms {
		words = append(words, feature.Words(form)...)
	}

	var found []*model.Lesson
	for _, word := range model.Set(words...) {
		for _, l := range index.byWord[word] {
			if !slices.Contains(found, l) && feature.Mentions(forms, l.When.Errors) {
				found = append(found, l)
			}
		}
	}

	slices.SortFunc(found, func(a, b *model.Lesson) int {
		return cmp.Or(slices.Index(byStanding, a.Status)-slices.Index(byStanding, b.Status), cmp.Compare(b.Confidence, a.Confidence), cmp.Compare(a.ID, b.ID))
	})
	return found
}
