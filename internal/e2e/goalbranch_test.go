package e2e

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/nightlearn/nightlearn/client"
	"github.com/nightlearn/nightlearn/internal/testenv/testrepo"
)

func pursue(t *testing.T, c *client.Client, args ...string) client.Pursuit {
	t.Helper()

	r := run(t, c, "", append([]string{"plan", "run", "--format", "json"}, args...)...)
	require.NotEmpty(t, r.out, r.notice)
	return fromJSON[client.Pursuit](t, r.out)
}

func newRedWorkshop(t *testing.T) *workshop {
	t.Helper()

	w := newWorkshop(t, 2)
	w.Commit("Break it", testrepo.Files{"times3.sh": "echo 0\n"})
	return w
}

// examplesIn returns the blocks of YAML in a section of the manual.
func examplesIn(t *testing.T, page, heading string) (examples []string) {
	t.Helper()

	text := string(must(os.ReadFile(filepath.Join("..", "..", "docs", page)))(t))
	_, text, _ = strings.Cut(text, "\n## "+heading+"\n")
	text, _, _ = strings.Cut(text, "\n## ")

	for _, match := range regexp.MustCompile("(?s)```yaml\n(.*?)```").FindAllStringSubmatch(text, -1) {
		examples = append(examples, match[1])
	}
	return examples
}
