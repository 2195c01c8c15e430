package model_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/nightlearn/nightlearn/internal/model"
)

func TestConditionsKeepTheirSpellingBesideThePlainWords(t *testing.T) {
	lesson := model.Lesson{When: model.Conditions{
		Errors: []string{"error: no target in <path>:<n>"}, Commands: []string{"make", "just"}, Folders: []string{".", "web"}, Forewarn: true,
		Triggers: []model.Trigger{{Has: []string{"program make"}, Lacks: "variable CI"}}, Jobs: []model.Job{"test"}, Cues: []string{"deploy"},
	}}

	pattern := lesson.Public()

	assert.Equal(t, []string{
		"error: error: no target in <path>:<n>",
		"command: make, just",
		"folder: ., web",
		"told beforehand: most tasks hit this error",
		"before a call with program make, without variable CI",
		"before a task that speaks of the job: test",
		"before a task with one of the words: deploy",
	}, pattern.Conditions)
	assert.Equal(t, []string{
		`after a failure that says "error: no target in …"`,
		"if the call that failed ran `make` or `just`",
		"in the repository's top folder or `web`",
		"before any task, since most of them hit this error",
		"before a call that runs `make`, unless it sets `CI`",
		"before a task that asks for the test command",
		`before a task that mentions "deploy"`,
	}, pattern.WhenTold)
}
