package feature

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/nightlearn/nightlearn/internal/model"
	"github.com/nightlearn/nightlearn/internal/run/shell"
	"github.com/nightlearn/nightlearn/internal/run/toolchain"
)

// A file is known by this many of the last parts of its path, since checkouts lie in different folders.
const fileParts = 3

// HeadMark marks the calls that have a head.
func HeadMark(head string) string { return "command " + head }

// ProgramMark marks every command of a program.
func ProgramMark(program string) string { return "program " + program }

// WordMark marks the commands that have a flag or an operand.
func WordMark(word string) string { return "word " + FlagName(shell.Unquote(word)) }

// VariableMark marks the commands for which a variable is set, to whatever value.
func VariableMark(assignment string) string {
	name, _, _ := strings.Cut(assignment, "=")
	return "variable " + name
}

// IsVariableMark reports whether a mark is about a variable.
func IsVariableMark(mark string) bool { return strings.HasPrefix(mark, VariableMark("")) }

// FolderMark marks the commands that run in a folder.
func FolderMark(dir string) string { return "folder " + path.Base(dir) }

// ArgumentMark marks the calls of tools that have an argument, with whatever value.
func ArgumentMark(name string) string { return "argument " + name }

// ValueMark marks the calls of tools that have an argument with one value.
func ValueMark(name, value string) string { return ArgumentMark(name) + "=" + value }

// FormMark marks the calls of tools that have an argument of one form.
func FormMark(name string, form model.Form) string {
	return ArgumentMark(name) + " like " + cmp.Or(string(form), "plain text")
}

// These mark commands by the form of their operands.
const (
	// UnquotedPatternMark is for an operand with a character that the shell expands, such as ? or *.
	UnquotedPatternMark = "form unquoted pattern"
	// OperandsInARowMark is for two operands with no flag between them, of which the first is no flag's value.
	OperandsInARowMark = "form operands in a row"
	// LargeNumberMark is for an operand that is a number above 9.
	LargeNumberMark = "form large number"
)

// formMarks returns the marks for the forms of a command's operands.
func formMarks(call *model.Call) []string {
	var marks []string
	head := HeadWords(call.Words)
	isOperand := func(i int) bool { return !slices.Contains(head, i) && !IsFlag(call.Words[i]) }

	for i, word := range call.Words {
		if word == "--" {
			break
		}
		if strings.ContainsAny(word, "?*[") && !strings.ContainsAny(word, `'"`) {
			marks = append(marks, UnquotedPatternMark)
		}
		if i > 1 && isOperand(i) && isOperand(i-1) && (!IsFlag(call.Words[i-2]) || toolchain.Of(call.Words[0]).QuietFlags[call.Words[i-2]]) {
			marks = append(marks, OperandsInARowMark)
		}
		if number, err := strconv.Atoi(word); err == nil && number > 9 {
			marks = append(marks, LargeNumberMark)
		}
	}
	return marks
}

// ArgumentOf returns the name of the argument that a mark is about, if it is about one.
func ArgumentOf(mark string) (name string, isArgument bool) {
	rest, isArgument := strings.CutPrefix(mark, ArgumentMark(""))
	name, _, _ = strings.Cut(rest, "=")
	name, _, _ = strings.Cut(name, " like ")
	return name, isArgument
}

// FileMark marks the calls that name a file.
func FileMark(file string) string {
	parts := strings.Split(file, "/")
	return "file " + strings.Join(parts[max(0, len(parts)-fileParts):], "/")
}

// LiteralOf returns the part of a mark that every call with the mark spells out.
func LiteralOf(mark string) string {
	if name, isArgument := ArgumentOf(mark); isArgument {
		return name
	}

	kind, text, _ := strings.Cut(mark, " ")
	switch kind {
	case "file":
		// The folders may come from an earlier cd.
		return path.Base(text)
	case "form":
		return ""
	default:
		return text
	}
}

// FlagName returns a flag without its value, and any other word as it is.
func FlagName(word string) string {
	if IsFlag(word) {
		word, _, _ = strings.Cut(word, "=")
	}
	return word
}

