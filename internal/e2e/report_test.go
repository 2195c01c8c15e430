package e2e

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/nightlearn/nightlearn/client"
	"github.com/nightlearn/nightlearn/internal/testenv"
)

func TestAReportShowsEachLessonAsItStandsNow(t *testing.T) {
	s := testenv.Start(t)
	added := fromJSON[client.Pattern](t, ok(t, s.Client, "patterns", "add", "Prices are whole dollars.", "--format", "json"))

	ok(t, s.Client, "patterns", "edit", added.ID, "--description", "Prices are whole cents.")
	report := ok(t, s.Client, "report")
	assert.Contains(t, report, "Prices are whole cents.")
	assert.NotContains(t, report, "whole dollars")

	ok(t, s.Client, "patterns", "retire", added.ID)
	assert.Contains(t, ok(t, s.Client, "report"), "Prices are whole cents. Its status is now retired")
}
