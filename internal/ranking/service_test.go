package ranking_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/nightlearn/nightlearn/client/wire"
	"github.com/nightlearn/nightlearn/internal/lesson/recall"
	"github.com/nightlearn/nightlearn/internal/model"
	"github.com/nightlearn/nightlearn/internal/ranking"
	"github.com/nightlearn/nightlearn/internal/testenv/testcore"
	"github.com/nightlearn/nightlearn/internal/testenv/testdb"
)

func TestMain(m *testing.M) { testdb.Main(m) }

func TestAProjectWithoutFeedbackRanksPlainlyAndHasNothingToRollBack(t *testing.T) {
	f := testcore.New(t)
	rankings := ranking.Register(f.Core)
	f.Capture(t, testcore.Stumbles(6)...)
	assert.Zero(t, f.Sleep(t)["rankings"])

	ranker := testdb.Must(f.Advice.LoadRanker(t.Context(), f.Project))(t)
	shortlist := recall.Shortlist{Meaning: []float32{1, 0}, Candidates: []recall.Candidate{{Vector: []float32{1, 0}}, {Vector: []float32{0, 1}, Prior: 0.1}}}
	assert.Equal(t, recall.PlainRanker{}.Scores(shortlist), ranker.Scores(shortlist))

	_, err := rankings.RollBack(t.Context(), f.Project, wire.RankingRollback{})
	require.ErrorIs(t, err, model.ErrConflict)
}
