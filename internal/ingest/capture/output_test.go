package capture_test

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/nightlearn/nightlearn/client/wire"
	"github.com/nightlearn/nightlearn/internal/ingest/capture"
	"github.com/nightlearn/nightlearn/internal/run/feature"
)

func command(line string) wire.Step {
	return wire.Step{Action: "Bash", Input: map[string]any{"command": line}, Result: wire.StepExitedZero}
}

func TestALongOutputKeepsItsEndsAndItsFailure(t *testing.T) {
	filler := strings.Repeat("compiling a package\n", 500)
	kept := capture.KeptOutput(command("make | tee log"), "first\n"+filler+"fatal: no compiler\n"+filler+"last\n")

	assert.True(t, strings.HasPrefix(kept, "first\ncompiling"), kept)
	assert.True(t, strings.HasSuffix(kept, "package\nlast"), kept)
	assert.Contains(t, kept, "\n[…]\nfatal: no compiler\n[…]\n")
	assert.Less(t, len(kept), 1700)
}

func TestFilesAndBareSecretsAreNotKept(t *testing.T) {
	const text = "quillfeather\nError: a line that is no failure of the reader"

	for _, line := range []string{
		"cat notes.md", "sed -n 1,20p a.go | head", "git diff", "git show HEAD:a.go", "rg cart", "find . -name '*.go' | xargs cat", "jq . a.json",
		"gh pr diff 7", "gh api repos/a/b/contents/a.go", "make && cat out.txt", `python -c "print(open('a').read())"`,
		"printenv HOME", "env", "gh auth token", `echo "$STRIPE_KEY"`, "op read op://a/b", "kubectl get secret db -o yaml", "openssl rand -hex 16",
	} {
		assert.NotContains(t, capture.KeptOutput(command(line), text), "quillfeather", line)
	}
	for _, tool := range []string{"Read", "read_file", "Grep", "mcp__files__run_on_file", "look_up_customer"} {
		assert.Empty(t, capture.KeptOutput(wire.Step{Action: tool, Input: map[string]any{"path": "a"}}, text), tool)
	}

	for _, line := range []string{"make test | tail -5", "env CI=1 go test ./...", "set -e; make", "git commit -m 'Count the tokens'"} {
		assert.Equal(t, text, capture.KeptOutput(command(line), text), line)
	}

	const complaint = "cat: b.md: No such file or directory"
	assert.Equal(t, complaint, capture.KeptOutput(command("cat a.md b.md | head"), text+"\n"+complaint))
}

func TestAReaderThatFailsKeepsOnlyItsComplaint(t *testing.T) {
	const complaint = "sed: can't read b.go: No such file or directory"
	failure := "Exit code 2\n" + strings.Repeat("func quillfeather() {}\n", 50) + complaint

	assert.Equal(t, "Exit code 2\n"+complaint, capture.WithoutFileText(command("sed -n 1,50p a.go && sed -n 1,50p b.go"), failure))
	assert.Equal(t, failure, capture.WithoutFileText(command("go vet ./..."), failure))
}

func TestKeepingAnOutputChangesNoVerdictAndCanBeRepeated(t *testing.T) {
	lines := []string{"fatal: no remote", "ok  \tshop/cart", "--- FAIL: TestCart", "Error: no such table", strings.Repeat("long ", 300), "", "ошибка"}
	for seed := range uint64(200) {
		random := rand.New(rand.NewPCG(seed, 0))

		var output strings.Builder
		for i := range random.IntN(300) {
			if random.IntN(40) == 0 {
				fmt.Fprintln(&output, lines[random.IntN(len(lines))])
			} else {
				fmt.Fprintln(&output, "building part", i)
			}
		}

		whole := command("make test 2>&1 | tail -300")
		whole.Output = output.String()
		cut := whole
		kept := capture.KeptOutput(whole, output.String())
		cut.Output = kept

		require.Equal(t, feature.Judged(whole).Error != "", feature.Judged(cut).Error != "", "seed %d", seed)
		require.Equal(t, kept, capture.KeptOutput(whole, kept), "seed %d", seed)
	}
}

func TestEveryWayOfEditingGivesItsAddedLines(t *testing.T) {
	type object = map[string]any
	const patch = "*** Begin Patch\n*** Update File: a.go\n@@\n keep\n-old\n+new\n*** End Patch"

	for name, c := range map[string]struct {
		tool  string
		input any
	}{
		"Claude Code's edit":  {"Edit", object{"file_path": "a.go", "old_string": "keep\nold", "new_string": "keep\nnew"}},
		"several edits":       {"MultiEdit", object{"file_path": "a.go", "edits": []any{object{"old_string": "old", "new_string": "new"}}}},
		"a notebook":          {"NotebookEdit", object{"notebook_path": "a.go", "new_source": "new"}},
		"a whole file":        {"write_file", object{"file_path": "a.go", "content": "new\r\n"}},
		"Gemini's edit":       {"replace", object{"file_path": "a.go", "old_string": "old", "new_string": "new"}},
		"opencode's edit":     {"edit", object{"filePath": "a.go", "oldString": "old", "newString": "new"}},
		"opencode's patch":    {"apply_patch", object{"patchText": patch}},
		"Codex's patch":       {"apply_patch", patch},
		"a patch in a script": {"shell", object{"command": "apply_patch <<'EOF'\n" + patch + "\nEOF"}},
		"cat":                 {"Bash", object{"command": "mkdir -p x && cat > 'a.go' <<'EOF'\nnew\nEOF\ngo vet"}},
		"tee":                 {"Bash", object{"command": "tee -a a.go >/dev/null <<EOF\nnew\nEOF"}},
	} {
		assert.Equal(t, []wire.Addition{{File: "a.go", Text: "new"}}, capture.AddedLines(c.tool, c.input), name)
	}

	assert.Empty(t, capture.AddedLines("Bash", object{"command": "git commit -m \"$(cat <<'EOF'\nnew\nEOF\n)\""}))
	assert.Equal(t, []wire.Addition{{File: "api/.env.local", Cut: true}}, capture.AddedLines("Write", object{"file_path": "api/.env.local", "content": "DB=x"}))
	assert.Equal(t, "DB=x", capture.AddedLines("Write", object{"file_path": ".env.example", "content": "DB=x"})[0].Text)

	long := capture.AddedLines("Write", object{"file_path": "a.go", "content": strings.Repeat("a whole line\n", 10_000)})[0]
	assert.True(t, long.Cut)
	assert.InDelta(t, capture.MaxAddedBytes-7, len(long.Text), 7)
	assert.True(t, strings.HasSuffix(long.Text, "\na whole line"))
}
