package agents_test

import (
	"database/sql"
	"fmt"
	"path/filepath"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	_ "modernc.org/sqlite"

	"github.com/nightlearn/nightlearn/internal/agent/opencode"
	"github.com/nightlearn/nightlearn/internal/ingest/transcript"
)

type opencodeMessage struct {
	Info  object   `json:"info"`
	Parts []object `json:"parts"`
}

func opencodeAt(second int) int64 { return start.UnixMilli() + 1000*int64(second) }

func opencodeSays(role string, second int, parts ...object) opencodeMessage {
	tokens := object{"input": 10, "output": 5, "reasoning": 1, "cache": object{"read": 100, "write": 4}}
	return opencodeMessage{Info: object{"role": role, "time": object{"created": opencodeAt(second)}, "tokens": tokens}, Parts: parts}
}

func opencodeText(text string) object { return object{"type": "text", "text": text} }

func opencodeBash(command string, state object) object {
	state["input"] = object{"command": command, "description": "Run it"}
	return object{"type": "tool", "tool": "bash", "callID": "same", "state": state}
}

var opencodeMessages = []opencodeMessage{
	opencodeSays("user", 1, opencodeText("Mend the cart"), object{"type": "text", "synthetic": true, "text": transcript.Tag("0123456789abcdef")}),
	opencodeSays("assistant", 2,
		opencodeBash("make test", object{"status": "completed", "output": "no rule\n", "metadata": object{"exit": 2}}),
		opencodeBash("just test", object{"status": "completed", "output": "ok", "metadata": object{"exit": 0}}),
		object{"type": "tool", "tool": "apply_patch", "state": object{"status": "completed", "input": object{"patchText": patch}}}),
	opencodeSays("user", 3, object{"type": "text", "synthetic": true, "text": "Continue."}),
	opencodeSays("assistant", 4,
		opencodeBash("sudo ls", object{"status": "error", "error": "The user has specified a rule which prevents this."}),
		opencodeBash("npm i", object{"status": "error", "error": "The user rejected permission to use this specific tool call with the following feedback: pnpm here"}),
		opencodeBash("make all", object{"status": "error", "error": "Tool execution aborted"})),
	opencodeSays("user", 5, opencodeText("Build only the cart")),
	opencodeSays("assistant", 6, opencodeBash("make cart", object{"status": "running"})),
}

func opencodeExport(t *testing.T) []*transcript.Turn {
	t.Helper()
	info := object{"id": "ses_main", "directory": "/work/app"}
	return read(t, opencode.Agent.Name, encode(object{"info": info, "messages": opencodeMessages}))
}

func TestOpencodeExport(t *testing.T) {
	turns := opencodeExport(t)

	require.Equal(t, []any{"Mend the cart", "Build only the cart"}, tasks(turns))
	assert.Equal(t, []string{
		`bash {"command":"make test"} | Exit code 2` + "\nno rule",
		`bash {"command":"just test"}`,
		`apply_patch {"files":["cart.go"]}`,
		`bash {"command":"sudo ls"} | refused`,
		`bash {"command":"npm i"} | refused | pnpm here`,
		`bash {"command":"make all"} | refused | Build only the cart`,
	}, steps(turns[0]))
	assert.Equal(t, []string{`bash {"command":"make cart"} | unknown`}, steps(turns[1]))
	assert.InDelta(t, 240, *turns[0].Outcome.Tokens, 0)
	assert.Equal(t, []string{"0123456789abcdef"}, turns[0].Context.PatternsUsed)
}

func TestOpencodeDatabaseJoinsForksAndSubagentsToTheirRoot(t *testing.T) {
	db, err := sql.Open("sqlite", filepath.Join(t.TempDir(), "opencode.db"))
	require.NoError(t, err)
	defer db.Close()

	exec := func(query string, args ...any) {
		_, err := db.ExecContext(t.Context(), query, args...)
		require.NoError(t, err)
	}

	exec(`CREATE TABLE session (id, parent_id, directory, time_created); CREATE TABLE message (id, session_id, time_created, data);
		CREATE TABLE part (id, message_id, session_id, data)`)
	store := func(session string, parent any, second int, messages []opencodeMessage) {
		exec(`INSERT INTO session VALUES (?, ?, '/work/app', ?)`, session, parent, opencodeAt(second))
		for i, message := range messages {
			id := fmt.Sprint(session, i)
			exec(`INSERT INTO message VALUES (?, ?, ?, ?)`, id, session, message.Info["time"].(object)["created"], encode(message.Info))
			for j, part := range message.Parts {
				exec(`INSERT INTO part VALUES (?, ?, ?, ?)`, fmt.Sprint(id, j), id, session, encode(part))
			}
		}
	}

	more := []opencodeMessage{opencodeSays("user", 11, opencodeText("Try again")), opencodeSays("assistant", 12)}
	store("ses_fork", nil, 10, slices.Concat(opencodeMessages, more))
	store("ses_scout", "ses_fork", 11, more)
	store("ses_main", nil, 0, opencodeMessages)

	turns, err := opencode.ReadDatabase(t.Context(), db)
	require.NoError(t, err)
	assert.Equal(t, opencodeExport(t)[0].Record, turns[0].Record)

	ids := map[string]bool{}
	for _, turn := range turns {
		ids[turn.ID] = true
		assert.Equal(t, "ses_main", turn.TaskID)
	}
	assert.Len(t, ids, 4, "the fork's two copies have the ids of their originals")
}
