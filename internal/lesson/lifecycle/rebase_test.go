package lifecycle_test

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/nightlearn/nightlearn/client/wire"
	"github.com/nightlearn/nightlearn/internal/config"
	"github.com/nightlearn/nightlearn/internal/lesson/lifecycle"
	"github.com/nightlearn/nightlearn/internal/model"
)

// reopen starts a ledger on copies of the lessons, as reading them from the store would.
func reopen(t *testing.T, lessons []*model.Lesson) *lifecycle.Ledger {
	t.Helper()
	encoded, err := json.Marshal(lessons)
	require.NoError(t, err)

	var copies []*model.Lesson
	require.NoError(t, json.Unmarshal(encoded, &copies))
	return lifecycle.Open(copies, new(config.Default()), time.Now())
}

func TestRebaseLosesNoEditAndRepeatsNoVersion(t *testing.T) {
	stored := lifecycle.Open(nil, new(config.Default()), time.Now())
	for i := range 200 {
		stored.Propose(found(fmt.Sprint("action-", i)), "")
	}
	baseline, err := lifecycle.NewBaseline(stored.Lessons)
	require.NoError(t, err)

	cycle := reopen(t, stored.Lessons)
	cycle.Admit(len(stored.Lessons))

	people := reopen(t, stored.Lessons)
	random := rand.New(rand.NewPCG(1, 2))
	retired := 0
	for _, l := range people.Lessons {
		switch random.IntN(3) {
		case 0:
			require.NoError(t, people.Retire(l, "wrong"))
			retired++
		case 1:
			people.Count(l, wire.Votes{PeopleFor: 1 + random.IntN(2)})
		}
	}

	overruled, err := cycle.Rebase(baseline, people.Changed())
	require.NoError(t, err)
	assert.Equal(t, retired, overruled)
	assert.Len(t, cycle.Changed(), len(stored.Lessons)-retired)
	assert.Len(t, cycle.Versions, len(stored.Lessons)-retired)

	for i, l := range cycle.Lessons {
		edited := people.Lessons[i]
		assert.Equal(t, edited.Evidence.Feedback, l.Evidence.Feedback)
		assert.InDelta(t, edited.Confidence, l.Confidence, 1e-9)

		if edited.Status == wire.Retired {
			assert.Equal(t, wire.Retired, l.Status)
		} else {
			assert.Equal(t, wire.Trial, l.Status)
		}
	}
}
