package gitrepo_test

import (
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/nightlearn/nightlearn/internal/sys/gitrepo"
)

func TestAProjectIsARepository(t *testing.T) {
	root := t.TempDir()
	script := exec.CommandContext(t.Context(), "sh", "-ec", `
		git init -q "a/My App"; git init -q "b/My App"; ln -s "a/My App" link; cd "a/My App"
		git -c user.name=t -c user.email=t@example.com commit -q --allow-empty -m start; git worktree add -q ../../tree`)
	script.Dir = root
	output, err := script.CombinedOutput()
	require.NoError(t, err, "%s", output)
	project := func(path string) string { return gitrepo.Project(filepath.Join(root, path)) }

	assert.Regexp(t, `^my-app-[0-9a-f]{6}$`, project("a/My App"))
	assert.NotEqual(t, project("a/My App"), project("b/My App"))
	for _, path := range []string{"a/My App/deleted/folder", "tree", "tree/src", "link"} {
		assert.Equal(t, project("a/My App"), project(path), path)
	}
	assert.Empty(t, project("a"))
}
