package lessonfile_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/nightlearn/nightlearn/client/wire"
	"github.com/nightlearn/nightlearn/internal/lesson/lessonfile"
)

const line = `{"description": "Café prices are whole cents.", "kind": "rule", "status": "trial", "id": "a"}`

func repositoryWith(t *testing.T, content string) string {
	t.Helper()

	repository := t.TempDir()
	require.NoError(t, lessonfile.Write(repository, wire.SharedLessons{}))
	require.NoError(t, os.WriteFile(filepath.Join(repository, lessonfile.Path), []byte(content), 0o644))
	return repository
}

func TestAFileReadsTheSameHoweverItWasSaved(t *testing.T) {
	for _, content := range []string{line, line + "\n", "\ufeff" + line + "\r\n\r\n", "\n  " + line + " \n"} {
		file, err := lessonfile.Read(repositoryWith(t, content))

		require.NoError(t, err, "%q", content)
		require.Len(t, file.Items, 1)
		assert.Equal(t, "Café prices are whole cents.", file.Items[0].Description)
	}
}

func TestAFieldFromALaterReleaseIsPassedOver(t *testing.T) {
	file, err := lessonfile.Read(repositoryWith(t, strings.Replace(line, "{", `{"reviewedOn": "Monday", `, 1)))

	require.NoError(t, err)
	assert.Len(t, file.Items, 1)
}

func TestABadLineIsNamedAndTheOthersAreRead(t *testing.T) {
	for bad, want := range map[string]string{
		"<<<<<<< HEAD": "lessons.jsonl:3",
		strings.Replace(line, "trial", "Trial", 1):                     `lessons.jsonl:3: the line is no lesson: expected value to be one of "trial, proven" (status: Trial)`,
		`{"kind": "rule", "status": "trial", "id": "a"}`:               "lessons.jsonl:3: the line is no lesson: expected length >= 1 (description",
		strings.Replace(line, "{", `{"when": {"triggers": [{}]}, `, 1): "a trigger must name what a call has",
	} {
		file, err := lessonfile.Read(repositoryWith(t, line+"\n\n"+bad+"\n"+line))

		require.NoError(t, err)
		require.ErrorContains(t, file.BadLines, want)
		assert.Len(t, file.Items, 2)
	}
}

func TestAFileOverTheLimitIsRefused(t *testing.T) {
	_, err := lessonfile.Read(repositoryWith(t, strings.Repeat(line+"\n", 20_000)))
	assert.ErrorContains(t, err, "larger than the limit")
}

func TestALinkOutOfTheRepositoryIsNeitherReadNorWritten(t *testing.T) {
	outside := filepath.Join(t.TempDir(), "private")
	require.NoError(t, os.WriteFile(outside, []byte(line), 0o600))

	repository := repositoryWith(t, "")
	path := filepath.Join(repository, lessonfile.Path)
	require.NoError(t, os.Remove(path))
	require.NoError(t, os.Symlink(outside, path))

	_, err := lessonfile.Read(repository)
	require.Error(t, err)
	require.Error(t, lessonfile.Write(repository, wire.SharedLessons{}))

	content, err := os.ReadFile(outside)
	require.NoError(t, err)
	assert.JSONEq(t, line, string(content))
}
