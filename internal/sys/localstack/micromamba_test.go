package localstack

import (
	"crypto/sha256"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestMicromambaIsFetchedOnceAndOnlyIfItsChecksumHolds(t *testing.T) {
	archive, err := os.ReadFile("testdata/micromamba.tar.bz2")
	require.NoError(t, err)

	var downloads atomic.Int32
	mirror := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		downloads.Add(1)
		_, err := w.Write(archive)
		assert.NoError(t, err)
	}))
	defer mirror.Close()
	t.Setenv(mirrorVariable, mirror.URL)

	cache := t.TempDir()
	release := micromambaRelease{version: "1", platform: "any", sha256: "another"}
	_, err = ownMicromamba(t.Context(), cache, release, io.Discard)
	require.ErrorContains(t, err, "should have another, so it was not used")

	left, err := os.ReadDir(cache)
	require.NoError(t, err)
	assert.Empty(t, left)

	release.sha256 = fmt.Sprintf("%x", sha256.Sum256(archive))
	for range 2 {
		program, err := ownMicromamba(t.Context(), cache, release, io.Discard)
		require.NoError(t, err)

		output, err := exec.CommandContext(t.Context(), program).Output()
		require.NoError(t, err)
		assert.Equal(t, "a stand-in\n", string(output))
	}
	assert.EqualValues(t, 2, downloads.Load(), "the refused download, and one more")
}
