package e2e

import (
	"fmt"
	"net/http"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/nightlearn/nightlearn/client"
	"github.com/nightlearn/nightlearn/internal/config"
	"github.com/nightlearn/nightlearn/internal/model"
	"github.com/nightlearn/nightlearn/internal/sys/localstack"
	"github.com/nightlearn/nightlearn/internal/testenv"
	"github.com/nightlearn/nightlearn/internal/testenv/testdb"
)

// tablesWith searches the whole database, and not by the store's own list of tables.
func tablesWith(t *testing.T, s *testenv.Server, text string) (found []string) {
	t.Helper()
	conn := must(pgx.Connect(t.Context(), s.Settings.Database.URL))(t)
	defer conn.Close(t.Context())

	rows := must(conn.Query(t.Context(), `SELECT tablename FROM pg_tables WHERE schemaname = 'public'`))(t)
	for _, table := range must(pgx.CollectRows(rows, pgx.RowTo[string]))(t) {
		var has bool
		require.NoError(t, conn.QueryRow(t.Context(), `SELECT EXISTS (SELECT FROM `+table+` t WHERE t::text ILIKE '%' || $1 || '%')`, text).Scan(&has))
		if has {
			found = append(found, table)
		}
	}
	return found
}

// clientWork returns runs of another task type, whose task and fix name a client.
func clientWork(name string) []client.Experience {
	runs := stumbles(100, 106, "pnpm run test-"+strings.ToLower(name))
	for i := range runs {
		runs[i].TaskType = "billing"
		runs[i].TaskID = fmt.Sprint("ticket-", i)
		runs[i].Execution.Input = map[string]any{"task": fmt.Sprint("Mend invoice ", i, " for ", name)}
		runs[i].Steps[2].Error = "Exit code 1\nError: no test profile for " + name
	}
	return runs
}

func TestAForgottenTextLeavesEveryTableAndStaysOut(t *testing.T) {
	t.Setenv("NIGHTLEARN_HOME", t.TempDir())
	s := testenv.Start(t)
	private := clientWork("Quillfeather")
	testenv.Learn(t, s.Client, append(stumbles(0, 6, "pnpm vitest run"), private...)...)
	must(s.Recall(t.Context(), client.RecallRequest{TaskType: "billing", Error: private[0].Steps[2].Error}))(t)
	must(s.Remember(t.Context(), client.Memory{AgentID: "a", Key: "client", Value: "QUILLFEATHER pays late"}))(t)
	_, export := send(t, http.MethodGet, route(s.Client, "export"), nil)

	hookDir := filepath.Join(must(localstack.HomeDir(""))(t), "hook", model.Hash(s.URL))
	spooled := write(t, filepath.Join(hookDir, "spool", "1.json"), `{"version": 1, "project": "test", "run": {"id": "late", "note": "Quillfeather"}}`)
	unrelated := write(t, filepath.Join(hookDir, "spool", "2.json"), `{"version": 1, "project": "test", "run": {"id": "other"}}`)
	snapshot := write(t, filepath.Join(hookDir, "snapshots", "test.bin"), "lessons")

	before := tablesWith(t, s, "quillfeather")
	require.Subset(t, before, []string{"experiences", "runs", "texts", "patterns", "pattern_versions", "concepts", "memories"})

	assert.Contains(t, ok(t, s.Client, "forget", "--text", "Quillfeather"), "Would delete from project test: 6 runs")
	assert.Equal(t, before, tablesWith(t, s, "quillfeather"))
	assert.FileExists(t, spooled)

	assert.Contains(t, ok(t, s.Client, "forget", "--text", "Quillfeather", "--confirm"), "Temporal's history")
	assert.Empty(t, tablesWith(t, s, "quillfeather"))
	assert.NoFileExists(t, spooled)
	assert.NoFileExists(t, snapshot)
	assert.FileExists(t, unrelated)
	assert.Empty(t, must(s.Recall(t.Context(), client.RecallRequest{TaskType: "billing", Error: private[0].Steps[2].Error, ErrorOnly: true}))(t).Patterns)

	private[0].ID = "under-a-new-id"
	receipt := must(s.Record(t.Context(), private...))(t)
	assert.Equal(t, len(private), receipt.Skipped)

	status, _ := send(t, http.MethodPost, route(s.Client, "import"), strings.NewReader(export))
	assert.Equal(t, http.StatusConflict, status)

	testenv.Learn(t, s.Client, stumbles(6, 7, "pnpm vitest run")...)
	assert.Empty(t, tablesWith(t, s, "quillfeather"))
	assert.NotEmpty(t, find(testenv.Patterns(t, s.Client, client.Trial), "pnpm vitest run"))
	assert.Contains(t, ok(t, s.Client, "audit"), "local forget a text: 6 runs")
}

