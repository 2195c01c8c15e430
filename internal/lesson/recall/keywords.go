package recall

import (
	"slices"
	"strings"

	"github.com/nightlearn/nightlearn/internal/lesson/kinds"
	"github.com/nightlearn/nightlearn/internal/model"
	"github.com/nightlearn/nightlearn/internal/run/feature"
	"github.com/nightlearn/nightlearn/internal/sys/lazyregexp"
)

var (
	placeholder = lazyregexp.New(`<[a-z]+>|\[REDACTED\]`)
	// Only these characters are written the same in a command and in the JSON that quotes it.
	plainWord = lazyregexp.New(`[a-z0-9]+`)
)

// Keywords returns lists of lower-case words, by which a hook can pass over most calls without reading them. A lesson can be told
// before a call only if the call has all words of one list in before. The same holds after it, for the call with its output.
func Keywords(lessons []*model.Lesson) (before, after [][]string) {
	for _, l := range lessons {
		for _, trigger := range l.When.Triggers {
			var texts []string
			for _, mark := range trigger.Has {
				texts = append(texts, feature.LiteralOf(mark))
			}

			before = append(before, wordsOf(texts...))
			after = append(after, wordsOf(texts...))
		}

		if kinds.Of(l).WarnsOfAvoided(l) {
			for _, action := range l.Avoid {
				before = append(before, wordsOf(feature.ProgramOf(action)))
			}
		}

		for _, signature := range l.When.Errors {
			after = append(after, wordsOf(signature))
		}
	}
	return distinct(before), distinct(after)
}

func wordsOf(texts ...string) []string {
	text := placeholder.ReplaceAllString(strings.Join(texts, " "), " ")
	return model.NotNil(model.Set(plainWord.FindAllString(strings.ToLower(text), -1)...))
}

func distinct(lists [][]string) [][]string {
	slices.SortFunc(lists, slices.Compare)
	return slices.CompactFunc(lists, slices.Equal)
}
