package shell

import (
	"path"
	"slices"
	"strings"

	"github.com/nightlearn/nightlearn/internal/sys/lazyregexp"
)

var assignment = lazyregexp.New(`^[A-Za-z_]\w*=`)

// wrapper is a program that starts another, and changes nothing about what that one does.
type wrapper struct {
	// valued are its flags that take the next word.
	valued []string
	// operands counts its own arguments, which come before the wrapped program.
	operands int
}

var wrappers = map[string]wrapper{
	"env":      {valued: []string{"-u", "-C"}},
	"timeout":  {valued: []string{"-s", "-k", "--signal", "--kill-after"}, operands: 1},
	"gtimeout": {valued: []string{"-s", "-k", "--signal", "--kill-after"}, operands: 1},
	"nice":     {valued: []string{"-n"}},
	"time":     {valued: []string{"-f", "-o"}},
	"stdbuf":   {},
	"nohup":    {},
	"exec":     {},
}

// unwrap separates a command's variables, and the names of its wrappers, from its own words.
func unwrap(words []string) (variables, wrapperNames, rest []string) {
	for len(words) > 0 {
		if assignment.MatchString(words[0]) {
			variables = append(variables, words[0])
			words = words[1:]
			continue
		}

		w, isWrapper := wrappers[path.Base(words[0])]
		if !isWrapper {
			break
		}

		wrapped := w.skip(words[1:])
		if len(wrapped) == 0 {
			break
		}
		wrapperNames = append(wrapperNames, words[0])
		words = wrapped
	}
	return variables, wrapperNames, words
}

// skip returns what follows the wrapper's own flags and operands.
func (w wrapper) skip(words []string) []string {
	own := 0
	for own < len(words) && strings.HasPrefix(words[own], "-") {
		if slices.Contains(w.valued, words[own]) {
			own++
		}
		own++
	}
	return words[min(own+w.operands, len(words)):]
}

var scriptFlag = lazyregexp.New(`^-[a-z]*c$`)

// innerScript returns the script of a command such as `bash -lc 'make test'`.
func innerScript(words []string) (script string, found bool) {
	isShell := slices.Contains([]string{"sh", "bash", "zsh", "dash"}, path.Base(words[0]))
	if !isShell || len(words) != 3 || !scriptFlag.MatchString(words[1]) {
		return "", false
	}
	return Unquote(words[2]), true
}

var escapes = strings.NewReplacer(`\"`, `"`, `\$`, `$`, `\\`, `\`, "\\`", "`")

// Unquote removes the quotes around a whole word. It expands nothing.
func Unquote(word string) string {
	if len(word) < 2 || word[0] != word[len(word)-1] {
		return word
	}

	switch inner := word[1 : len(word)-1]; word[0] {
	case '\'':
		return strings.ReplaceAll(inner, `'\''`, `'`)
	case '"':
		return escapes.Replace(inner)
	default:
		return word
	}
}