func TestForgettingRunsAndTasksTakesWhatOnlyTheyTaught(t *testing.T) {
	s := testenv.Start(t)
	private := clientWork("Quillfeather")
	testenv.Learn(t, s.Client, append(stumbles(0, 6, "pnpm vitest run"), private...)...)

	for i, run := range private {
		request := client.ForgetRequest{Run: run.ID, Confirm: true}
		if i%2 == 0 {
			request = client.ForgetRequest{Task: run.TaskID, Confirm: true}
		}
		assert.Equal(t, []string{run.ID}, must(s.Forget(t.Context(), request))(t).Runs)
	}

	assert.Empty(t, tablesWith(t, s, "quillfeather"))
	assert.NotEmpty(t, find(testenv.Patterns(t, s.Client, client.Trial), "pnpm vitest run"))

	private[0].ID = "a-retry"
	assert.Equal(t, len(private), must(s.Record(t.Context(), private...))(t).Skipped)
}

func TestATextIsForgottenInAnyCaseOfAnyAlphabet(t *testing.T) {
	t.Parallel()
	s := testenv.Start(t)

	for stored, typed := range map[string]string{"MÜLLER": "müller", "Иванов": "ИВАНОВ", "Σοφός": "ΣΟΦΌΣ"} {
		run := clientWork(stored)[0]
		run.ID = model.Hash(stored)
		must(s.Record(t.Context(), run))(t)

		assert.Equal(t, []string{run.ID}, must(s.Forget(t.Context(), client.ForgetRequest{Text: typed, Confirm: true}))(t).Runs, typed)
		assert.Empty(t, tablesWith(t, s, stored))

		run.ID += "-again"
		assert.Equal(t, 1, must(s.Record(t.Context(), run))(t).Skipped, typed)
	}
}

func TestForgetIgnoresStraySpacesAndSaysWhenNothingMatches(t *testing.T) {
	t.Setenv("NIGHTLEARN_HOME", t.TempDir())
	s := testenv.Start(t)
	private := clientWork("Quillfeather")
	must(s.Record(t.Context(), private...))(t)

	assert.Contains(t, ok(t, s.Client, "forget", "--run", "mistyped", "--confirm"), "Nothing in project test matches")
	assert.Len(t, must(s.Forget(t.Context(), client.ForgetRequest{Run: private[0].ID + " "}))(t).Runs, 1)
	assert.Len(t, must(s.Forget(t.Context(), client.ForgetRequest{Text: "Quillfeather \n"}))(t).Runs, len(private))
}

func TestForgettingKeepsUnrelatedNearMisses(t *testing.T) {
	t.Parallel()
	s := testenv.Start(t)
	private := clientWork("Quillfeather")
	must(s.Record(t.Context(), private...))(t)

	conn := must(pgx.Connect(t.Context(), s.Settings.Database.URL))(t)
	defer conn.Close(t.Context())
	misses := []client.NearMiss{{Message: "No fix for the profile of Quillfeather."}, {Message: "No fix for a locked index."}}
	must(conn.Exec(t.Context(), `INSERT INTO near_misses VALUES ('test', $1)`, misses))(t)

	assert.Equal(t, 1, must(s.Forget(t.Context(), client.ForgetRequest{Text: "quillfeather", Confirm: true}))(t).Rows["near_misses"])
	assert.Empty(t, tablesWith(t, s, "quillfeather"))
	assert.Equal(t, []string{"near_misses"}, tablesWith(t, s, "a locked index"))
}

