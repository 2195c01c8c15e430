package conduct

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/nightlearn/nightlearn/internal/run/outline"
)

func TestAnErrorCostsTheStepsUntilWorkGoesOn(t *testing.T) {
	const missing = "cat notes.md !! cat: notes.md: No such file or directory"
	o := outline.Of(runOf(stumble, "ls", "cat Justfile", "just test", missing, "cat README.md", "ls", stumble, stumble, "git push ?? not yet"))[0]

	require.Len(t, o.Errors, 2)
	assert.Equal(t, []any{"make test", 1, 3, 3 + 1 + 2}, []any{o.Errors[0].Command, o.Errors[0].FirstStep, o.Errors[0].Times, o.Errors[0].StepsLost})
	assert.Equal(t, 1, o.Errors[1].StepsLost, "a failed look is over with the next look")
	assert.Equal(t, []int{10, 4, 1}, []int{o.Steps, o.FailedSteps, o.Corrections})
}

func TestAnErrorIsNotChargedForTheRestOfItsRun(t *testing.T) {
	o := outline.Of(runOf(append([]string{stumble}, slices.Repeat([]string{"ls"}, 50)...)...))[0]
	assert.Equal(t, 10, o.Errors[0].StepsLost)
}
