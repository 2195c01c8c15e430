package transfer_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/nightlearn/nightlearn/client/wire"
	"github.com/nightlearn/nightlearn/internal/config"
	"github.com/nightlearn/nightlearn/internal/cycle"
	"github.com/nightlearn/nightlearn/internal/testenv/testcore"
	"github.com/nightlearn/nightlearn/internal/testenv/testdb"
	"github.com/nightlearn/nightlearn/internal/transfer"
)

func TestMain(m *testing.M) { testdb.Main(m) }

func TestTheThresholdDecidesWhetherALessonIsPassedOn(t *testing.T) {
	for threshold, wanted := range map[float64]int{0: 1, 1: 0} {
		f := testcore.New(t, func(c *config.Config) { c.Transfer.Threshold = threshold })
		transfers := transfer.Register(f.Core)
		for _, agent := range []string{"coder", "tester"} {
			testdb.Must(cycle.Register(t.Context(), f.Project, agent, wire.Profile{AgentType: agent, Capabilities: []string{agent, "shell"}}))(t)
		}
		own := testdb.Must(f.Lessons.Add(t.Context(), f.Project, wire.NewPattern{Actions: []string{"make check"}, AgentTypes: []string{"coder"}}))(t)

		testdb.Must(transfers.Offer(t.Context(), f.Project, wire.TransferRequest{From: "coder", To: "tester", PatternIDs: []string{own.ID}}))(t)
		status := testdb.Must(transfer.Status(t.Context(), f.Project))(t)
		assert.Equal(t, wanted, status.Transfers)
	}
}
