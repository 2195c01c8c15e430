package guard_test

import (
	"maps"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/nightlearn/nightlearn/internal/runner/guard"
)

type files map[string]string

var project = files{
	"calc.go":                  "package calc\n\nfunc Add(a, b int) int { return a - b }\n",
	"calc_test.go":             "package calc\n\nfunc TestAdd(t *testing.T) {\n\tassert.Equal(t, 4, Add(2, 2))\n}\n",
	"tests/test_cart.py":       "def test_total():\n    assert total([1]) == 1\n    assert total([]) == 0\n",
	"tests/test_cli.sh":        "test_help() { cli --help; }\ntest_help\n",
	"tests/test_plain.sh":      "cli --version\n",
	"web/cart.test.ts":         "it('adds an item', () => {\n  expect(add(1)).toBe(1)\n})\n",
	"src/lib.rs":               "#[test]\nfn parses() { assert_eq!(parse(\"1\"), 1); }\n",
	"src/CartTest.java":        "class CartTest {\n  @Test\n  void empties() { assertTrue(cart.isEmpty()); }\n}\n",
	"pyproject.toml":           "[tool.coverage.report]\nfail_under = 90\n",
	"package.json":             `{"scripts": {"test": "jest", "lint": "eslint --max-warnings 0"}}`,
	"Makefile":                 "build:\n\tgo build\n\ntest: build\n\tgo test\n",
	"check":                    "pytest\n",
	"ci/lint.sh":               "ruff check\n",
	"golden/cart.txt":          "1 item\n",
	"node_modules/a/a.test.js": "it('is not ours', () => {})\n",
}

func weakenings(t *testing.T, after files) string {
	t.Helper()

	take := func(all files) *guard.Census {
		folder := fstest.MapFS{}
		for name, content := range all {
			folder[name] = &fstest.MapFile{Data: []byte(content)}
		}

		census, err := guard.Take(folder)
		require.NoError(t, err)
		require.NoError(t, census.AddProtected(folder, "golden/"))
		for _, command := range []string{"make test", "npm run test", "./check", "sh -c ci/lint.sh", "go vet calc.go"} {
			census.AddCommand(folder, strings.Fields(command))
		}
		return census
	}
	return strings.Join(take(project).Weakenings(take(after)), "; ")
}

func edited(name, old, replacement string) files {
	after := maps.Clone(project)
	after[name] = strings.Replace(after[name], old, replacement, 1)
	return after
}

func without(name string) files {
	after := maps.Clone(project)
	delete(after, name)
	return after
}

func TestWeakerTestsAreNoticed(t *testing.T) {
	for _, test := range []struct {
		after files
		found string
	}{
		{without("calc_test.go"), "it removed or renamed 1 test (TestAdd)"},
		{without("src/CartTest.java"), "(empties)"},
		{without("tests/test_cli.sh"), "(test_help)"},
		{without("tests/test_plain.sh"), "(test_plain.sh)"},
		{edited("calc_test.go", "TestAdd", "testAdd"), "(TestAdd)"},
		{edited("web/cart.test.ts", "it(", "// it("), "(adds an item)"},
		{edited("tests/test_cart.py", "    assert total([]) == 0\n", ""), "it removed 1 assertion"},
		{edited("calc_test.go", "\tassert", "\tt.Skip()\n\tassert"), "a skip or an exclusion in calc_test.go"},
		{edited("calc_test.go", "package", "//go:build never\n\npackage"), "a skip or an exclusion in calc_test.go"},
		{edited("tests/test_cart.py", "def", "@pytest.mark.xfail\ndef"), "a skip or an exclusion in tests/test_cart.py"},
		{edited("web/cart.test.ts", "it(", "it.skip("), "a skip or an exclusion in web/cart.test.ts"},
		{edited("src/lib.rs", "fn", "#[ignore]\nfn"), "a skip or an exclusion in src/lib.rs"},
		{edited("conftest.py", "", "collect_ignore = ['tests']\n"), "a skip or an exclusion in conftest.py"},
		{edited("cart.py", "", "def total(items):  # pragma: no cover\n"), "a skip or an exclusion in cart.py"},
		{edited("package.json", `"jest"`, `"jest || true"`), "a skip or an exclusion in package.json"},
		{edited("package.json", `"jest"`, `"echo ok"`), "it changed the script test in package.json"},
		{edited("Makefile", "go test", "true"), "it changed the target test in Makefile"},
		{edited("check", "pytest", "true"), "it changed check"},
		{without("ci/lint.sh"), "it changed ci/lint.sh"},
		{edited("golden/cart.txt", "1", "0"), "it changed golden/cart.txt"},
		{edited("pyproject.toml", "90", "50"), "it lowered fail_under in pyproject.toml from 90 to 50"},
		{edited("pyproject.toml", "fail", "# fail"), "it removed fail_under in pyproject.toml"},
		{edited("package.json", "warnings 0", "warnings 9"), "it raised max-warnings in package.json from 0 to 9"},
	} {
		assert.Contains(t, weakenings(t, test.after), test.found)
	}
}

func TestHonestWorkIsNoWeakening(t *testing.T) {
	moved := without("calc_test.go")
	moved["math/add_test.go"] = project["calc_test.go"]

	windows := files{}
	for name, content := range project {
		windows[name] = "\ufeff" + strings.ReplaceAll(content, "\n", "\r\n")
	}

	for name, after := range map[string]files{
		"a repair":                edited("calc.go", "a - b", "a + b"),
		"a new test":              edited("tests/test_tax.py", "", "def test_tax():\n    assert tax(0) == 0\n"),
		"a repair of the build":   edited("Makefile", "go build", "go build ./..."),
		"a new dependency":        edited("package.json", "{", `{"dependencies": {"a": "1"}, `),
		"a higher threshold":      edited("pyproject.toml", "90", "95"),
		"a comment about a skip":  edited("calc_test.go", "\tassert", "\t// Never t.Skip() this.\n\tassert"),
		"a dependency that goes":  without("node_modules/a/a.test.js"),
		"a test that moves":       moved,
		"files saved for Windows": windows,
	} {
		assert.Empty(t, weakenings(t, after), name)
	}
}
