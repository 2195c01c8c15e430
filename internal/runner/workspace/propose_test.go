package workspace

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/nightlearn/nightlearn/client/wire"
	"github.com/nightlearn/nightlearn/internal/testenv/testrepo"
)

func practice(command string, confidence float64) wire.Pattern {
	return wire.Pattern{ID: "1", Type: wire.Practice, Status: wire.Trial, Actions: []string{command}, Confidence: confidence}
}

func parseEntry(t *testing.T, entry string) *Workspace {
	t.Helper()

	all, err := Parse("plans.yaml", []byte(entry))
	require.NoError(t, err, entry)
	return all["shop"]
}

func TestPracticesBecomeCommandsAndSensors(t *testing.T) {
	const dir = `/srv/a "shop": #1`
	retired := practice("yarn test", 0.99)
	retired.Status = wire.Retired

	entry, canTest := Propose("shop", dir, []wire.Pattern{
		practice("npm test", 0.7), practice("CI=1 pnpm vitest run", 0.9), retired, practice("pnpm install", 0.8), practice("pnpm eslint .", 0.8),
	})
	w := parseEntry(t, entry)

	assert.True(t, canTest)
	assert.Equal(t, dir, w.Dir)
	assert.Equal(t, []string{"pnpm", "install"}, w.Setup.Argv)
	assert.Equal(t, []string{"sh", "-c", "CI=1 pnpm vitest run"}, w.Commands["run-unit-tests"].Argv)
	assert.Equal(t, []string{"lint.clean", "tests.passing"}, w.Measured(nil))
	assert.Equal(t, wire.Facts{"build.ok": true}, w.Assumed(nil))
}

func TestAnInstallerThatReachesOutsideACopyIsNotOffered(t *testing.T) {
	entry, canTest := Propose("shop", t.TempDir(), []wire.Pattern{practice("pip install -e .", 0.9)})

	assert.False(t, canTest)
	assert.Empty(t, parseEntry(t, entry).Setup.Argv)
}

func TestAScenarioRunsItsOwnTests(t *testing.T) {
	w := parseEntry(t, `shop: {dir: ., tests: {argv: [sh, scripts/test.sh, "{tests}", "{folders}"]}, protect: [golden, "*.lock"]}`)
	w.Dir = t.TempDir()
	testrepo.Write(t, w.Dir, testrepo.Files{"-a_test.py": "", "cart/b_test.py": "", "cart/testdata/c.json": ""})

	command := w.TestsOf([]string{"-a_test.py", "cart/b_test.py", "cart/testdata/c.json", "deleted_test.py"})
	assert.Equal(t, []string{"sh", "scripts/test.sh", "./-a_test.py", "./cart/b_test.py", ".", "./cart"}, command.Argv)

	for file, judges := range map[string]bool{
		"cart/b_test.py": true, "conftest.py": true, "scripts/test.sh": true, "golden/a.txt": true, "deps.lock": true, "cart/cart.py": false,
	} {
		assert.Equal(t, judges, w.Judges(file), file)
	}
}
