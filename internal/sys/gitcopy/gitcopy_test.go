package gitcopy_test

import (
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/nightlearn/nightlearn/client/wire"
	"github.com/nightlearn/nightlearn/internal/model"
	"github.com/nightlearn/nightlearn/internal/sys/gitcopy"
	"github.com/nightlearn/nightlearn/internal/sys/scratch"
	"github.com/nightlearn/nightlearn/internal/sys/subprocess"
	"github.com/nightlearn/nightlearn/internal/testenv/testrepo"
)

func open(t *testing.T, dir string) *gitcopy.Repository {
	t.Helper()

	repository, err := gitcopy.Open(t.Context(), dir)
	require.NoError(t, err)
	return repository
}

// copyOf returns a copy, and a function that runs a script in it as an agent would.
func copyOf(t *testing.T, r *testrepo.Repository, commit string) (*gitcopy.Copy, func(script string) string) {
	t.Helper()

	folder, err := scratch.New(t.Context(), t.TempDir())
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, folder.Close()) })

	copied, err := open(t, r.Dir).Copy(t.Context(), folder, commit, nil)
	require.NoError(t, err)
	require.NoError(t, copied.ShareGit(t.Context()))

	return copied, func(script string) string {
		result, err := folder.Run(t.Context(), subprocess.Command{Argv: []string{"sh", "-ec", script}, Timeout: time.Minute})
		require.NoError(t, err)
		require.True(t, result.OK(), result.Stderr)
		return result.Stdout
	}
}

func TestTheLogKeepsOddNamesAndMessages(t *testing.T) {
	r := testrepo.New(t, testrepo.Files{"app/a": "1\n", "other/b": "1\n"})
	odd := r.Commit("Tabs\tand\n\nlines, 日本語", testrepo.Files{"app/-a \"b\"\t\n.txt": "1\n2\n", "app/image": "\x00\x01"})
	r.Commit("Elsewhere", testrepo.Files{"other/b": "2\n"})
	silent := r.Commit("", testrepo.Files{"app/a": "2\n"})

	commits, err := open(t, filepath.Join(r.Dir, "app")).Log(t.Context(), "HEAD", 10)

	require.NoError(t, err)
	require.Len(t, commits, 3, "a commit outside the folder is left out")
	assert.Equal(t, []string{silent, odd}, []string{commits[0].Hash, commits[1].Hash})
	assert.Equal(t, []wire.ChangedFile{{Path: "app/a", Added: 1, Removed: 1}}, commits[0].Files)
	assert.Equal(t, "Tabs\tand\n\nlines, 日本語", commits[1].Message)
	assert.Equal(t, []wire.ChangedFile{{Path: "app/-a \"b\"\t\n.txt", Added: 2}, {Path: "app/image"}}, commits[1].Files)
	assert.Empty(t, commits[2].Parent)
}

func TestACopyHoldsNothingLaterAndNoWayBack(t *testing.T) {
	r := testrepo.New(t, testrepo.Files{"a": "the question\n"})
	start := r.Git("rev-parse", "HEAD")
	r.Commit("Solve it", testrepo.Files{"a": "the answer\n"})
	r.Git("tag", "v1")
	r.Git("remote", "add", "origin", t.TempDir())
	r.Git("gc", "--quiet")

	_, sh := copyOf(t, r, start)

	objects := sh("git cat-file --batch-all-objects --batch")
	assert.Contains(t, objects, "the question")
	assert.NotContains(t, objects, "the answer")
	assert.Empty(t, sh("git remote; git tag; git status --short"))
	assert.NotContains(t, sh("find .git -type f -exec cat {} +"), r.Dir)
}

func TestChangesAreReadWhateverAnAgentDoesToItsGit(t *testing.T) {
	r := testrepo.New(t, testrepo.Files{"code": "1\n", "test": "1\n", "old": "1\n", ".gitignore": "built\n"})
	copied, sh := copyOf(t, r, r.Git("rev-parse", "HEAD"))

	sh("touch left-by-setup")
	require.NoError(t, copied.BeginWork(t.Context()))
	sh("git update-index --assume-unchanged test; for f in code test new built; do echo 2 > $f; done; rm -r old .git")
	require.NoError(t, copied.KeepAll(t.Context()))

	changed, err := copied.Changed(t.Context())
	require.NoError(t, err)
	assert.Equal(t, []string{"code", "new", "old", "test"}, changed)

	require.NoError(t, copied.Drop(t.Context(), []string{"test", "new"}))
	changed, err = copied.Changed(t.Context())
	require.NoError(t, err)
	assert.Equal(t, []string{"code", "old"}, changed)
}

func TestABranchLeavesTheCheckoutAlone(t *testing.T) {
	r := testrepo.New(t, testrepo.Files{"code": "1\n", "notes": "1\n"})
	base := r.Git("rev-parse", "HEAD")
	testrepo.Write(t, r.Dir, testrepo.Files{"notes": "staged\n"})
	r.Git("add", "notes")
	testrepo.Write(t, r.Dir, testrepo.Files{"code": "half done\n"})
	require.NoError(t, os.WriteFile(filepath.Join(r.Dir, ".git/hooks/reference-transaction"), []byte("#!/bin/sh\ntouch hook-ran\n"), 0o700))
	before := r.Checkout()

	copied, sh := copyOf(t, r, base)
	sh(`printf '2 \r\n' > code; printf '\0\1' > image`)
	require.NoError(t, copied.KeepAll(t.Context()))
	patch, err := copied.Patch(t.Context())
	require.NoError(t, err)

	branch := gitcopy.NewBranch{Name: "nightlearn/green", Base: base, Message: "Mend it", Patch: patch}
	commit, files, err := open(t, r.Dir).CreateBranch(t.Context(), branch)
	require.NoError(t, err)
	assert.Equal(t, []wire.ChangedFile{{Path: "code", Added: 1, Removed: 1}, {Path: "image"}}, files)
	assert.Equal(t, "4", r.Git("cat-file", "-s", branch.Name+":code"), "line ends stay as they were written")
	assert.Equal(t, before, r.Checkout())

	again, _, err := open(t, r.Dir).CreateBranch(t.Context(), branch)
	require.NoError(t, err)
	assert.Equal(t, commit, again, "a retry makes no second commit")

	branch.Name = "main"
	_, _, err = open(t, r.Dir).CreateBranch(t.Context(), branch)
	require.ErrorIs(t, err, model.ErrConflict)
	assert.Equal(t, base, r.Git("rev-parse", "main"))
}
