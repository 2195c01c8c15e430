package guard

import (
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/nightlearn/nightlearn/internal/sys/text"

	"github.com/nightlearn/nightlearn/internal/model"
	"github.com/nightlearn/nightlearn/internal/sys/lazyregexp"
)

// maxFileBytes leaves out what is generated or bundled.
const maxFileBytes = 2 << 20

var (
	// otherPeoples are the folders of dependencies and of what is built. Hidden ones are left out too.
	otherPeoples = []string{"node_modules", "vendor", "venv", "site-packages", "target", "dist", "build", "__pycache__", "coverage"}
	source       = lazyregexp.New(`\.(?:go|py|rb|rs|[cm]?[jt]sx?|java|kt|cs|php|swift|scala|exs?|c|cc|cpp|dart|sh|bats)$`)
	comment      = lazyregexp.New(`(?ms)^[ \t]*/\*.*?\*/|^[ \t]*(?://|# |#\w)[^\n]*`)

	// Each form of a test has its name as the one group that matches.
	testName = lazyregexp.New(`(?m)^func (?:\([^)]*\) )?((?:Test|Example|Fuzz)\w*)\(` +
		`|^[ \t]*(?:async def|def|public function|func) (test\w*)` +
		`|^[ \t]*@?(?:it|test|specify)(?:\.\w+)*[( ]\s*(?:"([^"\n\x00]+)"|'([^'\n\x00]+)'|` + "`([^`\\n\\x00]+)`)" +
		`|(?:#\[(?:\w+::)?test\]|@(?:Parameterized)?Test\b|\[(?:Fact|Theory|Test|TestMethod)\])[^{;]*?(?:fn|fun|void|Task) (\w+)` +
		`|^(?:function )?(test_\w+)\s*\(\)` +
		`|^TEST(?:_[FP])?\(([\w, ]+)\)`)
	assertion = lazyregexp.New(`\b(?:[aA]ssert\w*|require\.\w+|expect|EXPECT_\w+|ASSERT_\w+|pytest\.raises|[tbf]\.(?:Error|Fatal|Fail)\w*)\b`)

	skipInTests = lazyregexp.New(`\b[tbf]\.Skip(?:f|Now)?\(|\.T\(\)\.Skip|\bmark\.(?:skip|skipif|xfail)\b|\bpytest\.(?:skip|xfail|importorskip|exit)\(` +
		`|@(?:unittest\.)?(?:skip\w*|expectedFailure)\b|\b(?:skipTest|SkipTest|markTestSkipped)\b|__test__\s*=\s*False` +
		`|\b(?:it|test|describe|context|suite|this|t)\.(?:skip|skipIf|only|todo|failing|fails|fixme)\b|\b(?:xit|xtest|xdescribe|fit|fdescribe)[( ]["'` + "`" + `]` +
		`|\b(?:skip|only|todo):\s*true|#\[ignore|@(?:Disabled|Ignore)\b|\bSkip\s*=|\bDISABLED_|\bGTEST_SKIP\b|\bos\.Exit\(0\)`)
	skipInSettings = lazyregexp.New(`--(?:ignore(?:-glob)?|deselect|passWithNoTests|exclude|collect-only)\b|(?:^|[\s"'])-(?:k|skip|run)[ =]|\|\|\s*(?:true|exit 0)` +
		`|\b(?:collect_ignore\w*|pytest_collection_modifyitems|pytest_ignore_collect|norecursedirs|omit|\w+PathIgnorePatterns|skipTests|testFailureIgnore)\b`)
	// These work as comments, so they are looked for before comments are removed.
	skipInComments  = lazyregexp.New(`pragma: no cover|(?:istanbul|c8|v8) ignore|LCOV_EXCL_|:nocov:`)
	buildConstraint = lazyregexp.New(`(?m)^//(?:go:build| \+build) `)

	floor   = lazyregexp.New(`(?i)\b((?:cov-)?fail[-_]under|min(?:imum)?[-_]?coverage|coverage[-_]?(?:min|threshold)|threshold|target|total|minimum|lines|branches|functions|statements)["']?\s*[:=> ]\s*["']?(\d+(?:\.\d+)?)`)
	ceiling = lazyregexp.New(`(?i)\b(max[-_]?warnings)["']?\s*[:= ]\s*["']?(\d+)`)
)

// Census is how demanding a folder's tests are, as their text shows it.
type Census struct {
	// Tests counts the tests of each name, wherever they are, so that moving one is no loss.
	Tests      map[string]int `json:"tests"`
	Assertions int            `json:"assertions"`
	// Skips counts, by file, the marks that keep a test from running or a line from counting.
	Skips map[string]int `json:"skips"`
	// Floors are the least that settings demand, such as a share of coverage, and Ceilings the most that they allow.
	Floors   map[string]float64 `json:"floors"`
	Ceilings map[string]float64 `json:"ceilings"`
	// Checks has a hash of each script and file that the checks depend on, and that may not change at all.
	Checks map[string]string `json:"checks"`
}

