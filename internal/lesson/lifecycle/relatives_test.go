package lifecycle_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/nightlearn/nightlearn/client/wire"
	"github.com/nightlearn/nightlearn/internal/config"
	"github.com/nightlearn/nightlearn/internal/lesson/lifecycle"
	"github.com/nightlearn/nightlearn/internal/model"
)

func TestHalfOfAPairIsMergedIntoThePair(t *testing.T) {
	g := lifecycle.Open(nil, new(config.Default()), time.Now())
	half := g.Propose(found("a", "x"), "")
	elsewhere := g.Propose(found("b", "y"), "")

	pair := found("a", "x")
	pair.Actions = []string{"a", "b"}
	pair.Source = wire.FromDream
	pair = g.Propose(pair, "")
	g.Admit(10)

	assert.Equal(t, 1, g.Merge())
	assert.Equal(t, pair.ID, half.MergedInto)
	assert.ElementsMatch(t, []*model.Lesson{pair, elsewhere}, g.Served())
}
