package codex

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os/exec"
	"time"

	"github.com/tidwall/gjson"

	"github.com/nightlearn/nightlearn/internal/agent"
	"github.com/nightlearn/nightlearn/internal/model"
)

// Trust is the user's to give, so Nightlearn never writes it.
const trustInCodex = "Codex runs no hook until you trust it: start codex, and accept Nightlearn's hooks under /hooks."

const (
	codexLimit = 15 * time.Second
	// listHooks is a greeting and one request in the protocol of `codex app-server`.
	listHooks = `{"id":1,"method":"initialize","params":{"clientInfo":{"name":"nightlearn","version":"1"}}}
{"method":"initialized"}
{"id":2,"method":"hooks/list","params":{}}
`
)

// distrust asks Codex itself, since its trust rests on hashes that only it can be sure to compute.
func distrust(ctx context.Context, _ agent.Setup) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, codexLimit)
	defer cancel()

	hooks, err := ListHooks(exec.CommandContext(ctx, "codex", "app-server"))
	if err != nil {
		return "", fmt.Errorf("ask Codex whether it trusts the hooks: %w", err)
	}

	skipped := model.Filter(hooks, func(hook gjson.Result) bool {
		isRun := hook.Get("enabled").Bool() && (hook.Get("trustStatus").Str == "trusted" || hook.Get("isManaged").Bool())
		return agent.IsOurs(hook.Get("command").Str, name) && !isRun
	})
	if len(skipped) > 0 {
		return fmt.Sprintf("It skips %d of the hooks. %s", len(skipped), trustInCodex), nil
	}
	return "", nil
}

// ListHooks runs `codex app-server` until it has described the hooks that it knows.
func ListHooks(server *exec.Cmd) (hooks []gjson.Result, err error) {
	requests, errIn := server.StdinPipe()
	replies, errOut := server.StdoutPipe()
	if err := errors.Join(errIn, errOut); err != nil {
		return nil, err
	}

	server.WaitDelay = time.Second
	if err := server.Start(); err != nil {
		return nil, err
	}
	// The server ends when its input does.
	defer func() { err = errors.Join(err, requests.Close(), server.Wait()) }()

	if _, err := io.WriteString(requests, listHooks); err != nil {
		return nil, err
	}

	for lines := bufio.NewReader(replies); ; {
		line, err := lines.ReadString('\n')
		if err != nil {
			return nil, err
		}

		switch message := gjson.Parse(line); {
		case message.Get("id").Int() != 2:
		case message.Get("error").Exists():
			return nil, errors.New(message.Get("error.message").Str)
		default:
			return message.Get("result.data.0.hooks").Array(), nil
		}
	}
}
