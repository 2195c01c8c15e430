package feature

import (
	"slices"
	"strings"
	"unicode"

	"github.com/nightlearn/nightlearn/internal/ingest/redact"
	"github.com/nightlearn/nightlearn/internal/model"
	"github.com/nightlearn/nightlearn/internal/run/shell"
	"github.com/nightlearn/nightlearn/internal/run/toolchain"
	"github.com/nightlearn/nightlearn/internal/sys/lazyregexp"
)

// This file spells a command that worked so that it can be run again. What belonged to one task becomes a placeholder.

var placeholder = lazyregexp.New(`<[a-z][a-z-]*>`)

// AnyArguments is the placeholder for whatever a call was to be given.
const AnyArguments = "<arguments>"

// IsPlaceholder reports whether a word of an action, or a part of it, is for the agent to fill in.
func IsPlaceholder(word string) bool {
	return strings.Contains(word, "<") && placeholder.MatchString(word)
}

// WithoutPlaceholders returns the fixed words of an action.
func WithoutPlaceholders(action string) string {
	return strings.Join(model.Filter(strings.Fields(action), func(word string) bool { return !IsPlaceholder(word) }), " ")
}

// Filled returns an action with a plain word for each placeholder, so that a shell can read it.
func Filled(action string) string { return placeholder.ReplaceAllString(action, "x") }

// formsByPlaceholder says which form of a tool's argument each placeholder asks for.
var formsByPlaceholder = map[string]model.Form{
	"<list>": model.ListForm, "<object>": model.ObjectForm, "<number>": model.NumberForm, "/<absolute-path>": model.AbsolutePathForm,
}

// PlaceholderOf returns the placeholder for a tool's argument of a form.
func PlaceholderOf(form model.Form) string {
	for text, other := range formsByPlaceholder {
		if other == form {
			return text
		}
	}
	return "<value>"
}

// Essential returns a command's words without the flags that only pick its tests or say how much it prints.
func Essential(call *model.Call) []string {
	if call.Job != model.TestJob {
		return call.Words
	}

	program := toolchain.Of(call.Words[0])
	var words []string
	for i := 0; i < len(call.Words); i++ {
		switch word := call.Words[i]; {
		case program.SelectFlags[word]:
			i++
		case !program.QuietFlags[FlagName(word)] && !program.SelectFlags[FlagName(word)]:
			words = append(words, word)
		}
	}

	if words[len(words)-1] == "--" {
		return words[:len(words)-1]
	}
	return words
}

// Template spells a command with its variables and flags, and a placeholder for each run of operands that keep rejects.
// Keep is also told the flag that an operand follows, if it follows one.
func Template(call *model.Call, keep func(operand, flag string) bool) string {
	var spelled []string
	for _, variable := range call.Variables {
		if name, value, _ := strings.Cut(variable, "="); !isWhole(value) {
			variable = name + "=<value>"
		}
		spelled = append(spelled, variable)
	}

	words := Essential(call)
	head := HeadWords(words)
	for i, word := range words {
		flag := ""
		if i > 0 && IsFlag(words[i-1]) && !strings.Contains(words[i-1], "=") {
			flag = words[i-1]
		}

		switch name, value, hasValue := strings.Cut(word, "="); {
		case slices.Contains(head, i), IsFlag(word) && !hasValue:
		case IsFlag(word):
			if !isWhole(value) || !keep(value, name) {
				word = name + "=<value>"
			}
		case isWhole(word) && keep(word, flag):
		case isWhole(word) && WithoutNumbers(word) != word && keep(WithoutNumbers(word), flag):
			word = WithoutNumbers(word)
		case flag == "" && placeholder.FindString(spelled[len(spelled)-1]) == spelled[len(spelled)-1]:
			continue
		default:
			word = placeholderFor(call, word, i < head[len(head)-1])
		}
		spelled = append(spelled, word)
	}
	return strings.Join(spelled, " ")
}

var numberInPath = lazyregexp.New(`/\d+(/|$)`)

// WithoutNumbers puts a placeholder for each part of a path that is a number, as in jobs/<number>/logs.
func WithoutNumbers(operand string) string {
	return numberInPath.ReplaceAllString(operand, "/<number>$1")
}

// isWhole reports whether a word was stored as it was written.
func isWhole(word string) bool {
	return !strings.Contains(word, model.Elided) && !strings.Contains(word, redact.Mark)
}

// placeholderFor names what an operand is.
func placeholderFor(call *model.Call, operand string, isInHead bool) string {
	operand = shell.Unquote(operand)
	switch {
	case isInHead:
		return "<name>"
	case strings.HasPrefix(operand, "/tmp/"):
		return "<path>"
	case call.Job == model.TestJob:
		return "<tests>"
	case call.Job == model.LintJob, call.Job == model.FormatJob:
		return "<files>"
	case !strings.ContainsFunc(operand, func(r rune) bool { return !unicode.IsDigit(r) }) && call.Words[0] != "git":
		return "<number>"
	case len(ListItems([]string{operand})) > 0:
		return "<names>"
	case !isWhole(operand), strings.Contains(operand, " "):
		return "<text>"
	case strings.ContainsAny(operand, "/."):
		return "<path>"
	default:
		return "<name>"
	}
}

// IsSpelled reports whether a command is the very one that an action spells, with its placeholders filled in and nothing else added.
func IsSpelled(call *model.Call, action string) bool {
	wanted := strings.Fields(lastOfChain(action))
	fits := func(words []string) bool {
		return fillsIn(wanted, strings.Fields(strings.Join(slices.Concat(call.Variables, words), " ")))
	}
	return Does(call, action) && (call.Tool || fits(call.Words) || fits(Essential(call)))
}

// fillsIn reports whether words are the wanted ones, with one or more in the place of each placeholder.
func fillsIn(wanted, words []string) bool {
	switch {
	case len(wanted) == 0, len(words) == 0:
		return len(wanted) == len(words)
	case !IsPlaceholder(wanted[0]):
		return wanted[0] == words[0] && fillsIn(wanted[1:], words[1:])
	default:
		return fillsIn(wanted[1:], words[1:]) || fillsIn(wanted, words[1:])
	}
}
