package e2e

import (
	"os"
	"strings"
	"testing"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/nightlearn/nightlearn/client"
	"github.com/nightlearn/nightlearn/internal/config"
	"github.com/nightlearn/nightlearn/internal/door/locate"
	"github.com/nightlearn/nightlearn/internal/sys/gitrepo"
	"github.com/nightlearn/nightlearn/internal/testenv"
)

// history writes conversations in a folder where Claude Code keeps them. Each gets past `npm test` with a fix, and then runs git log.
func (l *laptop) history(dir, fix, gitLog string, sessions ...string) {
	l.Helper()

	for _, session := range sessions {
		log := conversation(l, session, l.path(dir), "npm test!"+missingScript, fix, "git log --oneline!"+gitLog)
		failedLog := strings.LastIndex(log, `"is_error":true`)
		log = log[:failedLog] + strings.Replace(log[failedLog:], "true", "false", 1)
		write(l, l.path(".claude/projects/any/"+session+".jsonl"), log)
	}
}

// repository makes one with two commits, and returns its log.
func (l *laptop) repository(dir, name string) string {
	l.Helper()
	return l.shell(`git init -q ` + dir + `; cd ` + dir + `; git remote add origin git@example.com:team/` + name + `.git
		for n in 1 2; do git commit -q --allow-empty -m "` + name + ` $n"; done; git log --oneline`)
}

func (l *laptop) folderProject(dir string) string { return locate.Apart(l.path(dir)).Project() }

func projectOf(name string) string { return gitrepo.Name("example.com/team/" + name) }

// runsByProject counts the runs of each project that has any.
func runsByProject(t *testing.T, s *testenv.Server) map[string]int {
	t.Helper()

	counts := map[string]int{}
	for _, project := range must(client.Collect(s.Projects(t.Context()), 0))(t) {
		if runs := must(s.In(project.Name).Status(t.Context(), ""))(t).Runs; runs > 0 {
			counts[project.Name] = runs
		}
	}
	return counts
}

func TestInitFindsTheRepositoriesOfFoldersThatAreGone(t *testing.T) {
	s := testenv.Start(t)
	l := newLaptop(t, s.URL)
	l.history("trees/one", "pnpm vitest run", l.repository("src/shop", "shop"), "a", "b")
	l.history("trees/one", "pnpm vitest run", "", "c")
	l.history("trees/two", "yarn jest", l.repository("src/blog", "blog"), "d")
	l.history("trees/three", "bun test", l.repository("far/away/wiki", "wiki"), "e", "f", "g")
	l.history("trees/four", "make check", "", "h")
	l.withoutServiceManager()

	printed := l.nightlearn("src/shop", "init", "--auto")
	assert.Contains(t, printed, "pnpm vitest run")
	assert.Contains(t, printed, "4 turns from 2 folders")
	assert.Contains(t, printed, "nightlearn projects merge "+l.folderProject("trees/three"))
	assert.Equal(t, map[string]int{projectOf("shop"): 3, projectOf("blog"): 1, l.folderProject("trees/three"): 3, l.folderProject("trees/four"): 1}, runsByProject(t, s))
	assert.Equal(t, [2]string{"", l.path("src/shop")}, checkouts(t, s.In(projectOf("shop")), "a"))
	assert.Contains(t, l.doctor("src/shop"), "4 turns from 2 folders")

	printed = l.nightlearn("far/away/wiki", "init", "--auto")
	assert.Contains(t, printed, "Moved 3 stored turns")
	assert.Contains(t, printed, "bun test")
	assert.Empty(t, testenv.Patterns(t, s.In(l.folderProject("trees/three"))))

	l.nightlearn("", "projects", "merge", l.folderProject("trees/four"), projectOf("blog"))
	l.history("trees/four", "make check", "", "i")
	assert.NotContains(t, l.nightlearn("src/shop", "init", "--auto"), "Kept apart")
	assert.Equal(t, map[string]int{projectOf("shop"): 3, projectOf("blog"): 3, projectOf("wiki"): 3}, runsByProject(t, s))
	assert.NotContains(t, l.doctor("src/shop"), "Kept apart")
}

// doctor returns what that command printed, whether or not it found something broken.
func (l *laptop) doctor(dir string) string {
	output, err := l.command(dir, "doctor").Output()
	l.Log("doctor ended with", err)
	return strings.Join(strings.Fields(string(output)), " ")
}

func TestTurnsThatWereKeptApartMoveWhenTheirFolderIsBack(t *testing.T) {
	s := testenv.Start(t)
	l := newLaptop(t, s.URL)
	l.repository("shop", "shop")
	require.Equal(t, l.folderProject("tree"), l.work("tree", "a"))

	l.shell(`git -C shop worktree add -q ../tree`)
	assert.Contains(t, l.nightlearn("", "import", "a.jsonl"), "moved 1 stored turn")
	assert.Equal(t, map[string]int{projectOf("shop"): 1}, runsByProject(t, s))
}

func TestTurnsUnderAFormerRemoteMoveOnceACloneKnowsTheirCommits(t *testing.T) {
	s := testenv.Start(t)
	l := newLaptop(t, s.URL)
	commit, _, _ := strings.Cut(l.repository("far/away/shop", "shop"), " ")
	commit = strings.TrimSpace(l.shell("git -C far/away/shop rev-parse " + commit))
	l.withoutServiceManager()

	log := conversation(t, "a", l.path("tree"), "git commit -m x && git push![fix "+commit+"] x\nTo example.com:team/store.git")
	write(t, l.path(".claude/projects/any/a.jsonl"), log)
	l.nightlearn("", "init", "--auto")
	require.Equal(t, map[string]int{projectOf("store"): 1}, runsByProject(t, s))

	l.nightlearn("far/away/shop", "init", "--auto")
	assert.Equal(t, map[string]int{projectOf("shop"): 1}, runsByProject(t, s))
}

