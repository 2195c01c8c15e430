package trial

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/nightlearn/nightlearn/client/wire"
	"github.com/nightlearn/nightlearn/internal/config"
	"github.com/nightlearn/nightlearn/internal/lesson/kinds/contrast"
	"github.com/nightlearn/nightlearn/internal/model"
)

func lessonAfter(tasks int, status wire.Status, state model.TrialState) *model.Lesson {
	l := &model.Lesson{Kind: contrast.Name, Prior: 0.8, Trial: state}
	l.Status = status
	l.Evidence.Progress = &wire.Progress{Tasks: tasks}
	return l
}

func TestTheHoldoutFollowsTheEvidence(t *testing.T) {
	for name, c := range map[string]struct {
		status wire.Status
		tasks  int
		trial  model.TrialState
		want   float64
	}{
		"a small team's trial":         {wire.Trial, 100, model.TrialState{Odds: 50}, 0.5},
		"one that is nearly proven":    {wire.Trial, 100, model.TrialState{Odds: 200, Helps: 400}, 0.25},
		"a promising one":              {wire.Trial, 300, model.TrialState{Odds: 50}, 0.25},
		"one that leans":               {wire.Trial, 300, model.TrialState{Odds: 5}, 0.5},
		"a long one that leans":        {wire.Trial, 1000, model.TrialState{Odds: 5}, 0.25},
		"a long one with no lean":      {wire.Trial, 9000, model.TrialState{Odds: 1}, 0.5},
		"a young proof":                {wire.Proven, 500, model.TrialState{Odds: 200}, 0.05},
		"an old proof":                 {wire.Proven, 5000, model.TrialState{Odds: 200}, 0.02},
		"a recheck that knows nothing": {wire.Proven, 5000, model.TrialState{Odds: 1, Rechecking: true}, 0.5},
		"a recheck with an alibi":      {wire.Proven, 5000, model.TrialState{Odds: 1, Rechecking: true, Alibi: 10}, 0.15},
		"a recheck of the likely one":  {wire.Proven, 5000, model.TrialState{Odds: 1, Rechecking: true, Alibi: 0.1}, 0.85},
	} {
		assert.InDelta(t, c.want, 1-Chance(lessonAfter(c.tasks, c.status, c.trial), config.Default().Trials), 1e-9, name)
	}
}

func TestFewerTasksGoWithoutAdviceThatIsLongProven(t *testing.T) {
	settings := config.Default().Trials
	chanceOf := func(l *model.Lesson) float64 { return Chance(l, settings) }

	for tasks, want := range map[int]float64{500: 0.04, 5000: 0.01} {
		_, draws := Lot{Task: "t"}.Deal([]*model.Lesson{lessonAfter(tasks, wire.Proven, model.TrialState{})}, chanceOf, ChanceOfAdvice(settings))
		assert.Equal(t, model.AllAdvice, draws[0].PatternID)
		assert.InDelta(t, want, 1-draws[0].Chance, 1e-9, "the draw records the chance that it really had")
	}
}
