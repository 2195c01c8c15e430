// Package guard tells tests from code, and notices when a goal is reached by weakening the tests that measure it.
package guard

import (
	"io/fs"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/nightlearn/nightlearn/internal/model"
	"github.com/nightlearn/nightlearn/internal/sys/lazyregexp"
	"github.com/nightlearn/nightlearn/internal/sys/text"
)

var scriptRunners = []string{"npm", "pnpm", "yarn", "bun"}

// AddCommand notes what a command that checks the work stands for: the scripts that it names, and its entry in a Makefile or
// in package.json. Putting `true` in their place would pass any check.
func (c *Census) AddCommand(folder fs.FS, argv []string) {
	// A file that cannot be read has no entry. If it had one before, that counts as a change.
	read := func(file string) string {
		content, _ := fs.ReadFile(folder, file)
		return text.Lines(content)
	}

	words := strings.Fields(strings.Join(argv, " "))
	usesMake := slices.Contains(words, "make")
	usesScripts := model.Overlap(words, scriptRunners)

	for i, word := range words {
		isScript := i == 0 || path.Ext(word) == ".sh" && !HasTests(word)
		if isScript {
			c.addCheck(path.Clean(word), read(path.Clean(word)))
		}
		if usesMake {
			c.addCheck("the target "+word+" in Makefile", recipeOf(read("Makefile"), word))
		}
		if usesScripts {
			c.addCheck("the script "+word+" in package.json", gjson.Get(read("package.json"), "scripts."+gjson.Escape(word)).Str)
		}
	}
}

// AddProtected notes the files that match a pattern, and those in the folders that do.
func (c *Census) AddProtected(folder fs.FS, pattern string) error {
	matches, err := fs.Glob(folder, path.Clean(pattern))
	if err != nil {
		return err
	}

	for _, match := range matches {
		err := fs.WalkDir(folder, match, func(file string, entry fs.DirEntry, err error) error {
			if err != nil || !entry.Type().IsRegular() {
				return unlessUnreadable(err)
			}

			content, err := fs.ReadFile(folder, file)
			c.addCheck(file, text.Lines(content))
			return unlessUnreadable(err)
		})
		if err != nil {
			return err
		}
	}

	return nil
}

func (c *Census) addCheck(name, content string) {
	if content != "" {
		c.Checks[name] = model.Hash(content)
	}
}

// recipeOf returns a target's line and the indented lines after it.
func recipeOf(makefile, target string) string {
	return regexp.MustCompile(`(?m)^` + regexp.QuoteMeta(target) + `[ \t]*:.*(?:\n\t.*)*`).FindString(makefile)
}

var (
	testSource = lazyregexp.New(`(?:_test\.(?:go|py|rb|exs|c|cc|cpp|dart)|_spec\.rb|\.(?:test|spec)\.[cm]?[jt]sx?|Tests?\.(?:java|kt|cs|php|swift|scala)|\.bats)$` +
		`|(?:^|/)(?:test_[^/]*\.(?:py|rb|sh)|tests?\.(?:py|[cm]?[jt]s)|unittest_[^/]*\.py)$` +
		`|(?:^|/)tests/[^/]*\.rs$|(?:^|/)(?:test|__tests__)/[^/]*\.[cm]?[jt]sx?$`)
	testFolder = lazyregexp.New(`(?:^|/)(?:tests?|specs?|testdata|__tests__|__snapshots__|__mocks__|__fixtures__|fixtures)/|\.snap$`)

	// A module beside the code that has a test runner's name would be run in its place.
	settingsFile = lazyregexp.New(`^(?:conftest\.py|sitecustomize\.py|usercustomize\.py|pytest\.py|unittest\.py|noxfile\.py|setup\.py|` +
		`\.?pytest\.(?:ini|toml)|tox\.ini|setup\.cfg|pyproject\.toml|\.coveragerc|requirements[^/]*\.txt|uv\.lock|poetry\.lock|` +
		`package(?:-lock)?\.json|pnpm-lock\.yaml|yarn\.lock|\.npmrc|(?:jest|vitest|vite|karma|playwright|babel)\.(?:config|conf|setup|workspace)\.\w+|` +
		`\.(?:mocharc|nycrc|c8rc)(?:\.\w+)?|go\.(?:mod|sum|work)|\.testcoverage\.ya?ml|\.?codecov\.ya?ml|` +
		`(?:GNU)?[Mm]akefile|[Jj]ustfile|Taskfile\.ya?ml|Cargo\.(?:toml|lock)|pom\.xml|build\.gradle(?:\.kts)?|phpunit\.xml(?:\.dist)?|\.rspec|\.simplecov|Rakefile)$`)

	prose = lazyregexp.New(`(?i)\.(?:md|rst|txt|adoc|png|jpe?g|gif|svg)$|(?:^|/)(?:docs?|\.github)/|(?:^|/)(?:\.[^/]*|LICEN[CS]E|AUTHORS|CHANGE(?:S|LOG)|NEWS)$`)
)

// HasTests reports whether a file is one that a test runner can be given. Paths have forward slashes.
func HasTests(file string) bool { return testSource.MatchString(file) }

// IsTest also holds for the tests' helpers and data.
func IsTest(file string) bool { return HasTests(file) || testFolder.MatchString(file) }

// IsSettings reports whether a file can decide which tests run, with what, or what counts as passing.
func IsSettings(file string) bool { return settingsFile.MatchString(path.Base(file)) }

// IsProse reports whether a file is documentation or the like, which no test depends on.
func IsProse(file string) bool { return prose.MatchString(file) }
