package model

import "strings"

// SearchWords splits what a person searches for into lower-case words, without the quotes and punctuation around them.
// Text that has nothing else is searched for as it is.
func SearchWords(text string) []string {
	isSeparator := func(r rune) bool { return strings.ContainsRune(" \t\r\n\u00a0\"'`“”‘’", r) }

	var words []string
	for _, field := range strings.FieldsFunc(strings.ToLower(text), isSeparator) {
		if word := strings.Trim(field, ".,:;()[]"); word != "" {
			words = append(words, word)
		}
	}

	if len(words) == 0 {
		return strings.Fields(text)
	}
	return words
}