// Marks lists the facts about a call that a trigger can ask for.
func Marks(call *model.Call) []string {
	marks := []string{HeadMark(call.Head)}
	for _, file := range Files(call) {
		parts := strings.Split(file, "/")
		for n := 1; n <= min(fileParts, len(parts)); n++ {
			marks = append(marks, FileMark(strings.Join(parts[len(parts)-n:], "/")))
		}
	}

	for _, name := range model.SortedKeys(call.Arguments) {
		value := call.Arguments[name]
		marks = append(marks, ArgumentMark(name))
		if value != model.Elided {
			marks = append(marks, ArgumentMark(name)+" like "+shapeOf(value), ValueMark(name, value), FormMark(name, call.Forms[name]))
		}
	}
	if call.Tool {
		return marks
	}

	for _, program := range Programs(call) {
		marks = append(marks, ProgramMark(program))
	}
	marks = append(marks, formMarks(call)...)
	for _, word := range slices.Concat(call.Words[1:], ListItems(call.Words)) {
		marks = append(marks, WordMark(word))
	}

	for _, variable := range call.Variables {
		marks = append(marks, VariableMark(variable), "variable "+variable)
	}
	if call.Dir != "" {
		marks = append(marks, FolderMark(call.Dir))
	}
	return marks
}

// shapeOf tells made-up values from real ones where their form does: a name in place of an id, an address at the wrong domain.
func shapeOf(value string) string {
	hasDigit := strings.ContainsFunc(value, unicode.IsDigit)
	switch _, domain, isAddress := strings.Cut(value, "@"); {
	case isAddress && !strings.ContainsAny(value, ` "`):
		return "an address at " + domain
	case !strings.ContainsFunc(value, func(r rune) bool { return !unicode.IsDigit(r) }):
		return fmt.Sprintf("a number of %d digits", len(value))
	case hasDigit:
		return "a text with digits"
	default:
		return "a text without digits"
	}
}

// Triggered reports whether a step has a call that one of the triggers describes.
func Triggered(step *model.Step, triggers []model.Trigger) bool {
	return len(TriggeredCalls(step, triggers)) > 0
}

// TriggeredCalls returns the calls of a step that one of the triggers describes.
func TriggeredCalls(step *model.Step, triggers []model.Trigger) []*model.Call {
	if len(triggers) == 0 {
		return nil
	}

	var calls []*model.Call
	var earlier []string
	for i := range step.Calls {
		marks := Marks(&step.Calls[i])
		soFar := slices.Concat(marks, earlier)
		if slices.ContainsFunc(triggers, func(t model.Trigger) bool { return Fits(t, marks, soFar) }) {
			calls = append(calls, &step.Calls[i])
		}
		earlier = append(earlier, HeadMark(step.Calls[i].Head))
	}
	return calls
}

// Fits reports whether a trigger describes a call, given its marks, and those together with the heads of the earlier calls of its script.
func Fits(t model.Trigger, marks, soFar []string) bool {
	for _, mark := range t.Has {
		if !slices.Contains(marks, mark) {
			return false
		}
	}
	return t.Lacks == "" || !slices.Contains(soFar, t.Lacks)
}

// Words returns the distinct words of a text, in lower case. Those of one or two letters are left out.
func Words(text string) []string {
	words := strings.FieldsFunc(strings.ToLower(text), func(r rune) bool { return !unicode.IsLetter(r) })
	return model.Set(slices.DeleteFunc(words, func(word string) bool { return len(word) < 3 })...)
}

// SharesWord reports whether two texts have a word of some weight in common, in the singular or the plural.
func SharesWord(a, b string) bool {
	weighty := func(text string) []string {
		var words []string
		for _, word := range Words(text) {
			if len(word) > 3 && word != "path" && word != "error" {
				words = append(words, strings.TrimSuffix(word, "s"))
			}
		}
		return words
	}
	return model.Overlap(weighty(a), weighty(b))
}
