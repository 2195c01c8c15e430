package e2e

import (
	"os"
	"path/filepath"
	"regexp"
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

// examplesIn returns a page's blocks of YAML.
func examplesIn(t *testing.T, page string) (examples []string) {
	t.Helper()

	text := must(os.ReadFile(filepath.Join("..", "..", "docs", page)))(t)
	for _, match := range regexp.MustCompile("(?s)```yaml\n(.*?)```").FindAllSubmatch(text, -1) {
		examples = append(examples, string(match[1]))
	}
	return examples
}
