package codex

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"strings"

	"github.com/tidwall/gjson"
)

// exitCodeOf finds a command's exit code in the end of a rollout, since Codex does not give it to hooks.
func exitCodeOf(tail []byte, callID string) (code int64, found bool) {
	for line := range bytes.Lines(tail) {
		if callID == "" || !bytes.Contains(line, []byte(callID)) {
			continue
		}

		payload := gjson.GetBytes(line, "payload")
		for _, path := range []string{"item.exit_code", "exit_code"} {
			if code := payload.Get(path); code.Type == gjson.Number {
				return code.Int(), true
			}
		}
	}
	return 0, false
}

// rewindMark is in the line that a rollout gets when its user takes turns back.
const rewindMark = `"thread_rolled_back"`

// outlineOf keeps only the lines of a rollout that the ids of its later turns depend on. It is far quicker than reading them all.
func outlineOf(r io.Reader) ([]byte, error) {
	const headBytes = 512
	marks := []string{`"session_meta"`, `"turn_context"`, `"task_started"`, `"agent_message"`, `"role":"user"`, rewindMark}

	var outline []byte
	for in := bufio.NewReaderSize(r, 1<<20); ; {
		line, err := in.ReadBytes('\n')

		head := strings.ReplaceAll(string(line[:min(len(line), headBytes)]), " ", "")
		for _, mark := range marks {
			if strings.Contains(head, mark) {
				outline = append(outline, line...)
				break
			}
		}

		if errors.Is(err, io.EOF) {
			return outline, nil
		}
		if err != nil {
			return nil, err
		}
	}
}
