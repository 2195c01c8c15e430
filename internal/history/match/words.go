// Package match turns runs and questions into words, and finds the place in a run that answers a question.
package match

import (
	"cmp"
	"path"
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/nightlearn/nightlearn/client/wire"
	"github.com/nightlearn/nightlearn/internal/ingest/capture"
	"github.com/nightlearn/nightlearn/internal/model"
	"github.com/nightlearn/nightlearn/internal/run/feature"
	"github.com/nightlearn/nightlearn/internal/run/trail"
	"github.com/nightlearn/nightlearn/internal/run/typed"
)

const (
	// maxWords bounds a run's searchable text, and maxCommand that of one command, in bytes.
	maxWords, maxCommand = 100_000, 600
	// A longer word is cut, in a run and in a question alike.
	maxWord = 48
)

// Words splits a text at all but its letters and digits. In a script without spaces, each pair of characters is a word.
func Words(text string) (words []string) {
	isUnspaced := func(r rune) bool {
		return r > unicode.MaxLatin1 && unicode.In(r, unicode.Han, unicode.Hiragana, unicode.Katakana, unicode.Thai) || r == 'ー'
	}

	for word := range strings.FieldsFuncSeq(strings.ToLower(text), func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsNumber(r) && !unicode.IsMark(r) }) {
		for word != "" {
			end := strings.IndexFunc(word, isUnspaced)
			if end != 0 {
				end = cmp.Or(max(0, end), len(word))
				words, word = append(words, strings.ToValidUTF8(word[:min(end, maxWord)], "")), word[end:]
				continue
			}

			end = cmp.Or(max(0, strings.IndexFunc(word, func(r rune) bool { return !isUnspaced(r) })), len(word))
			letters := []rune(word[:end])
			for i := range max(1, len(letters)-1) {
				words = append(words, string(letters[i:min(i+2, len(letters))]))
			}
			word = word[end:]
		}
	}
	return words
}

// These marks start the words that stand for a whole command, or for the end of a file's path. No other word has them.
const (
	commandMark = "$"

	// EditMark and ReadMark are for a path from the repository's top.
	EditMark = "+"
	ReadMark = "<"

	// EditedTailMark and ReadTailMark are for any path with that end.
	EditedTailMark = "*"
	ReadTailMark   = "?"
)

// CommandWord stands for a whole command, whose own words may each be in any run.
func CommandWord(command string) string {
	return commandMark + shortHash(strings.Join(Words(command), " "))
}

// FileWord stands for a file.
func FileWord(mark, file string) string { return mark + shortHash(path.Clean(file)) }

func shortHash(text string) string {
	const digits = 10
	return model.Hash(text)[:digits]
}

// Entry is a run as a search sees it.
type Entry struct {
	RunID, Task, Title string
	At                 time.Time
	// Words has a space before and after each.
	Words string
}

// EntryOf reads a run's ids, prompt, final reply, files, commands and errors.
func EntryOf(record *model.Record, t *trail.Trail) Entry {
	e := Entry{RunID: record.ID, Task: t.Task, At: record.Timestamp}
	if t.Conversation == t.Task || t.Conversation == "" {
		e.Title = typed.Title(promptOf(record))
	}

	lines := []string{strings.Join(markedWords(record, t), " ")}
	for _, place := range placesOf(record) {
		lines = append(lines, strings.Join(Words(place.Text), " "))
	}

	var words strings.Builder
	seen := map[string]bool{"": true}
	for _, line := range append([]string{strings.Join(Words(record.ID+" "+record.TaskID), " ")}, lines...) {
		if !seen[line] && words.Len()+len(line) <= maxWords {
			seen[line] = true
			words.WriteString(" " + line)
		}
	}
	e.Words = words.String() + " "
	return e
}

func promptOf(record *model.Record) string {
	prompt, isText := record.Execution.Input["task"].(string)
	if !isText {
		prompt, _ = feature.Input(record.Execution.Input)
	}
	return prompt
}

// placesOf has a run's texts in the order in which they are worth showing.
func placesOf(record *model.Record) (places []wire.RunMatch) {
	places = append(places, wire.RunMatch{In: "prompt", Text: promptOf(record)})
	for _, remark := range record.Context.Remarks {
		places = append(places, wire.RunMatch{In: "prompt", Text: remark.Text})
	}
	for _, failure := range record.Context.ErrorsEncountered {
		places = append(places, wire.RunMatch{In: "error", Text: failure})
	}
	for _, decision := range record.Context.DecisionsMade {
		places = append(places, wire.RunMatch{In: "command", Text: decision})
	}
	if reply, isText := record.Execution.Output.(string); isText {
		places = append(places, wire.RunMatch{In: "reply", Text: reply})
	}

	for i, step := range record.Steps {
		command, isCommand := capture.CommandOf(step)
		if !isCommand {
			command = step.Action
		}
		places = append(places, wire.RunMatch{In: "command", Step: i + 1, Text: model.Shorten(command, maxCommand)})
		if failure := feature.Judged(step).Error; failure != "" {
			places = append(places, wire.RunMatch{In: "error", Step: i + 1, Text: failure})
		}
	}
	return places
}

func markedWords(record *model.Record, t *trail.Trail) (words []string) {
	addFile := func(file, mark, tailMark string) {
		name, _ := t.Name(file)
		words = append(words, FileWord(mark, name), FileWord(tailMark, path.Base(file)), FileWord(tailMark, Tail(file)))
	}

	for _, deed := range t.Deeds {
		if deed.Kind == trail.Command {
			words = append(words, CommandWord(deed.Spellings[0]))
		}
		if deed.Kind == trail.Edit && !deed.Failed {
			addFile(deed.File, EditMark, EditedTailMark)
		}
	}
	for _, step := range record.Steps {
		for _, file := range trail.FilesRead(step, feature.ScriptCommands(step), t.Dir) {
			addFile(file, ReadMark, ReadTailMark)
		}
	}
	return slices.Compact(slices.Sorted(slices.Values(words)))
}

// Tail is the end of a path by which it is found when the top of its repository was not recorded.
func Tail(file string) string { return path.Join(path.Base(path.Dir(file)), path.Base(file)) }
