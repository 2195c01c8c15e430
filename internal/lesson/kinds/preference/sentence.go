package preference

import (
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/nightlearn/nightlearn/internal/model"
	"github.com/nightlearn/nightlearn/internal/sys/lazyregexp"
)

// Quote describes a preference by the user's own sentence, where no model has put it into other words.
func Quote(sentence string) string { return `The user said: "` + sentence + `"` }

var (
	quoted = lazyregexp.New(`^The user said: "(.+)"\.?$`)
	// askedToWrite matches the start of "add to AGENTS.md: no globals".
	askedToWrite = lazyregexp.New(`(?i)^[^:]{0,60}\b(?:claude|agents|gemini)\.md(?::| that) +(\S)`)
)

// AsRule returns a description as an instruction file would have it. A quotation becomes a sentence of its own.
func AsRule(description string) string {
	found := quoted.FindStringSubmatch(model.OneLine(description))
	if found == nil {
		return model.OneLine(description)
	}

	sentence := askedToWrite.ReplaceAllString(found[1], "$1")
	first, size := utf8.DecodeRuneInString(sentence)
	return string(unicode.ToUpper(first)) + strings.TrimSuffix(sentence[size:], ".") + "."
}
