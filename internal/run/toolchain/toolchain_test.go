package toolchain_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/nightlearn/nightlearn/internal/model"
	"github.com/nightlearn/nightlearn/internal/run/toolchain"
)

func TestAProgramIsKnownHoweverItIsNamed(t *testing.T) {
	assert.Equal(t, toolchain.Interpret, toolchain.Of("/usr/bin/python3.12").Purpose)
	assert.True(t, toolchain.Of("./gradlew").ManyGoals)
	assert.Equal(t, toolchain.Look, toolchain.Of("test").Purpose)
	assert.Same(t, toolchain.Any(), toolchain.Of("bin/test"), "a repository's own script is not the system's program")
}

func TestAProgramHasItsOwnWordsAndThoseOfAny(t *testing.T) {
	reads := toolchain.Of("git").Reads
	assert.True(t, reads["blame"])
	assert.True(t, reads["status"])
	assert.False(t, toolchain.Any().Reads["blame"])
}

func TestANameSaysItsJob(t *testing.T) {
	for name, job := range map[string]model.Job{
		"test:unit": model.TestJob, "testDebugUnitTest": model.TestJob, "golangci-lint": model.LintJob, "check-types": model.TypeCheckJob,
		"latest": "", "contest": "",
	} {
		assert.Equal(t, job, toolchain.JobOfName(name), name)
	}
}
