package mining

import (
	"fmt"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/nightlearn/nightlearn/internal/model"
	"github.com/nightlearn/nightlearn/internal/sys/lazyregexp"
)

// Scoped puts a lesson's scope before the rest of a sentence, and starts it with a capital.
func Scoped(l *model.Lesson, rest string) string {
	var parts []string
	if len(l.TaskTypes) > 0 {
		parts = append(parts, "in "+List(asNames(l.TaskTypes)))
	}
	if folders := l.When.Folders; len(folders) > 0 && !slices.Contains(folders, ".") {
		parts = append(parts, "in "+List(asCode(folders)))
	}
	if len(l.AgentTypes) > 0 {
		parts = append(parts, "for "+List(asNames(l.AgentTypes)))
	}
	if l.When.Attribute != "" {
		parts = append(parts, "when "+l.When.AttributeWords())
	}

	if l.When.Topic != "" {
		parts = append(parts, "on tasks about "+l.When.TopicLabel)
	}

	text := strings.Join(append(parts, rest), ", ")
	first, size := utf8.DecodeRuneInString(text)
	return string(unicode.ToUpper(first)) + text[size:]
}

// plainName is a name that cannot be taken for a sentence.
var plainName = lazyregexp.New(`^[\pL\pN_./:+#-]{1,64}(?: [\pL\pN_/+#-]{1,32}){0,3}$`)

// asNames quotes and bounds those of the names that are not plain, since runs may put any text there.
func asNames(names []string) []string {
	const length = 80

	worded := make([]string, len(names))
	for i, name := range names {
		worded[i] = name
		if name != "" && !plainName.MatchString(name) {
			worded[i] = Quote(model.Shorten(name, length))
		}
	}
	return worded
}

func asCode(names []string) []string {
	marked := make([]string, len(names))
	for i, name := range names {
		marked[i] = Code(name)
	}
	return marked
}

// List joins names as a sentence does, and counts those past the first few.
func List(names []string) string {
	const most = 4

	switch n := len(names); {
	case n == 1:
		return names[0]
	case n > most:
		return fmt.Sprintf("%s and %d more", strings.Join(names[:most-1], ", "), n-most+1)
	default:
		return strings.Join(names[:n-1], ", ") + " and " + names[n-1]
	}
}

// Code marks a command or a name. Nothing in it can end the mark.
func Code(text string) string { return "`" + strings.ReplaceAll(model.OneLine(text), "`", "'") + "`" }

var innerQuotes = strings.NewReplacer(`"`, "'", "`", "'")

// Quote marks someone else's words as such. Nothing in them can end the quotation.
func Quote(text string) string { return `"` + innerQuotes.Replace(model.OneLine(text)) + `"` }

// QuoteError quotes the start of a signature, with an ellipsis for each part that varies.
func QuoteError(signature string) string {
	const length = 150
	return Quote(model.Shorten(strings.TrimSuffix(model.ErrorWords(signature), "."), length))
}
