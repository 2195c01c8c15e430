package shell_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/nightlearn/nightlearn/internal/run/shell"
)

// sketch writes commands as "dir:variables words", with ~ after a masked one and ? after one whose failure may go unseen.
func sketch(commands []shell.Command) string {
	var all []string
	for _, c := range commands {
		text := strings.Join(append(c.Variables, c.Words...), " ")
		if c.Dir != "" {
			text = c.Dir + ":" + text
		}

		switch {
		case c.Masked && c.Unseen:
			text += "?"
		case c.Masked:
			text += "~"
		}
		all = append(all, text)
	}

	return strings.Join(all, ", ")
}

func TestParse(t *testing.T) {
	for script, wanted := range map[string]string{
		"make a && make b":                           "make a, make b",
		"make a; make b":                             "make a~, make b",
		"set -e; make a; make b":                     "set -e~, make a, make b",
		"make a 2>&1 | tail -5":                      "make a~, tail -5",
		"set -o pipefail && make a | tail":           "set -o pipefail, make a, tail",
		"make a | grep ok":                           "make a?, grep ok",
		"make a || true":                             "make a~, true?",
		"make serve &":                               "make serve?",
		"cd web && cd app && CI=1 npm test":          "cd web, web:cd app, web/app:CI=1 npm test",
		"(cd web && make) && make":                   "cd web, web:make, make",
		"env -u X A=1 timeout -s KILL 30 nice make":  "A=1 make",
		"time cargo test":                            "cargo test",
		`bash -lc 'cd api && go vet | head'`:         "cd api, api:go vet~, api:head",
		"for f in a b; do lint $f; done":             "lint $f?",
		"cat <<'EOF' > a.py\nrm -rf /\nEOF\nruby a":  "cat?, ruby a",
		"mkdir x && cat <<'EOF' > x/a.py\nimport os": "mkdir x, cat",
		"echo \"cut\noff":                            `echo "cut`,
	} {
		assert.Equal(t, wanted, sketch(shell.Parse(script)), script)
	}
}

func TestRedirectionsNameTheFilesWritten(t *testing.T) {
	commands := shell.Parse(`echo a >> "my notes.md" 2>/dev/null`)
	assert.Equal(t, []string{"my notes.md"}, commands[0].Writes)
}

func FuzzParse(f *testing.F) {
	f.Add("a=1; f() { x <(y) | z; } && export")
	f.Add("env; timeout; sh -c 'sh -c \"sh -c x\"'")
	f.Fuzz(func(t *testing.T, script string) {
		for _, command := range shell.Parse(script) {
			assert.NotEmpty(t, command.Words)
		}
	})
}
