package workspace

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/nightlearn/nightlearn/client/wire"
)

func sense(t *testing.T, sensors string, files map[string]string) (wire.Facts, error) {
	t.Helper()
	dir := t.TempDir()
	files["plans.yaml"] = "p: {dir: ., sensors: [" + sensors + "]}"
	for name, content := range files {
		require.NoError(t, os.WriteFile(filepath.Join(dir, name), []byte(content), 0o600))
	}

	all, err := Load(filepath.Join(dir, "plans.yaml"))
	if err != nil {
		return nil, err
	}
	reading, err := all["p"].Sense(t.Context())
	return reading.Facts, err
}

const (
	lcov    = "SF:a.js\r\nDA:1,3\r\nDA:2,0\r\nDA:3,0\r\nBRDA:1,0,0,-\r\nBRDA:1,0,1,2\r\nend_of_record\r\nSF:a.js\r\nDA:2,1\r\nend_of_record\r\n"
	gocover = "mode: set\nm/a.go:1.1,2.2 3 1\nm/a.go:3.1,4.2 1 0\n"
)

func TestSensors(t *testing.T) {
	facts, err := sense(t, `{format: lcov, file: l}, {format: junit, file: j}, {argv: ["false"], exit: a.ok}, {argv: [echo, '{"s": {"n": 2}}'], format: json}`,
		map[string]string{"l": lcov, "j": "\ufeff<testsuite><testcase/><testcase><error/></testcase><testcase><skipped/></testcase></testsuite>"})
	require.NoError(t, err)
	assert.Equal(t, wire.Facts{
		"coverage.line": 66.66, "coverage.branch": 50.0, "tests.total": 2.0, "tests.failed": 1.0, "tests.passing": false, "a.ok": false, "s.n": 2.0,
	}, facts)

	facts, err = sense(t, `{argv: [cp, c, "{tmp}/c"], format: gocover, file: "{tmp}/c"}`, map[string]string{"c": gocover})
	require.NoError(t, err)
	assert.Equal(t, wire.Facts{"coverage.line": 75.0}, facts)

	for sensor, wanted := range map[string]string{
		`{argv: ["true"], format: gocover, file: c}`: "the file is an old one",
		`{argv: [echo, oops], format: json}`:         "not a JSON object",
		`{argv: [no-such-program], exit: x}`:         "start no-such-program",
		`{file: c, format: cobertura}`:               "sensor 1 needs",
	} {
		_, err := sense(t, sensor, map[string]string{"c": gocover})
		assert.ErrorContains(t, err, wanted)
	}
}

func FuzzLCOV(f *testing.F) {
	f.Add(lcov)
	f.Fuzz(func(t *testing.T, report string) {
		if facts, err := readLCOV(report); err == nil {
			for _, percent := range facts {
				assert.InDelta(t, 50, percent, 50)
			}
		}
	})
}

func TestAFileWithNoEntryHasNoWorkspaces(t *testing.T) {
	for _, text := range []string{"", "\r\n", "\ufeff", "---\n", "{}", "# shop:\n#   dir: /srv/shop\n"} {
		all, err := Parse("plans.yaml", []byte(text))
		require.NoError(t, err, "%q", text)
		assert.Empty(t, all, "%q", text)
	}
}
