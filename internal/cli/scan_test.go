package cli_test

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/nightlearn/nightlearn/client"
	"github.com/nightlearn/nightlearn/internal/testenv/testapi"
	"github.com/nightlearn/nightlearn/internal/testenv/testdb"
	"github.com/nightlearn/nightlearn/internal/testenv/testrepo"
)

type object = map[string]any

// writeConversation makes up a transcript of Claude Code's, in which the agent tests in the wrong way first, and may commit without linting.
func writeConversation(t *testing.T, number int, dir, prompt string) {
	t.Helper()
	session, at, size := fmt.Sprint("talk-", number), time.Now().AddDate(0, 0, number), 18_000

	var lines []string
	add := func(role string, took time.Duration, message object) {
		at = at.Add(took)
		line := object{"type": role, "sessionId": session, "cwd": dir, "timestamp": at, "message": message, "permissionMode": "bypassPermissions", "uuid": fmt.Sprint(session, len(lines))}
		if len(lines) > 0 {
			line["parentUuid"] = fmt.Sprint(session, len(lines)-1)
		}
		lines = append(lines, string(testdb.Must(json.Marshal(line))(t)))
	}
	reply := func(block object) {
		add("assistant", time.Second, object{"id": fmt.Sprint(session, len(lines)), "role": "assistant", "model": "claude-sonnet-4-6", "content": []object{block},
			"usage": object{"cache_read_input_tokens": size, "cache_creation_input_tokens": 900, "output_tokens": 200}})
	}
	call := func(tool string, input object, result string, took time.Duration) {
		id := fmt.Sprint("call", len(lines))
		reply(object{"type": "tool_use", "id": id, "name": tool, "input": input})
		add("user", took, object{"role": "user", "content": []object{{"type": "tool_result", "tool_use_id": id, "content": result, "is_error": strings.HasPrefix(result, "Exit code")}}})
		size += len(result) / 4
	}

	add("user", 0, object{"role": "user", "content": prompt})
	call("Read", object{"file_path": dir + "/src/api.ts"}, strings.Repeat("export const a = 1\n", 2500), time.Second)
	call("Edit", object{"file_path": dir + "/src/api.ts", "old_string": "1", "new_string": "2"}, "Done", time.Second)
	call("Bash", object{"command": "npm test"}, "Exit code 1\nnpm error Missing script: \"test\"", time.Second)
	call("Bash", object{"command": "pnpm vitest run"}, "12 passed", 50*time.Second)
	if number%3 != 0 {
		call("Bash", object{"command": "pnpm lint"}, "Clean", time.Second)
	}
	call("Bash", object{"command": "git commit -am 'Change the API'"}, "1 file changed", time.Second)
	reply(object{"type": "text", "text": "Done."})

	testrepo.Write(t, filepath.Join(os.Getenv("HOME"), ".claude", "projects", "shop"), testrepo.Files{session + ".jsonl": strings.Join(lines, "\n") + "\n"})
}

func shopWithHistory(t *testing.T) {
	t.Helper()
	scratchHome(t)
	dir := testrepo.New(t, testrepo.Files{"CLAUDE.md": "- Run `pnpm lint` before every commit.\n- Keep prices in cents.\n"}).Dir
	t.Chdir(dir)

	for i := 1; i <= 12; i++ {
		prompt := fmt.Sprintf("Add route %d <script>alert(1)</script>", i)
		if i%3 == 0 {
			prompt += ". Don't add comments to the code."
		}
		writeConversation(t, i, dir, prompt)
	}
	writeConversation(t, 13, t.TempDir(), "Work on another repository")
}

func TestAScanNeedsNoServerAndStoresNothing(t *testing.T) {
	shopWithHistory(t)
	nobody := client.New("http://127.0.0.1:1", "")

	status, printed := run(t, nobody, "", "scan", "--html=scan.html")
	t.Log(printed)
	require.Zero(t, status, printed)
	for _, wanted := range []string{"12 conversations", "`src/api.ts` was read 12 times", "4 of 12  CLAUDE.md:1", `4 times  "Don't add comments to the code."`, "12 times  `npm test` fails"} {
		assert.Contains(t, printed, wanted)
	}
	assert.Len(t, testdb.Must(os.ReadDir(os.Getenv("HOME")))(t), 1)

	page := string(testdb.Must(os.ReadFile("scan.html"))(t))
	assert.Contains(t, page, "&lt;script&gt;")
	assert.NotContains(t, page, "<script")
	assert.NotContains(t, page, "://")

	t.Chdir(testrepo.New(t, testrepo.Files{"a": ""}).Dir)
	status, printed = run(t, nobody, "", "scan")
	assert.Equal(t, 1, status)
	assert.Contains(t, printed, filepath.Join(os.Getenv("HOME"), ".codex", "sessions"))
}

func TestCostsAndHistoryAnswerRightAfterAnImport(t *testing.T) {
	shopWithHistory(t)
	api := testapi.Start(t, "operator")
	run(t, api, "", "import", filepath.Join(os.Getenv("HOME"), ".claude", "projects"))

	for _, c := range [][2]string{
		{"costs", "claude-sonnet-4-6"},
		{"runs search 7 npm error missing script", "Step 4 got past it with `pnpm vitest run`."},
		{"runs search --file src/api.ts --limit 1", "claude --resume talk-13"},
		{"runs show talk-7", "Add route 7"},
	} {
		status, printed := run(t, api, "", strings.Fields(c[0])...)
		assert.Zero(t, status, printed)
		assert.Contains(t, printed, c[1])
	}

	id := testdb.Must(api.SearchConversations(t.Context(), client.RunFilter{Search: "route 7"}, 1))(t)[0].ID
	_, printed := run(t, api, "", "runs", "show", id)
	assert.Contains(t, printed, "   3  npm test\n      failed: ")
}