func TestARunThatArrivesDuringAForgetDoesNotSurviveIt(t *testing.T) {
	t.Parallel()
	s := testenv.Start(t)

	for round := range 5 {
		name := fmt.Sprint("Quillfeather", round)
		run := clientWork(name)[0]
		run.ID = name
		must(s.Record(t.Context(), run))(t)

		var senders errgroup.Group
		for sender := range 4 {
			senders.Go(func() error {
				for late, i := run, 0; ; i++ {
					late.ID = fmt.Sprint(round, "-", sender, "-", i)
					if receipt, err := s.Record(t.Context(), late); err != nil || receipt.Skipped > 0 {
						return err
					}
				}
			})
		}

		must(s.Forget(t.Context(), client.ForgetRequest{Text: name, Confirm: true}))(t)
		require.NoError(t, senders.Wait())
		assert.Empty(t, tablesWith(t, s, name))
	}
}

func TestNoDoorStoresAForgottenTextAgain(t *testing.T) {
	t.Parallel()
	s := testenv.Start(t)
	lesson := must(s.AddPattern(t.Context(), client.NewPattern{Description: "Send invoices on Mondays."}))(t)
	must(s.Forget(t.Context(), client.ForgetRequest{Text: "quillfeather", Confirm: true}))(t)

	const text = "Quillfeather pays late."
	_, errAdd := s.AddPattern(t.Context(), client.NewPattern{Description: text})
	_, errEdit := s.EditPattern(t.Context(), lesson.ID, client.PatternEdit{Description: new(text)})
	_, errNote := s.Remember(t.Context(), client.Memory{AgentID: "a", Key: "client", Value: object{"remark": text}})
	for _, err := range []error{errAdd, errEdit, errNote} {
		require.ErrorContains(t, err, "has forgotten")
	}

	rules := write(t, filepath.Join(t.TempDir(), "AGENTS.md"), "- Ask Quillfeather before a release.\n- Keep commits small.\n")
	assert.Contains(t, ok(t, s.Client, "rules", "import", rules), "1 left out")

	advice := must(s.Recall(t.Context(), client.RecallRequest{TaskID: "quillfeather-7", Input: object{"task": "Send invoices on Mondays"}}))(t)
	assert.NotEmpty(t, advice.Patterns)
	assert.Empty(t, tablesWith(t, s, "quillfeather"))
}

func TestExcludedWorkIsNotStored(t *testing.T) {
	s := testenv.Start(t, func(c *config.Config) {
		c.Capture = config.Capture{ExcludeProjects: []string{"payroll-*"}, ExcludeFolders: []string{"/srv/clients"}}
	})
	runs := stumbles(0, 2, "pnpm vitest run")
	runs[0].Context.WorkingDir = "/srv/clients/north"
	runs[1].Context.WorkingDir = "/srv/clients-list"

	assert.Equal(t, client.Receipt{Accepted: 1, Skipped: 1, Rejected: []client.Rejection{}}, must(s.Record(t.Context(), runs...))(t))
	assert.Equal(t, 2, must(s.In("payroll-2").Record(t.Context(), runs...))(t).Skipped)

	settings := write(t, filepath.Join(t.TempDir(), "config.yaml"), "capture:\n  excludeProjects: [test]\n")
	imported := run(t, s.Client, `{"id": "kept-here", "agentType": "a"}`, "import", "-", "--config", settings)
	assert.Contains(t, imported.out, "1 skipped")
	assert.Empty(t, tablesWith(t, s, "kept-here"))
}

func TestAForgottenTraceIsNotStoredAgain(t *testing.T) {
	s := testenv.Start(t)
	trace := []byte(`{"resourceSpans": [{"scopeSpans": [{"spans": [{
		"traceId": "0af7651916cd43dd8448eb211c80319c", "spanId": "b7ad6b7169203331", "name": "execute_tool lookup_quillfeather",
		"startTimeUnixNano": "1700000000000000000", "endTimeUnixNano": "1700000001000000000", "attributes": [
			{"key": "gen_ai.operation.name", "value": {"stringValue": "execute_tool"}},
			{"key": "gen_ai.tool.name", "value": {"stringValue": "lookup_quillfeather"}}]}]}]}]}`)
	require.Equal(t, 1, must(s.ImportTraces(t.Context(), trace))(t).Accepted)

	runs := must(s.Forget(t.Context(), client.ForgetRequest{Text: "quillfeather"}))(t).Runs
	require.Len(t, runs, 1)
	must(s.Forget(t.Context(), client.ForgetRequest{Run: runs[0], Confirm: true}))(t)

	assert.Equal(t, 1, must(s.ImportTraces(t.Context(), trace))(t).Skipped)
	assert.Empty(t, tablesWith(t, s, "quillfeather"))
}

