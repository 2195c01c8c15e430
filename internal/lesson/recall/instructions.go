package recall

import (
	"slices"
	"strings"

	"github.com/nightlearn/nightlearn/client/wire"
	"github.com/nightlearn/nightlearn/internal/model"
	"github.com/nightlearn/nightlearn/internal/run/feature"
)

// Instructions is the text of the files that an agent loads by itself, such as AGENTS.md, in a form for looking things up.
type Instructions string

// NewInstructions joins the texts of some files.
func NewInstructions(texts ...string) Instructions {
	return Instructions(asWords(strings.Join(texts, " ")))
}

var marksOfProse = strings.NewReplacer("`", " ", `"`, " ", "'", " ", "*", " ", "(", " ", ")", " ", ", ", " ", ". ", " ", ": ", " ", "; ", " ")

// asWords puts a text in lower case, with one space around each of its words and without the punctuation between them.
func asWords(text string) string {
	spaced := strings.Join(strings.Fields(strings.ToLower(text)), " ") + " "
	return " " + strings.Join(strings.Fields(marksOfProse.Replace(spaced)), " ") + " "
}

// Say reports whether the files already tell an agent what a learned lesson would.
func (in Instructions) Say(l *model.Lesson) bool {
	has := func(text string) bool { return strings.Contains(string(in), asWords(text)) }
	if l.Pinned || l.Traits().IsWritten || l.Source == wire.FromPerson {
		return false
	}
	if l.Traits().IsWish && has(l.Description) || slices.ContainsFunc(l.Said, func(q wire.Quotation) bool { return has(q.Text) }) {
		return true
	}

	// A file that names `cargo test` does not say which flag to leave out of it.
	isNews := func(action string) bool {
		command := feature.WithoutPlaceholders(action)
		return !has(command) || slices.Contains(l.When.Commands, command)
	}
	return len(l.Actions) > 0 && !slices.ContainsFunc(l.Actions, isNews)
}
