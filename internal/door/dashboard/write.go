package dashboard

import (
	"cmp"
	"context"
	"net/http"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/nightlearn/nightlearn/client/wire"
	"github.com/nightlearn/nightlearn/internal/door/render"
	"github.com/nightlearn/nightlearn/internal/lesson"
	"github.com/nightlearn/nightlearn/internal/model"
	"github.com/nightlearn/nightlearn/internal/project/access"
)

// These are the limits that the API's schema has.
const maxDescription, maxCommands, maxScope = 2000, 10, 100

// draftOf reads the form for a lesson. Its lists have an item on each line.
func draftOf(r *http.Request) wire.NewPattern {
	text := func(name string) string { return normalise(r.Form.Get(name)) }
	return wire.NewPattern{
		Description: text("description"), Error: text("error"), Actions: linesOf(text("actions")), Avoid: linesOf(text("avoid")),
		AgentTypes: linesOf(text("agentTypes")), TaskTypes: linesOf(text("taskTypes")), Pinned: r.Form.Has("pinned"),
	}
}

// normalise undoes what a browser does to the line ends of a field.
func normalise(text string) string { return strings.TrimSpace(strings.ReplaceAll(text, "\r\n", "\n")) }

func linesOf(text string) []string {
	lines := []string{}
	for line := range strings.Lines(text) {
		line = strings.TrimSpace(line)
		if line != "" {
			lines = append(lines, line)
		}
	}
	return lines
}

func checkDraft(draft wire.NewPattern) error {
	switch {
	case draft.Description == "" && len(draft.Actions)+len(draft.Avoid) == 0:
		return model.Errorf(model.ErrInvalid, "a lesson needs words, a command to run, or a command to avoid")
	case utf8.RuneCountInString(draft.Description) > maxDescription:
		return model.Errorf(model.ErrInvalid, "the words may have at most %d characters", maxDescription)
	case max(len(draft.Actions), len(draft.Avoid)) > maxCommands:
		return model.Errorf(model.ErrInvalid, "a lesson may advise at most %d commands, and avoid as many", maxCommands)
	case max(len(draft.AgentTypes), len(draft.TaskTypes)) > maxScope:
		return model.Errorf(model.ErrInvalid, "a lesson may name at most %d agent types, and as many task types", maxScope)
	default:
		return nil
	}
}

// loadNewLesson fills the form in from a link's query, or with what was typed before a refusal.
func loadNewLesson(_ context.Context, _ *scope, r *http.Request) (data, error) {
	return data{"Draft": draftOf(r)}, nil
}

func addLesson(ctx context.Context, p *scope, r *http.Request) (string, error) {
	draft := draftOf(r)
	if err := checkDraft(draft); err != nil {
		return "", err
	}

	added, err := p.Lessons.Add(ctx, p.Project, draft)
	access.NoteSubject(ctx, added.ID)
	return afterChange(r, added), err
}

// draftFrom fills the form in from a lesson. Of several errors it has the first.
func draftFrom(lesson wire.Pattern) wire.NewPattern {
	return wire.NewPattern{
		Description: cmp.Or(lesson.PlainDescription, lesson.Description), Error: cmp.Or(render.ErrorsOf(lesson)...),
		Actions: lesson.Actions, Avoid: lesson.Avoid, AgentTypes: lesson.AgentTypes, TaskTypes: lesson.TaskTypes,
	}
}

func loadLessonToEdit(ctx context.Context, p *scope, r *http.Request) (data, error) {
	lesson, err := lesson.Show(ctx, p.Project, r.PathValue("id"))

	draft := draftFrom(lesson)
	if r.Method == http.MethodPost {
		draft = draftOf(r)
	}
	return data{"Lesson": lesson, "Draft": draft, "Errors": render.ErrorsOf(lesson)}, err
}

// editLesson sends only the fields that were changed, so that a lesson keeps the conditions that the form does not show.
func editLesson(ctx context.Context, p *scope, r *http.Request) (string, error) {
	lesson, errLesson := lesson.Show(ctx, p.Project, r.PathValue("id"))
	version, errVersion := versionOf(r)
	old := draftFrom(lesson)
	typed := draftOf(r)
	if err := cmp.Or(errLesson, errVersion, checkDraft(typed)); err != nil {
		return "", err
	}

	changed, err := p.Lessons.Amend(ctx, p.Project, lesson.ID, wire.PatternEdit{
		Description: textIfChanged(old.Description, typed.Description), Error: textIfChanged(old.Error, typed.Error),
		Actions: listIfChanged(old.Actions, typed.Actions), Avoid: listIfChanged(old.Avoid, typed.Avoid),
		AgentTypes: listIfChanged(old.AgentTypes, typed.AgentTypes), TaskTypes: listIfChanged(old.TaskTypes, typed.TaskTypes),
		Reason: model.Shorten(normalise(r.Form.Get("reason")), maxReason), IfVersion: version,
	})
	return afterChange(r, changed), err
}

func textIfChanged(old, typed string) *string {
	if normalise(old) == typed {
		return nil
	}
	return &typed
}

func listIfChanged(old, typed []string) *[]string {
	if slices.Equal(linesOf(strings.Join(old, "\n")), typed) {
		return nil
	}
	return &typed
}