func TestAnExcludedFolderIsExcludedUnderAnyOfItsNames(t *testing.T) {
	t.Parallel()
	s := testenv.Start(t)
	l := newLaptop(t, s.URL)
	l.shell(`
		git init -q vault/north; git -C vault/north commit -q --allow-empty -m start; git -C vault/north worktree add -q ../../tree
		git init -q shop; ln -s vault clients; ln -s vault/north shortcut`)
	settings := write(t, l.path("settings.yaml"), "capture:\n  excludeFolders: ['"+l.path("clients")+"']\n")

	for session, work := range map[string][2]string{
		"real-path": {"vault/north", "ls"}, "by-link": {"shortcut", "ls"}, "in-worktree": {"tree", "ls"},
		"goes-there": {"shop", "cd ../vault/north && ls"}, "is-elsewhere": {"shop", "ls"},
	} {
		log := write(t, l.path(session+".jsonl"), conversation(t, session, l.path(work[0]), work[1]))

		// The turn ends after the agent has left its folder.
		hook := l.command("", "hook", "claude-code", "--config", settings)
		hook.Stdin = strings.NewReader(jsonLine(t, object{"hook_event_name": "Stop", "session_id": session, "cwd": l.path("shop"), "transcript_path": log}))
		l.succeed(hook)
		l.nightlearn("", "import", log, "--config", settings)

		assert.Equal(t, session == "is-elsewhere", slices.Contains(tablesWith(t, s, "look into "+session), "experiences"), session)
	}
}

func TestTheHookDoesNothingInAnExcludedFolder(t *testing.T) {
	t.Setenv("NIGHTLEARN_HOME", t.TempDir())
	s := testenv.Start(t)
	settings := write(t, filepath.Join(t.TempDir(), "config.yaml"), "capture:\n  excludeFolders: [/srv/clients]\n")
	prompt := func(dir string) {
		event := `{"hook_event_name": "UserPromptSubmit", "session_id": "s", "prompt": "Mend it", "cwd": "` + dir + `"}`
		run(t, s.Client, event, "hook", "claude-code", "--config", settings)
	}

	prompt("/srv/clients/north")
	assert.Empty(t, tablesWith(t, s, "claude-code"))

	testenv.Eventually(t, "the hook works elsewhere", func() bool {
		prompt("/srv/shop")
		return len(tablesWith(t, s, "claude-code")) > 0
	})
}

func TestTheNameOfAFieldIsNobodysText(t *testing.T) {
	t.Parallel()
	s := testenv.Start(t)
	runs := stumbles(0, 6, "pnpm vitest run")
	runs[0].Execution.Input["task"] = "Plan the Execution"
	testenv.Learn(t, s.Client, runs...)

	assert.Equal(t, []string{runs[0].ID}, must(s.Forget(t.Context(), client.ForgetRequest{Text: "execution", Confirm: true}))(t).Runs)
	assert.Empty(t, must(s.Forget(t.Context(), client.ForgetRequest{Text: "confidence"}))(t).Patterns)
	assert.Equal(t, 2, must(s.Record(t.Context(), stumbles(6, 8, "pnpm vitest run")...))(t).Accepted)
}

func TestForgettingATaskTakesTheLessonsOfItsSweptRuns(t *testing.T) {
	t.Parallel()
	s := testenv.Start(t, func(c *config.Config) { c.Retention.RunDays = 30 })
	private := clientWork("Quillfeather")
	testenv.Learn(t, s.Client, private...)

	testdb.Exec(t, s.Settings.Database.URL, `UPDATE experiences SET received_at = now() - interval '40 days'`)
	testenv.Learn(t, s.Client)
	require.Zero(t, must(s.Status(t.Context(), ""))(t).Runs)
	require.NotEmpty(t, testenv.Patterns(t, s.Client))

	must(s.Forget(t.Context(), client.ForgetRequest{Task: private[0].TaskID, Confirm: true}))(t)
	assert.Empty(t, testenv.Patterns(t, s.Client))
}
