package conduct

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/nightlearn/nightlearn/client/wire"
	"github.com/nightlearn/nightlearn/internal/lesson/kinds/practice"
	"github.com/nightlearn/nightlearn/internal/lesson/kinds/recovery"
	"github.com/nightlearn/nightlearn/internal/lesson/kinds/rule"
	"github.com/nightlearn/nightlearn/internal/model"
	"github.com/nightlearn/nightlearn/internal/run/feature"
	"github.com/nightlearn/nightlearn/internal/run/runtest"
)

const stumble = "make test !! No rule to make target test"

func runOf(steps ...string) *model.Run { return feature.Derive(runtest.Experience(1, steps...)) }

func fix() *model.Lesson {
	return &model.Lesson{
		Kind:    recovery.Name,
		Pattern: wire.Pattern{Actions: []string{"just test"}, Avoid: []string{"make test"}},
		When:    model.Conditions{Errors: []string{"No rule to make target test"}},
	}
}

func TestLocateFindsTheErrorAndTheFixAfterIt(t *testing.T) {
	errorStep, actionStep := Locate(runOf("just test", stumble, "ls", "just test"), fix())
	assert.Equal(t, []int{2, 4}, []int{errorStep, actionStep})

	errorStep, actionStep = Locate(runOf("ls", "just test"), fix())
	assert.Equal(t, []int{0, 2}, []int{errorStep, actionStep})

	errorStep, actionStep = Locate(runOf(stumble), fix())
	assert.Equal(t, []int{1, 0}, []int{errorStep, actionStep})
}

func TestFollowedCountsFromWhenTheAdviceCame(t *testing.T) {
	mended := runOf(stumble, "just test", "ls")
	assert.Equal(t, new(true), Followed(mended, fix(), wire.AfterError))
	assert.Equal(t, new(false), Followed(mended, fix(), wire.Beforehand), "it was warned, and made the mistake all the same")
	assert.Equal(t, new(false), Followed(runOf(stumble, stumble, "just test"), fix(), wire.AfterError))
}

func TestFollowedIsUnknownWhereStepsCannotShowIt(t *testing.T) {
	rule := &model.Lesson{Kind: rule.Name, Pattern: wire.Pattern{Description: "Write short commit messages."}}
	assert.Nil(t, Followed(runOf("git commit -m x"), rule, wire.Beforehand))

	assert.Nil(t, Followed(runOf("ls"), fix(), wire.Beforehand), "it never came near the mistake")

	practice := &model.Lesson{Kind: practice.Name, Pattern: wire.Pattern{Actions: []string{"just test"}}, When: model.Conditions{Jobs: []model.Job{model.TestJob}}}
	assert.Nil(t, Followed(runOf("ls"), practice, wire.Beforehand), "it ran no tests")
	assert.Equal(t, new(false), Followed(runOf("go test ./..."), practice, wire.Beforehand))
}
