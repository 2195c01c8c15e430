package check

import (
	"regexp"
	"regexp/syntax"
	"slices"
	"strings"

	"github.com/nightlearn/nightlearn/client/wire"
	"github.com/nightlearn/nightlearn/internal/model"
	"github.com/nightlearn/nightlearn/internal/run/trail"
	"github.com/nightlearn/nightlearn/internal/sys/lazyregexp"
)

// wordEnd follows the last word of a pattern that PatternOf makes.
const wordEnd = `(\s|$)`

// NotInComment starts a pattern that passes over the lines that are comments.
const NotInComment = `^\s*([^\s/*#-].*)?`

// PatternOf returns the pattern for a command with any further arguments.
func PatternOf(command string) string { return "^" + regexp.QuoteMeta(command) + wordEnd }

var optionalGroup = lazyregexp.New(`\([^()]*\)[?*]`)

// Literal returns the one command that a simple pattern stands for, so that an agent can be told to run it.
func Literal(pattern string) (command string, isPlain bool) {
	pattern = strings.TrimPrefix(pattern, "^")
	for _, end := range []string{wordEnd, `\b`, "$"} {
		pattern = strings.TrimSuffix(pattern, end)
	}

	pattern = optionalGroup.ReplaceAllString(strings.ReplaceAll(pattern, "(run )?", "run "), "")
	compiled, err := regexp.Compile(strings.ReplaceAll(pattern, `\s+`, " "))
	if err != nil {
		return "", false
	}
	return compiled.LiteralPrefix()
}

var leadingWords = lazyregexp.New(`^\^((?:git [a-z]+|[\w-]+))(?: |\\[bs]|\.\*|\(\\s|\( |$)`)

// programOf returns the program that a pattern is about, with its subcommand in the case of git. It is empty if the pattern does not say.
func programOf(pattern string) string {
	if found := leadingWords.FindStringSubmatch(pattern); found != nil {
		return found[1]
	}
	return ""
}

// maxAlternatives bounds the lists of words for one pattern.
const maxAlternatives = 16

// wordsNeeded returns lists of words in lower case. A text can match the pattern only if it has all words of one list.
func wordsNeeded(pattern string) [][]string {
	parsed, err := syntax.Parse(pattern, syntax.Perl)
	if err != nil {
		return [][]string{nil}
	}
	return wordsOf(parsed)
}

var plainWord = lazyregexp.New(`[a-z0-9]+`)

func wordsOf(node *syntax.Regexp) [][]string {
	switch node.Op {
	case syntax.OpLiteral:
		return [][]string{plainWord.FindAllString(strings.ToLower(string(node.Rune)), -1)}
	case syntax.OpCapture, syntax.OpPlus:
		return wordsOf(node.Sub[0])

	case syntax.OpAlternate:
		var lists [][]string
		for _, alternative := range node.Sub {
			lists = append(lists, wordsOf(alternative)...)
		}
		if len(lists) <= maxAlternatives && !slices.ContainsFunc(lists, func(words []string) bool { return len(words) == 0 }) {
			return lists
		}

	case syntax.OpConcat:
		lists := [][]string{nil}
		for _, part := range node.Sub {
			if more := wordsOf(part); len(lists)*len(more) <= maxAlternatives {
				lists = product(lists, more)
			}
		}
		return lists
	}
	return [][]string{nil}
}

// product joins each list of one set with each of another.
func product(first, second [][]string) (lists [][]string) {
	for _, a := range first {
		for _, b := range second {
			lists = append(lists, slices.Concat(a, b))
		}
	}
	return lists
}

// editMarks has a word from the name of every tool that edits, and from every shell command that does.
var editMarks = [][]string{{"edit"}, {"write"}, {"patch"}, {"replace"}, {"create"}, {"diff"}, {">"}, {"u003e"}, {"tee"}, {"sed"}, {"perl"}}

// Keywords returns lists of words in lower case, by which a hook can pass over most calls. A call can break the check only if
// it has all words of one list in before. Its result can change what is owed only if it has all of one in after.
func (c *Check) Keywords() (before, after [][]string) {
	switch {
	case c.Never != nil && c.command != nil:
		return commandWords(c.Never.Command), nil
	case c.Never != nil:
		return product(product(editMarks, pathWords(c.paths)), c.addsWords), nil
	}

	if c.Require.Before != wire.BeforeFinish {
		before = [][]string{{"git", string(c.Require.Before)}}
	}
	after = slices.Concat(before, product(editMarks, pathWords(c.paths)))
	if c.command != nil {
		return before, append(after, commandWords(c.Require.Command)...)
	}
	return before, append(after, product(editMarks, pathWords(c.Require.Edit))...)
}

// commandWords leaves out the flags, since a command may have them in another spelling.
func commandWords(pattern string) (lists [][]string) {
	for _, words := range wordsNeeded(pattern) {
		lists = append(lists, model.Filter(words, func(word string) bool {
			return !strings.Contains(strings.ToLower(pattern), "-"+word) && !trail.IsFlagName(word)
		}))
	}
	return lists
}

var globWord = lazyregexp.New(`\.?[a-z0-9]+`)

// pathWords takes from each glob its last word, which a call must have in its arguments or in its folder.
func pathWords(globs []string) (lists [][]string) {
	for _, glob := range globs {
		words := globWord.FindAllString(strings.ToLower(glob), -1)
		if len(words) == 0 || strings.ContainsAny(glob, `{[\`) {
			return [][]string{nil}
		}
		lists = append(lists, words[len(words)-1:])
	}

	if len(lists) == 0 {
		return [][]string{nil}
	}
	return lists
}
