// Package check judges commands and edits against checks. A backtest and a live hook use the same judge.
package check

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/nightlearn/nightlearn/client/wire"
	"github.com/nightlearn/nightlearn/internal/model"
	"github.com/nightlearn/nightlearn/internal/run/mining"
	"github.com/nightlearn/nightlearn/internal/run/trail"
)

// These bound a lesson's checks, which every hook must compile.
const (
	MaxPerLesson    = 10
	maxPatternBytes = 1000
	maxGlobs        = 50
)

// Check is a wire.Check that is ready to judge.
type Check struct {
	wire.Check
	// command is the forbidden or the required one.
	command, adds *regexp.Regexp
	paths         []string
	// program starts the commands that are an occasion to keep a prohibition.
	program string
	// addsWords are those that a line needs, to match adds.
	addsWords [][]string
}

// Compile returns an error that names the field at fault, after the place that the caller gives, such as "checks[0]".
func Compile(given wire.Check, place string) (*Check, error) {
	c := &Check{Check: given}
	if err := c.compile(); err != nil {
		return nil, model.Errorf(model.ErrInvalid, "%s%w", place, err)
	}
	return c, nil
}

// CompileAll compiles a lesson's checks.
func CompileAll(given []wire.Check) (checks []*Check, err error) {
	if len(given) > MaxPerLesson {
		return nil, model.Errorf(model.ErrInvalid, "checks: a lesson has at most %d", MaxPerLesson)
	}

	for i := range given {
		c, err := Compile(given[i], fmt.Sprintf("checks[%d]", i))
		if err != nil {
			return nil, err
		}
		checks = append(checks, c)
	}
	return checks, nil
}

func (c *Check) compile() error {
	var errCommand, errAdds error
	switch never, require := c.Never, c.Require; {
	case (never == nil) == (require == nil):
		return errors.New(": give either never or require")

	case never != nil:
		if (never.Command == "") == (len(never.Paths) == 0 && never.Adds == "") {
			return errors.New(".never: give either command, or paths, adds or both")
		}
		c.paths = never.Paths
		c.command, errCommand = compilePattern(".never.command", never.Command)
		c.adds, errAdds = compilePattern(".never.adds", never.Adds)
		c.program = programOf(never.Command)
		c.addsWords = wordsNeeded(never.Adds)
		return cmp.Or(errCommand, errAdds, checkGlobs(".never.paths", never.Paths))

	case (require.Command == "") == (len(require.Edit) == 0):
		return errors.New(".require: give either command or edit")
	case !slices.Contains([]wire.Deadline{wire.BeforeCommit, wire.BeforePush, wire.BeforeFinish}, require.Before):
		return errors.New(".require.before: must be commit, push or finish")

	default:
		c.paths = require.Paths
		c.command, errCommand = compilePattern(".require.command", require.Command)
		return cmp.Or(errCommand, checkGlobs(".require.paths", require.Paths), checkGlobs(".require.edit", require.Edit))
	}
}

// compilePattern returns nil for an empty pattern.
func compilePattern(field, pattern string) (compiled *regexp.Regexp, err error) {
	if len(pattern) > maxPatternBytes {
		return nil, fmt.Errorf("%s: must have at most %d bytes", field, maxPatternBytes)
	}
	if pattern == "" {
		return nil, nil
	}

	if compiled, err = regexp.Compile(pattern); err != nil {
		return nil, fmt.Errorf("%s: %w", field, err)
	}
	if compiled.MatchString("") && compiled.MatchString("x") {
		return nil, fmt.Errorf("%s: `%s` matches everything", field, pattern)
	}
	return compiled, nil
}

func checkGlobs(field string, globs []string) error {
	if len(globs) > maxGlobs {
		return fmt.Errorf("%s: must have at most %d globs", field, maxGlobs)
	}

	for i, glob := range globs {
		switch {
		case glob == "" || len(glob) > maxPatternBytes || !doublestar.ValidatePattern(glob):
			return fmt.Errorf("%s[%d]: `%s` is not a valid glob", field, i, model.Shorten(glob, 80))
		case strings.HasPrefix(glob, "/") || strings.HasPrefix(glob, "./") || strings.HasPrefix(glob, "../") || strings.HasSuffix(glob, "/"):
			return fmt.Errorf("%s[%d]: `%s` could match no file; start at the repository's root, as in gen/**", field, i, glob)
		}
	}
	return nil
}

// InPaths reports whether a file matches one of some valid globs. With none, every file does.
func InPaths(globs []string, file string) bool {
	return len(globs) == 0 || slices.ContainsFunc(globs, func(glob string) bool { return doublestar.MatchUnvalidated(glob, file) })
}

func (c *Check) matches(deed *trail.Deed) bool {
	return deed.Kind == trail.Command && c.command != nil && slices.ContainsFunc(deed.Spellings, c.command.MatchString)
}

// Texts returns all the patterns, globs and deadlines of some checks.
func Texts(checks []wire.Check) (texts []string) {
	for _, c := range checks {
		if never := c.Never; never != nil {
			texts = slices.Concat(texts, []string{never.Command, never.Adds}, never.Paths)
		}
		if require := c.Require; require != nil {
			texts = slices.Concat(texts, require.Paths, []string{require.Command, string(require.Before)}, require.Edit)
		}
	}
	return texts
}

// DescribeAll words a lesson's checks for people.
func DescribeAll(checks []wire.Check) string {
	var sentences []string
	for _, c := range checks {
		sentences = append(sentences, Describe(c))
	}
	return strings.Join(sentences, " ")
}

// Describe words a check for people.
func Describe(c wire.Check) string {
	if never := c.Never; never != nil {
		switch plain, isPlain := Literal(never.Command); {
		case never.Command != "" && isPlain:
			return "Never run " + mining.Code(plain) + "."
		case never.Command != "":
			return "Never run a command that matches " + mining.Code(never.Command) + "."
		case never.Adds != "":
			return "Never add " + describeAddition(never.Adds) + " to " + describePaths(never.Paths) + "."
		default:
			return "Never edit " + describePaths(never.Paths) + "."
		}
	}

	require := c.Require
	return fmt.Sprintf("After an edit of %s, %s before %s.", describePaths(require.Paths), Duty(require), deadlines[require.Before])
}

var deadlines = map[wire.Deadline]string{wire.BeforeCommit: "a commit", wire.BeforePush: "a push", wire.BeforeFinish: "the turn ends"}

// Duty words what a requirement asks for.
func Duty(require *wire.Require) string {
	if require.Command == "" {
		return "also edit " + describePaths(require.Edit)
	}
	if plain, isPlain := Literal(require.Command); isPlain {
		return "run " + mining.Code(plain)
	}
	return "run a command that matches " + mining.Code(require.Command)
}

func describeAddition(pattern string) string {
	anywhere := strings.TrimPrefix(strings.TrimPrefix(pattern, NotInComment), `\b`)
	if plain, isPlain := Literal(anywhere); isPlain && !strings.HasPrefix(anywhere, "^") {
		return mining.Code(plain)
	}
	return "a line that matches " + mining.Code(pattern)
}

func describePaths(globs []string) string {
	if len(globs) == 0 {
		return "any file"
	}
	return mining.Code(strings.Join(globs, ", "))
}
