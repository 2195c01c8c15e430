package atomicfile_test

import (
	"errors"
	"io"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/nightlearn/nightlearn/internal/sys/atomicfile"
)

func TestAFileKeepsItsLinkAndItsModeAndSurvivesAFailedWrite(t *testing.T) {
	dir := t.TempDir()
	file := filepath.Join(dir, "file")
	link := filepath.Join(dir, "link")
	require.NoError(t, atomicfile.Write(file, 0o640, []byte("old")))
	require.NoError(t, os.Symlink(file, link))

	require.NoError(t, atomicfile.Write(link, 0o600, []byte("new")))
	require.Error(t, atomicfile.Replace(link, 0o600, func(io.Writer) error { return errors.New("cut short") }))

	content, err := os.ReadFile(file)
	require.NoError(t, err)
	assert.Equal(t, "new", string(content))

	info, err := os.Stat(file)
	require.NoError(t, err)
	assert.Equal(t, os.FileMode(0o640), info.Mode())

	entries, err := os.ReadDir(dir)
	require.NoError(t, err)
	assert.Len(t, entries, 2, "no draft is left")
}

func TestALinkToAFileThatIsNotThereYetStaysALink(t *testing.T) {
	dir := t.TempDir()
	at := func(name string) string { return filepath.Join(dir, name) }
	require.NoError(t, errors.Join(
		os.Mkdir(at("sub"), 0o700), os.Symlink("../middle", at("sub/link")), os.Symlink("target", at("middle")),
		os.Symlink("absent/target", at("lost")), os.Symlink("circle", at("circle")),
	))

	require.NoError(t, atomicfile.Write(at("sub/link"), 0o600, []byte("new")))
	content, err := os.ReadFile(at("target"))
	require.NoError(t, err)
	assert.Equal(t, "new", string(content))

	require.Error(t, atomicfile.Write(at("lost"), 0o600, nil))
	require.ErrorContains(t, atomicfile.Write(at("circle"), 0o600, nil), "circle")

	for _, link := range []string{"sub/link", "middle", "lost", "circle"} {
		_, err := os.Readlink(at(link))
		assert.NoError(t, err, link)
	}
}
