package trial

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/nightlearn/nightlearn/client"
	"github.com/nightlearn/nightlearn/internal/config"
	"github.com/nightlearn/nightlearn/internal/model"
)

func TestALongTrialThatLeansToHelpWithholdsLess(t *testing.T) {
	for name, c := range map[string]struct {
		status client.Status
		tasks  int
		trial  model.TrialState
		want   float64
	}{
		"a young trial":                {client.Trial, 500, model.TrialState{Odds: 50}, 0.5},
		"a long one with no lean":      {client.Trial, 5000, model.TrialState{Odds: 3}, 0.5},
		"a long one that leans":        {client.Trial, 5000, model.TrialState{Odds: 50}, 0.7},
		"a young proof":                {client.Proven, 500, model.TrialState{Odds: 200}, 0.95},
		"an old proof":                 {client.Proven, 5000, model.TrialState{Odds: 200}, 0.98},
		"an old proof being rechecked": {client.Proven, 5000, model.TrialState{Odds: 200, Rechecking: true}, 0.5},
	} {
		l := &model.Lesson{Kind: model.Contrast, Trial: c.trial}
		l.Status = c.status
		l.Evidence.Progress = &client.Progress{Tasks: c.tasks}

		assert.InDelta(t, c.want, Chance(l, config.Default().Trials), 1e-9, name)
	}
}
