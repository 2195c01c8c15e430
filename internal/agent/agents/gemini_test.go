package agents_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/nightlearn/nightlearn/internal/agent/gemini"
	"github.com/nightlearn/nightlearn/internal/ingest/transcript"
)

type geminiLog struct{ logLines }

func (l *geminiLog) user(text string) {
	l.add(object{"id": fmt.Sprint(len(l.logLines)), "type": "user", "content": []object{{"text": text}}})
}

// call writes a message before and after its call has ended, and then the result in the user's name.
func (l *geminiLog) call(tool string, args object, status string, response object) {
	id := fmt.Sprint(len(l.logLines))
	call := object{"name": tool, "args": args, "status": "scheduled"}
	message := object{"id": id, "type": "gemini", "tokens": object{"total": 100}, "toolCalls": []object{call}}
	l.add(message)

	call["status"] = status
	call["result"] = []object{{"functionResponse": object{"response": response}}}
	l.add(message)
	l.add(object{"$set": object{"lastUpdated": start}})
	l.add(object{"id": id + "-result", "type": "user", "content": call["result"]})
}

func (l *geminiLog) shell(command, output string) {
	l.call("run_shell_command", object{"command": command}, "success", object{"output": "<untrusted_context>\n" + output + "\n</untrusted_context>"})
}

func TestGeminiChat(t *testing.T) {
	var log geminiLog
	log.add(object{"sessionId": "main", "projectHash": "ab", "kind": "main"})
	log.user("<session_context>\n- **Workspace Directories:**\n  - /work/app\n</session_context>")
	log.user("Mend the cart<hook_context>" + transcript.Tag("0123456789abcdef") + "</hook_context>")
	log.shell("make test", "Output: no rule\nExit Code: 2\nProcess Group PGID: 7")
	log.shell("cat notes", "Output: Exit Code: 5\nis a line of the notes\nProcess Group PGID: 8")
	log.shell("make slow", "Command moved to background (PID: 9). Output hidden.")
	log.call("replace", object{"file_path": "cart.go", "old_string": "private source", "instruction": "Mend"}, "error", object{"error": "Failed to edit, 0 occurrences found."})
	log.call("run_shell_command", object{"command": "sudo ls", "dir_path": "api"}, "error", object{"error": "Tool execution denied by policy."})
	log.call("run_shell_command", object{"command": "pip install one"}, "cancelled", object{"error": "[Operation Cancelled] Reason: User denied execution."})

	log.user("we use poetry here")
	log.call("read_background_output", object{"pid": 9}, "success", object{"output": "Full Log Output:\ntoo slow"})
	log.call("list_background_processes", object{}, "success", object{"output": "- [PID 9] EXITED: `make slow` (Exit Code: 3)"})

	turns := read(t, gemini.Agent.Name, log.String())
	require.Equal(t, []any{"Mend the cart", "we use poetry here"}, tasks(turns))
	assert.Equal(t, []string{
		`run_shell_command {"command":"make test"} | Exit code 2` + "\nno rule",
		`run_shell_command {"command":"cat notes"}`,
		`run_shell_command {"command":"make slow"} | Exit code 3` + "\ntoo slow",
		`replace {"file_path":"cart.go"} | Failed to edit, 0 occurrences found.`,
		`run_shell_command {"command":"sudo ls","workdir":"api"} | refused`,
		`run_shell_command {"command":"pip install one"} | refused | we use poetry here`,
	}, steps(turns[0]))
	assert.Empty(t, turns[1].Steps)
	assert.InDelta(t, 600, *turns[0].Outcome.Tokens, 0)
	assert.Equal(t, "/work/app", turns[0].Context.WorkingDir)
	assert.Equal(t, []string{"0123456789abcdef"}, turns[0].Context.PatternsUsed)
}

func TestGeminiChatAsOneDocument(t *testing.T) {
	output := "Command: make\nDirectory: (root)\nOutput: no rule\nError: (none)\nExit Code: 2\nSignal: (none)\nBackground PIDs: (none)\nProcess Group PGID: 7"
	call := object{"name": "run_shell_command", "args": object{"command": "make"}, "status": "success"}
	call["result"] = []object{{"functionResponse": object{"response": object{"output": output}}}}
	messages := []object{{"id": "1", "type": "user", "content": "Build"}, {"id": "2", "type": "gemini", "toolCalls": []object{call}}}

	turns := read(t, gemini.Agent.Name, encode(object{"sessionId": "main", "projectHash": "ab", "messages": messages}))
	require.Len(t, turns, 1)
	assert.Equal(t, []string{`run_shell_command {"command":"make"} | Exit code 2` + "\nno rule"}, steps(turns[0]))
}

func TestGeminiSubagentTakesItsTaskAndFolderFromItsPath(t *testing.T) {
	project := t.TempDir()
	require.NoError(t, os.WriteFile(filepath.Join(project, ".project_root"), []byte("/work/app\n"), 0o600))

	var log geminiLog
	log.add(object{"sessionId": "scout", "projectHash": "ab", "kind": "subagent"})
	log.user("Find the cart")
	log.shell("ls", "Output: cart.go")

	turns := gemini.Read(strings.NewReader(log.String()), filepath.Join(project, "chats", "main", "scout.jsonl"))
	require.Len(t, turns, 1)
	assert.Equal(t, "main", turns[0].TaskID)
	assert.Equal(t, "scout", turns[0].Context.ConversationID)
	assert.Equal(t, "/work/app", turns[0].Context.WorkingDir)
}
