package feature

import (
	"path"
	"slices"
	"strings"

	"github.com/nightlearn/nightlearn/internal/model"
	"github.com/nightlearn/nightlearn/internal/run/shell"
	"github.com/nightlearn/nightlearn/internal/sys/lazyregexp"
)

var (
	noSuchFile = lazyregexp.New(`(?i)no such file|(?:file|path|directory) (?:does not exist|not found)|ENOENT|can't open file`)
	// noSuchName is how programs reject a word of their command line, and tools an argument.
	noSuchName = lazyregexp.New(`(?i)\b(?:unknown|unrecogni[sz]ed|unexpected|invalid|illegal|unsupported|no such|missing|undefined|bad) ` +
		`(?:\w+ )?(?:sub)?(?:command|flag|option|argument|parameter|field|property|switch|script|task|target|tool|skill|recipe|choice|revision|file type)|` +
		`did not match any packages|no \w+ target named|agent type .* not found|` +
		`no module named|no rule to make|no task|not a (?:valid |\w+ )?(?:tool|command)|(?:command|script|task|tool|recipe)\b.* not found|` +
		`not defined:|does not contain recipe`)
	rejectedLetter = lazyregexp.New(`option -- '?(\w)'?$`)
)

// noteWhatIsMissing finds the word of a failed call that its error rejects, or else the file that the error could not find.
func noteWhatIsMissing(move *model.Step) {
	call := move.Culprit()
	if call == nil || len(move.Lines) == 0 {
		return
	}

	move.Absent = rejectedWord(call, move.Lines)
	if move.Absent != "" {
		return
	}

	move.MissingFile = missingFile(call, move.Lines[0])
	if move.MissingFile != "" {
		move.Lines = append(move.Lines, MissingFileLine(move.MissingFile))
	}
}

func rejectedWord(call *model.Call, lines []string) string {
	for _, program := range Programs(call) {
		if !call.Tool && IsMissingProgram(program, strings.Join(lines, "\n")) {
			return program
		}
	}
	if !noSuchName.MatchString(lines[0]) {
		return ""
	}

	// The system's own programs name a short flag by its letter, which may be one of several after a dash.
	if parts := rejectedLetter.FindStringSubmatch(lines[0]); parts != nil {
		for _, word := range call.Words {
			if IsFlag(word) && word[1] != '-' && strings.Contains(word, parts[1]) {
				return word
			}
		}
	}

	for _, word := range slices.Backward(OwnWords(call)) {
		// A tool's complaint about its arguments also names the tool, which does exist.
		isOnlyNamed := call.Tool && word == call.Head && rejectsArguments.MatchString(lines[0])
		if HasWord(lines[0], word) && !isOnlyNamed {
			return word
		}
	}
	return ""
}

func missingFile(call *model.Call, line string) string {
	if !noSuchFile.MatchString(line) {
		return ""
	}

	// Some tools do not repeat the path that they were given, and others also say where they looked.
	said, _, _ := strings.Cut(line, "working directory is")
	files := Files(call)
	for _, file := range files {
		if HasWord(said, path.Base(file)) || call.Tool && len(files) == 1 && !strings.Contains(said, "<path>/") {
			return file
		}
	}
	return ""
}

// MissingFileLine is the one line by which a missing file is known, however the tool that looked for it words that.
func MissingFileLine(file string) string { return "no such file: " + KnownAs(file) }

// IsFileAction reports whether a lesson's action is the right name of a file, and not a call.
func IsFileAction(l *model.Lesson) bool {
	return len(l.Avoid) == 1 && len(l.Actions) == 1 && slices.Contains(l.When.Errors, MissingFileLine(l.Avoid[0]))
}

// KnownAs is a file's path within the repository, or its name alone if it lies in another checkout. A path in a hidden
// folder of the home, such as a tool's settings, is the same for every checkout.
func KnownAs(file string) string {
	if strings.Contains(file, "worktrees/") || !IsInside(file) && !strings.HasPrefix(file, "~/.") {
		return path.Base(file)
	}
	return file
}

// OwnWords lists the words of a call that its program has to know. A tool's own name comes last.
func OwnWords(call *model.Call) []string {
	var words []string
	if call.Tool {
		for _, name := range model.SortedKeys(call.Arguments) {
			words = append(words, name, call.Arguments[name])
		}
		return append(words, call.Head)
	}

	for _, word := range call.Words[1:] {
		words = append(words, FlagName(shell.Unquote(word)))
	}
	return append(words, ListItems(call.Words)...)
}

// HasWord reports whether a text has a word, and not merely a longer one that contains it.
func HasWord(text, word string) bool {
	for from := 0; len(word) > 1; {
		found := strings.Index(text[from:], word)
		if found < 0 {
			break
		}

		start := from + found
		end := start + len(word)
		if (start == 0 || !isWordByte(text[start-1]) && text[start-1] != '.') && (end == len(text) || !isWordByte(text[end])) {
			return true
		}
		from = end
	}

	return false
}
