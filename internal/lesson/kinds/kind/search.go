package kind

import (
	"github.com/nightlearn/nightlearn/client/wire"
	"github.com/nightlearn/nightlearn/internal/lesson/backtest"
	"github.com/nightlearn/nightlearn/internal/model"
	"github.com/nightlearn/nightlearn/internal/run/mining"
)

// Search is one look through a project's runs for lessons. The kinds take turns, and each sees what the earlier ones found.
type Search struct {
	History mining.History
	Topics  []model.Topic
	// Known is every stored lesson, whatever its status.
	Known []*model.Lesson
	// MinSupport is the least number of tasks behind a lesson.
	MinSupport int
	// Level is the false discovery rate that this look may spend.
	Level float64

	Found      []*model.Lesson
	NearMisses []wire.NearMiss
	// Tests counts the statistical tests that were made.
	Tests int
	// Gate is set before the first kind has its turn.
	Gate *backtest.Gate

	conversations []*mining.Conversation
	runIDs        map[string]bool
}

// Conversations returns the runs, joined by the contexts that they shared.
func (s *Search) Conversations() []*mining.Conversation {
	if s.conversations == nil {
		s.conversations = s.History.Conversations()
	}
	return s.conversations
}

// Written returns the live lessons that people wrote.
func (s *Search) Written() []*model.Lesson {
	return model.Filter(s.Known, func(l *model.Lesson) bool { return l.Source == wire.FromPerson && l.Live() })
}

// HasReread reports whether most of the runs that taught a lesson were searched. If they were swept, not finding it again means nothing.
func (s *Search) HasReread(l *model.Lesson) bool {
	if s.runIDs == nil {
		s.runIDs = map[string]bool{}
		for _, row := range s.History {
			s.runIDs[row.ID] = true
		}
	}

	atHand := model.Filter(l.SupportingExperiences, func(id string) bool { return s.runIDs[id] })
	return 2*len(atHand) > len(l.SupportingExperiences)
}
