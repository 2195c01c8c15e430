// Package testrepo makes git repositories for tests.
package testrepo

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

// Files maps paths to their content.
type Files map[string]string

// Repository lasts until the end of its test.
type Repository struct {
	Dir string
	t   testing.TB
}

// New makes a repository whose first commit has some files.
func New(t testing.TB, files Files) *Repository {
	t.Helper()

	dir, err := filepath.EvalSymlinks(t.TempDir())
	require.NoError(t, err)

	r := &Repository{Dir: dir, t: t}
	r.Git("init", "--quiet", "--initial-branch=main")
	r.Commit("Begin", files)
	return r
}

// Git runs git without the machine's settings, and returns what it printed.
func (r *Repository) Git(args ...string) string {
	r.t.Helper()

	cmd := exec.CommandContext(r.t.Context(), "git", args...)
	cmd.Dir = r.Dir
	cmd.Env = []string{
		"PATH=" + os.Getenv("PATH"), "GIT_CONFIG_GLOBAL=" + os.DevNull, "GIT_CONFIG_NOSYSTEM=1",
		"GIT_AUTHOR_NAME=Test", "GIT_AUTHOR_EMAIL=test@example.com", "GIT_COMMITTER_NAME=Test", "GIT_COMMITTER_EMAIL=test@example.com",
	}

	output, err := cmd.CombinedOutput()
	require.NoError(r.t, err, "git %q printed:\n%s", args, output)
	return strings.TrimSpace(string(output))
}

// Commit writes files, commits all changes, and returns the commit's hash.
func (r *Repository) Commit(message string, files Files) string {
	r.t.Helper()

	Write(r.t, r.Dir, files)
	r.Git("add", "--all")
	r.Git("commit", "--quiet", "--allow-empty-message", "--message", message)
	return r.Git("rev-parse", "HEAD")
}

// Checkout describes all that a person has there: the branch, its commit, and what is staged or not yet.
func (r *Repository) Checkout() string {
	r.t.Helper()
	return r.Git("status", "--porcelain=v2", "--branch", "--ignored") + r.Git("diff") + r.Git("worktree", "list")
}

// Write puts files in a folder.
func Write(t testing.TB, dir string, files Files) {
	t.Helper()

	for name, content := range files {
		path := filepath.Join(dir, name)
		require.NoError(t, os.MkdirAll(filepath.Dir(path), 0o755))
		require.NoError(t, os.WriteFile(path, []byte(content), 0o644))
	}
}

// Solve is a shell command that does any task of a Calculator: it writes the code that each test in the folder asks for.
const Solve = `for test in tests/test_times*.sh; do n=${test#tests/test_times}; n=${n%.sh}; echo "echo \$(($n * \$1))" > times$n.sh; done`

// Calculator makes a repository of shell scripts, whose tests take milliseconds and are run by `sh check.sh`.
// After the first, each of its commits adds a script and the test for it.
func Calculator(t testing.TB, commits int) *Repository {
	t.Helper()

	r := New(t, Files{"check.sh": `for test in tests/test_*.sh; do sh "$test" || { echo "FAIL: $test"; exit 1; }; done` + "\n"})
	for n := 2; n < 2+commits; n++ {
		r.Commit(fmt.Sprint("Multiply by ", n), Files{
			fmt.Sprintf("times%d.sh", n):            fmt.Sprintf("echo $((%d * $1))\n", n),
			fmt.Sprintf("tests/test_times%d.sh", n): fmt.Sprintf("test_times%[1]d() { [ \"$(sh times%[1]d.sh 10)\" = %[1]d0 ]; }\ntest_times%[1]d\n", n),
		})
	}
	return r
}
