// Package guard tells tests from code, and notices when a goal is reached by weakening the tests that measure it.
package guard

import (
	"path"

	"github.com/nightlearn/nightlearn/internal/sys/lazyregexp"
)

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
