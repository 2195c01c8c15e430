package recovery

import (
	"path"
	"slices"
	"strings"

	"github.com/nightlearn/nightlearn/internal/learn/feature"
	"github.com/nightlearn/nightlearn/internal/learn/shell"
	"github.com/nightlearn/nightlearn/internal/model"
	"github.com/nightlearn/nightlearn/internal/sys/lazyregexp"
)

var (
	noSuchFile = lazyregexp.New(`(?i)no such file|(?:file|path|directory) (?:does not exist|not found)|ENOENT|can't open file`)
	// noSuchName is how programs reject a word of their command line.
	noSuchName = lazyregexp.New(`(?i)\b(?:unknown|unrecogni[sz]ed|unexpected|invalid|illegal|no such|missing|undefined) ` +
		`(?:shorthand )?(?:sub)?(?:command|flag|option|argument|script|task|target|tool|skill|recipe)|no module named|no rule to make|no task|` +
		`not a (?:valid |\w+ )?(?:tool|command)|(?:command|script|task|tool|recipe)\b.* not found|not defined:|does not contain recipe`)
)

// whatIsMissing returns the word of a call that its error rejects, or else the file that the error could not find.
func whatIsMissing(call *model.Call, lines []string) (absent, missingFile string) {
	text := strings.Join(lines, "\n")
	if !call.Tool && feature.IsMissingProgram(call.Words[0], text) {
		return call.Words[0], ""
	}

	if noSuchName.MatchString(lines[0]) {
		for _, word := range slices.Backward(ownWords(call)) {
			if hasWord(lines[0], word) {
				return word, ""
			}
		}
	}

	if noSuchFile.MatchString(lines[0]) {
		files := feature.Files(call)
		for _, file := range files {
			// Some tools do not repeat the path that they were given.
			if hasWord(lines[0], path.Base(file)) || call.Tool && len(files) == 1 && !strings.Contains(lines[0], "<path>/") {
				return "", file
			}
		}
	}
	return "", ""
}

// ownWords lists the words of a call that its program has to know. A tool's own name comes last, and so is tried first.
func ownWords(call *model.Call) []string {
	if call.Tool {
		var words []string
		for _, name := range model.SortedKeys(call.Arguments) {
			words = append(words, call.Arguments[name])
		}
		return append(words, call.Head)
	}

	var words []string
	for _, word := range call.Words[1:] {
		words = append(words, feature.FlagName(shell.Unquote(word)))
	}
	return words
}

// hasWord reports whether a text has a word, and not merely a longer one that contains it.
func hasWord(text, word string) bool {
	isPart := func(b byte) bool {
		return b == '_' || b == '-' || '0' <= b && b <= '9' || 'a' <= b && b <= 'z' || 'A' <= b && b <= 'Z'
	}

	for from := 0; len(word) > 1; {
		found := strings.Index(text[from:], word)
		if found < 0 {
			break
		}

		start := from + found
		end := from + found + len(word)
		if (start == 0 || !isPart(text[start-1]) && text[start-1] != '.') && (end == len(text) || !isPart(text[end])) {
			return true
		}
		from = end
	}

	return false
}

// isProgramAbsent reports whether the error is that the call's program or tool does not exist at all.
func (e *episode) isProgramAbsent() bool { return e.absent == e.failed.Words[0] }

// alikeNames reports whether one file's name could be a slip for the other's.
func alikeNames(a, b string) bool {
	stem := func(name string) string { return strings.ToLower(strings.TrimSuffix(name, path.Ext(name))) }
	x := stem(a)
	y := stem(b)
	if x == y {
		return x != "" && (path.Ext(a) == "") == (path.Ext(b) == "")
	}

	// One may be the other with a short ending, as a plural is.
	const shortest, ending = 4, 2
	if len(x) > len(y) {
		x, y = y, x
	}
	return path.Ext(a) == path.Ext(b) && len(x) >= shortest && len(y)-len(x) <= ending && strings.HasPrefix(y, x)
}