func TestWhatAnEarlierReleasePutIntoDefaultIsSortedOut(t *testing.T) {
	s := testenv.Start(t, func(c *config.Config) { c.Trials.Control = 0 })
	mixed := s.In("default")
	l := newLaptop(t, s.URL)
	l.history("trees/one", "pnpm vitest run", l.repository("src/shop", "shop"), "a", "b", "c", "forgotten")
	write(t, l.path(".claude/projects/any/expired.jsonl"), conversation(t, "expired", l.path("trees/two"), "ls"))
	l.shell(`mkdir unrelated`)
	l.withoutServiceManager()

	l.nightlearn("", "import", "--project", "default", ".claude/projects")
	require.NoError(t, os.Remove(l.path(".claude/projects/any/expired.jsonl")))
	ok(t, mixed, "forget", "--task", "forgotten", "--confirm")

	testenv.Learn(t, mixed, client.Experience{ID: "of-a-fleet", AgentType: "tester"})
	pinned := recoveries(t, mixed)[0].ID
	ok(t, mixed, "patterns", "pin", pinned)
	ok(t, mixed, "patterns", "add", "Prices are whole cents.")

	assert.Empty(t, l.hook("unrelated", "new", "PostToolUseFailure", object{"error": missingScript}), "even before init")
	assert.Contains(t, l.doctor("unrelated"), "`nightlearn init` moves them")

	assert.Contains(t, l.nightlearn("src/shop", "init", "--auto"), "Moved 4 stored turns")
	assert.Equal(t, map[string]int{projectOf("shop"): 3, l.folderProject("trees/two"): 1, "default": 1}, runsByProject(t, s))
	assert.True(t, must(s.In(projectOf("shop")).Pattern(t.Context(), pinned))(t).Pinned)

	left := testenv.Patterns(t, mixed)
	require.Len(t, left, 1)
	assert.Equal(t, "Prices are whole cents.", left[0].Description)
}

func TestWorkOutsideAnyRepositorySharesLessonsOnlyWithinItsFolder(t *testing.T) {
	s := testenv.Start(t, func(c *config.Config) { c.Trials.Control = 0 })
	l := newLaptop(t, s.URL)
	l.shell(`mkdir notes other`)

	l.work("notes", "a")
	l.work("notes", "b")
	write(t, l.path("c.jsonl"), conversation(t, "c", l.path("notes"), "npm test!"+missingScript, "pnpm vitest run"))
	l.hook("notes", "c", "Stop", nil)

	notes := s.In(l.folderProject("notes"))
	testenv.Learn(t, notes)
	require.Equal(t, map[string]int{notes.Project: 3}, runsByProject(t, s))
	ok(t, notes, "patterns", "pin", recoveries(t, notes)[0].ID)
	assert.Contains(t, l.nightlearn("notes", "patterns", "list"), "--project "+notes.Project)

	recalled := func(dir string, args ...string) string {
		session := must(sdk.NewClient(&sdk.Implementation{Name: "test"}, nil).Connect(t.Context(), &sdk.CommandTransport{Command: l.command(dir, args...)}, nil))(t)
		defer session.Close()
		call := &sdk.CallToolParams{Name: "recall", Arguments: object{"error": missingScript}}
		return jsonLine(t, must(session.CallTool(t.Context(), call))(t))
	}
	assert.Contains(t, recalled("notes", "mcp", "--agent", "codex"), "pnpm vitest run")
	assert.Contains(t, recalled("notes", "mcp", "--in-folder"), "pnpm vitest run")
	assert.NotContains(t, recalled("other", "mcp", "--agent", "codex"), "pnpm vitest run")

	write(t, l.path("notes/AGENTS.md"), "- Be brief.\n")
	refusal, err := l.command("notes", "rules", "trial", "AGENTS.md", "any").CombinedOutput()
	require.Error(t, err)
	assert.Contains(t, string(refusal), "would not get a rule of project default")

	failure := object{"error": missingScript}
	l.hook("notes", "briefed", "SessionStart", nil)
	assert.Contains(t, l.hook("notes", "online", "PostToolUseFailure", failure), "pnpm vitest run")
	assert.Empty(t, l.hook("other", "online2", "PostToolUseFailure", failure))

	// The server comes back at another address.
	s.Restart(t)
	assert.Contains(t, l.hook("notes", "offline", "PostToolUseFailure", failure), "pnpm vitest run")
	assert.NotContains(t, l.hook("other", "offline2", "PostToolUseFailure", failure), "pnpm vitest run")
}

func TestClonesThatSpellTheirRemoteDifferentlyShareAProject(t *testing.T) {
	s := testenv.Start(t)
	l := newLaptop(t, s.URL)
	l.shell(`
		clone() { git init -q $1; git -C $1 remote add origin $2; }
		clone aliased git@job:team/shop.git; clone plain https://example.com/team/shop; clone short ex:team/shop
		clone other git@job:team/blog.git; git config --global url.https://example.com/.insteadOf ex:`)

	// The alias is not known yet, so this project is named after it.
	before := l.work("aliased", "a")
	write(t, l.path(".ssh/config"), "Host job\n  HostName example.com\n")

	assert.Equal(t, before, l.work("plain", "b"))
	assert.Equal(t, before, l.work("aliased", "c"))
	assert.Equal(t, before, l.work("short", "d"))
	assert.Equal(t, projectOf("blog"), l.work("other", "e"))
}
