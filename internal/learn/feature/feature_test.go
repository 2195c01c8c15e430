package feature_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/nightlearn/nightlearn/client"
	"github.com/nightlearn/nightlearn/internal/learn/feature"
	"github.com/nightlearn/nightlearn/internal/model"
)

func TestSignature(t *testing.T) {
	for output, wanted := range map[string]string{
		"Exit code 1": "",
		"Exit code 127\n/bin/bash: line 12: jq: command not found":                                     "jq: command not found",
		"/opt/env/bin/python3.11: No module named yaml":                                                "No module named yaml",
		"Traceback (most recent call last):\n  File \"a.py\", line 3\n    missing()\nKeyError: 'user'": "KeyError: 'user'",
		"\x1b[31msrc/app/main.go:14:2: undefined: Foo\x1b[0m\nsrc/app/b.go:1:1: undefined: Bar":        "undefined: Foo",
		"dial tcp 10.0.0.7:5432: connection refused after 1.5s (trace 9f8e7d6c5b4a)":                   "dial tcp <n>:<n>: connection refused after <n> (trace <hash>)",
		"找不到模块": "找不到模块",
	} {
		assert.Equal(t, wanted, feature.Signature(output))
	}
	assert.Equal(t, "Table <name> doesn't exist", feature.General("Table 'shop.orders' doesn't exist"))
}

func TestCommands(t *testing.T) {
	for wanted, step := range map[string]client.Step{
		"[cd web CI=1 npm test tail -5]": {Action: "Bash", Input: map[string]any{"command": "cd web && CI=1 npm test 2>&1 | tail -5"}},
		"[cat python a.py]":              {Action: "shell", Input: "cat <<'EOF' > a.py\nrm -rf /\nEOF\npython a.py"},
		"[echo \"cut]":                   {Action: "shell", Input: "echo \"cut\noff"},
		"[Edit a.go]":                    {Action: "Edit", Input: map[string]any{"file_path": "a.go"}},
		"[editor b.go]":                  {Action: "editor", Input: map[string]any{"command": "view", "path": "b.go"}},
	} {
		assert.Equal(t, wanted, fmt.Sprint(feature.Commands(step)))
	}
	for command, head := range map[string]string{"CI=1 npm test -- x": "npm test", "python3 ./tools/run.py a.txt": "tools/run.py", "grep word": "grep", "python -m venv x": "python -m venv"} {
		assert.Equal(t, head, feature.Head(feature.Parse(command)[0]))
	}
}

func TestOnlyOpeningMovesAreActions(t *testing.T) {
	var e model.Experience
	for i := range 30 {
		e.Steps = append(e.Steps, client.Step{Action: fmt.Sprint("tool", i)})
	}
	run := feature.Derive(&e)
	assert.Len(t, run.Actions, 10)
	assert.Nil(t, run.Score, "an absent success is unknown")
	assert.True(t, feature.Did(run, "tool29"))
}

func FuzzDerive(f *testing.F) {
	f.Add("a=1; f() { x <(y) | z; } && export", "Error: 'x' at /a/b.c:1")
	f.Add("", "\n")
	f.Fuzz(func(t *testing.T, input, output string) {
		step := client.Step{Input: input, Error: output}
		run := feature.Derive(&model.Experience{Steps: []client.Step{step, step}})
		assert.NotContains(t, run.Actions, "")
		if signature := run.Steps[0].Error; signature != "" {
			assert.Contains(t, feature.Signatures(output), signature)
		}
	})
}
