package clues_test

import (
	"bufio"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/nightlearn/nightlearn/client/wire"
	"github.com/nightlearn/nightlearn/internal/ingest/clues"
)

func ofCommand(command, output string) clues.Clues {
	run := wire.Experience{Steps: []wire.Step{{Action: "Bash", Input: map[string]any{"command": command}, Output: output}}}
	run.Context.WorkingDir = "/w/tree"
	return clues.OfRun(&run, "")
}

func TestWhatGitPrintedInTheFolderIsAClue(t *testing.T) {
	const pushed = "To example.com:team/shop.git\n   1a2b3c4..5d6e7f8  fix -> fix"
	origin := clues.Clues{Origins: []string{"example.com:team/shop.git"}}

	assert.Equal(t, origin, ofCommand("git push -u origin fix", pushed))
	assert.Equal(t, origin, ofCommand("cd /w/tree && git push 2>&1 | tail", pushed))
	assert.Equal(t, clues.Clues{OwnCommits: []string{"1a2b3c4"}, Tracked: []string{"src/cart.go"}},
		ofCommand(`git commit -m "Add a cart"`, "[fix 1a2b3c4] Add a cart\n create mode 100644 src/cart.go"))
	assert.Equal(t, clues.Clues{SeenCommits: []string{"1a2b3c4", "5d6e7f8"}}, ofCommand("git log --oneline", "1a2b3c4 One\n5d6e7f8 Two"))

	for _, elsewhere := range []string{"git push mirror fix", "cd ../other && git push", "git -C /w/other push", "GIT_DIR=/x git push", "cat push.log", `echo "git push"`} {
		assert.Zero(t, ofCommand(elsewhere, pushed), elsewhere)
	}
}

func TestALogNamesBranchesAndCommitsThatItsRunsDoNotKeep(t *testing.T) {
	const commit = "0123456789abcdef0123456789abcdef01234567"
	for log, wanted := range map[string]clues.Clues{
		`{"type":"user","cwd":"/w","gitBranch":"fix"}` + "\nnot JSON\n" + `{"type":"pr-link","prUrl":"https://example.com/team/shop/pull/7"}`: {
			Branches: []string{"fix"}, Linked: []string{"https://example.com/team/shop"},
		},
		`{"type":"session_meta","payload":{"cwd":"/w","git":{"branch":"fix","commit_hash":"` + commit + `"}}}`: {
			Branches: []string{"fix"}, OwnCommits: []string{commit},
		},
		`{"info": {"projectID": "` + commit + `", "directory": "/w"}}`: {OwnCommits: []string{commit}},
	} {
		found, err := clues.OfLog(bufio.NewReader(strings.NewReader(log)))
		require.NoError(t, err)
		assert.Equal(t, map[string]*clues.Clues{"/w": &wanted}, found, log)
	}
}
