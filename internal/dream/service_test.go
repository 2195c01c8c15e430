package dream_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/nightlearn/nightlearn/internal/config"
	"github.com/nightlearn/nightlearn/internal/db"
	"github.com/nightlearn/nightlearn/internal/dream"
	"github.com/nightlearn/nightlearn/internal/testenv/testcore"
	"github.com/nightlearn/nightlearn/internal/testenv/testdb"
)

func TestMain(m *testing.M) { testdb.Main(m) }

func TestREMGrowsTheGraphAndDreamsUnlessDreamsAreOff(t *testing.T) {
	for proposer, wanted := range map[string]int{"activation": 1, "off": 0} {
		f := testcore.New(t, func(c *config.Config) { c.Dream.Proposer = proposer })
		f.Capture(t, testcore.Stumbles(8)...)
		assert.Positive(t, f.Sleep(t, dream.Register(f.Core).REMDream)["concepts"])

		dreams := testdb.Must(dream.List(t.Context(), f.Project, db.Window{Limit: 10}))(t)
		assert.Len(t, dreams.Items, wanted, proposer)
	}
}