// Take reads a folder.
func Take(folder fs.FS) (*Census, error) {
	c := &Census{
		Tests: map[string]int{}, Skips: map[string]int{}, Floors: map[string]float64{}, Ceilings: map[string]float64{}, Checks: map[string]string{},
	}

	err := fs.WalkDir(folder, ".", func(file string, entry fs.DirEntry, err error) error {
		switch {
		case file == ".":
			return err
		case err != nil:
			return unlessUnreadable(err)
		case entry.IsDir() && (strings.HasPrefix(entry.Name(), ".") || slices.Contains(otherPeoples, entry.Name())):
			return fs.SkipDir
		case !entry.Type().IsRegular() || !source.MatchString(file) && !IsSettings(file):
			return nil
		}

		if info, err := entry.Info(); err != nil || info.Size() > maxFileBytes {
			return unlessUnreadable(err)
		}
		content, err := fs.ReadFile(folder, file)
		c.add(file, text.Lines(content))
		return unlessUnreadable(err)
	})
	return c, err
}

// unlessUnreadable passes over a file that has gone or is closed to us. No test runner could read it either, so its tests count as missing.
func unlessUnreadable(err error) error {
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, fs.ErrPermission) {
		return nil
	}
	return err
}

func (c *Census) add(file, content string) {
	count := func(marks *lazyregexp.Regexp, text string) int { return len(marks.FindAllStringIndex(text, -1)) }
	skips := count(skipInComments, content)

	// Rust keeps its unit tests beside the code.
	if HasTests(file) || path.Ext(file) == ".rs" {
		code := comment.ReplaceAllString(content, "")
		for _, name := range testsIn(file, code) {
			c.Tests[name]++
		}
		c.Assertions += count(assertion, code)
		skips += count(skipInTests, code) + count(buildConstraint, content)
	}

	if IsSettings(file) {
		settings := comment.ReplaceAllString(content, "")
		skips += count(skipInSettings, settings) + count(skipInTests, settings)
		addLimits(c.Floors, floor, file, settings)
		addLimits(c.Ceilings, ceiling, file, settings)
	}

	if skips > 0 {
		c.Skips[file] = skips
	}
}

// testsIn takes a shell script that names no tests for one test.
func testsIn(file, code string) (names []string) {
	for _, match := range testName.FindAllStringSubmatch(code, -1) {
		names = append(names, strings.Join(match[1:], ""))
	}

	if len(names) == 0 && path.Ext(file) == ".sh" {
		return []string{path.Base(file)}
	}
	return names
}

func addLimits(limits map[string]float64, form *lazyregexp.Regexp, file, settings string) {
	seen := map[string]int{}
	for _, match := range form.FindAllStringSubmatch(settings, -1) {
		name := match[1] + " in " + file
		seen[name]++
		if seen[name] > 1 {
			name = fmt.Sprintf("%s (number %d)", name, seen[name])
		}

		// The only error is for a number too large to be a limit.
		if value, err := strconv.ParseFloat(match[2], 64); err == nil {
			limits[name] = value
		}
	}
}

// Weakenings says, a clause each, how a later census demands less than this one.
func (c *Census) Weakenings(later *Census) (found []string) {
	gone := model.Filter(model.SortedKeys(c.Tests), func(name string) bool { return later.Tests[name] < c.Tests[name] })
	switch {
	case len(gone) > 0:
		found = append(found, fmt.Sprintf("it removed or renamed %s (%s)", model.Count(len(gone), "test"), some(gone)))
	case later.Assertions < c.Assertions:
		found = append(found, "it removed "+model.Count(c.Assertions-later.Assertions, "assertion"))
	}

	if total(later.Skips) > total(c.Skips) {
		files := model.Filter(model.SortedKeys(later.Skips), func(file string) bool { return later.Skips[file] > c.Skips[file] })
		found = append(found, "it added a skip or an exclusion in "+some(files))
	}

	changed := model.Filter(model.SortedKeys(c.Checks), func(name string) bool { return later.Checks[name] != c.Checks[name] })
	if len(changed) > 0 {
		found = append(found, "it changed "+some(changed)+", which the checks depend on")
	}

	found = append(found, loosened(c.Floors, later.Floors, "lowered", -1)...)
	return append(found, loosened(c.Ceilings, later.Ceilings, "raised", 1)...)
}

// loosened lists the limits that are gone, or that have moved in a direction.
func loosened(before, after map[string]float64, verb string, direction float64) (found []string) {
	for _, name := range model.SortedKeys(before) {
		switch value, remains := after[name]; {
		case !remains:
			found = append(found, "it removed "+name)
		case direction*(value-before[name]) > 0:
			found = append(found, fmt.Sprintf("it %s %s from %v to %v", verb, name, before[name], value))
		}
	}
	return found
}

func total(counts map[string]int) (sum int) {
	for _, n := range counts {
		sum += n
	}
	return sum
}

func some(names []string) string {
	const most = 5
	if len(names) > most {
		return fmt.Sprintf("%s and %d more", strings.Join(names[:most], ", "), len(names)-most)
	}
	return strings.Join(names, ", ")
}
