package dashboard

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/nightlearn/nightlearn/internal/run/typed"

	"github.com/nightlearn/nightlearn/client/wire"
	"github.com/nightlearn/nightlearn/internal/db"
	"github.com/nightlearn/nightlearn/internal/door/render"
	"github.com/nightlearn/nightlearn/internal/lesson/serving"
	"github.com/nightlearn/nightlearn/internal/model"
)

// step is one step of a run, as its page shows it.
type step struct {
	Number int
	Tool   string
	// Subject is its command, or what it worked on. Arguments has the rest of its input.
	Subject, Arguments string
	// State is "failed", "findings", "refused", "stopped", "unknown" or empty.
	State string
	// Output is the error of a step that failed, and ErrorID names that among the recurring ones.
	Output, ErrorID string
	Correction      string
	// Facts are its folder, its time and the size of its result, as far as they are known.
	Facts string
	Added []wire.Addition
	// Remarks are what the user typed between this step and the next.
	Remarks []string
	// Mark says what the step is to the lesson that the visitor came from.
	Mark string
}

func loadRun(ctx context.Context, p *scope, r *http.Request) (data, error) {
	story, err := serving.StoryOf(ctx, p.Project, r.PathValue("id"))
	if err != nil {
		return nil, err
	}

	steps := stepsOf(story)
	task, input := splitInput(story.Experience.Execution.Input, "task", "prompt", "description", "question", "query")
	firstLine, _, _ := strings.Cut(strings.TrimSpace(cmp.Or(typed.Title(task), task)), "\n")
	heading := model.Shorten(cmp.Or(strings.TrimSpace(firstLine), story.Run.Text, "A run that does not give its task"), 160)
	d := data{
		"Title": model.Shorten(heading, 60), "Heading": heading, "Story": story, "Steps": steps,
		"Task": strings.TrimSpace(task), "Input": input, "Output": textOf(story.Experience.Execution.Output),
		"EarlyRemarks": remarksAfter(story.Experience, 0), "Tokens": tokensOf(story.Experience.Outcome),
		"StoredTurns": 1, "InTurn": func(runID string) string { return map[bool]string{false: " of another turn"}[runID == story.Run.ID] },
		"Trouble": model.Filter(steps, func(s step) bool { return s.State != "" && s.State != "unknown" }),
	}

	d["Starter"], d["StarterID"], _ = strings.Cut(story.Experience.Context.StartedBy, ":")

	d["Turn"], err = turnOf(ctx, p, story.Run)
	if err != nil || r.Form.Get("lesson") == "" {
		return d, err
	}

	lesson, sighting, err := serving.Locate(ctx, p.Project, story.Run, r.Form.Get("lesson"))
	if errors.Is(err, model.ErrNotFound) { // The run is still worth seeing.
		return d, nil
	}

	if sighting.ErrorStep > 0 {
		steps[sighting.ErrorStep-1].Mark = "the lesson's error"
	}
	if sighting.ActionStep > 0 {
		steps[sighting.ActionStep-1].Mark = "what the lesson advises"
	}

	d["Lesson"] = lesson
	d["Sighting"] = sighting
	return d, err
}

// turn is a run's place in its conversation. A prompt such as "yes" means nothing without the run before it.
type turn struct {
	Number, Of     int
	Earlier, Later string
}

// turnOf returns nil for a run that stands alone.
func turnOf(ctx context.Context, p *scope, run *model.Run) (*turn, error) {
	const longestConversation = 1000
	if run.Conversation == "" {
		return nil, nil
	}

	list, err := p.Runs.List(ctx, p.Project, db.Window{Limit: longestConversation}, wire.RunFilter{ConversationID: run.Conversation})
	runs := list.Items
	slices.Reverse(runs)

	at := slices.IndexFunc(runs, func(other wire.RunOutline) bool { return other.ID == run.ID })
	if at < 0 || len(runs) == 1 {
		return nil, err
	}

	t := &turn{Number: at + 1, Of: len(runs)}
	if at > 0 {
		t.Earlier = runs[at-1].ID
	}
	if at+1 < len(runs) {
		t.Later = runs[at+1].ID
	}
	return t, err
}

func stepsOf(story serving.RunStory) []step {
	steps := make([]step, len(story.Experience.Steps))
	for i, recorded := range story.Experience.Steps {
		s := step{Number: i + 1, Tool: recorded.Action, Output: cmp.Or(recorded.Error, textOf(recorded.Output)), Correction: recorded.Correction}
		s.Subject, s.Arguments = splitInput(recorded.Input, "command", "cmd", "file_path", "filePath", "pattern", "path", "query", "url", "description")
		if dir := story.Run.Dir; dir != "" && !strings.ContainsAny(s.Subject, " \n") {
			s.Subject = strings.TrimPrefix(s.Subject, dir+"/")
		}

		// Only the first steps of a very long run are read for failures that their outputs show.
		isRead := i < len(story.Run.Steps)
		switch {
		case recorded.Result == wire.StepRefused:
			s.State = "refused"
		case recorded.Result == wire.StepStopped:
			s.State = "stopped"
		case isRead && story.Run.Steps[i].Failed && story.Run.Steps[i].Finding:
			s.State = "findings"
		case recorded.Error != "", isRead && story.Run.Steps[i].Failed:
			s.State = "failed"
		case recorded.Result == wire.StepUnknown:
			s.State = "unknown"
		}

		s.Facts = factsOf(recorded)
		s.Added = recorded.AddedLines
		s.Remarks = remarksAfter(story.Experience, s.Number)
		s.ErrorID = story.RecurringErrors[s.Number]
		steps[i] = s
	}

	return steps
}

// modelTokens is a row of a run's table of tokens.
type modelTokens struct {
	Model                                          string
	Requests, Input, CacheWrite, CacheRead, Output int
}

func tokensOf(outcome wire.Outcome) (rows []modelTokens) {
	for _, name := range model.SortedKeys(outcome.TokensByModel) {
		used := outcome.TokensByModel[name]
		rows = append(rows, modelTokens{name, int(used.Requests), int(used.Input), int(used.CacheWrite), int(used.CacheRead), int(used.Output)})
	}
	return rows
}

func factsOf(recorded wire.Step) string {
	var facts []string
	if recorded.WorkingDir != "" {
		facts = append(facts, "in "+recorded.WorkingDir)
	}

	switch took := render.Amount(wire.Milliseconds, &recorded.Duration); {
	case recorded.MayIncludeWait:
		facts = append(facts, "at most "+took)
	case recorded.Duration > 0:
		facts = append(facts, took)
	}

	if recorded.ResultBytes > 0 {
		facts = append(facts, "returned "+count(int(recorded.ResultBytes), "byte"))
	}
	return strings.Join(facts, " · ")
}

// remarksAfter returns what the user typed after some number of steps. The last step also gets those that claim a later place.
func remarksAfter(run *model.Record, steps int) (texts []string) {
	for _, remark := range run.Context.Remarks {
		if min(remark.AfterSteps, len(run.Steps)) == steps {
			texts = append(texts, remark.Text)
		}
	}
	return texts
}

// splitInput returns the first of the named fields that is text, and the other fields on a line each. Any other input is all subject.
func splitInput(input any, names ...string) (subject, rest string) {
	fields, isObject := input.(map[string]any)
	if !isObject {
		return textOf(input), ""
	}

	isText := func(name string) bool {
		text, _ := fields[name].(string)
		return text != ""
	}

	main := ""
	if at := slices.IndexFunc(names, isText); at >= 0 {
		main = names[at]
		subject = textOf(fields[main])
	}

	var lines []string
	for _, name := range model.SortedKeys(fields) {
		if name != main || subject == "" {
			lines = append(lines, name+": "+textOf(fields[name]))
		}
	}
	return subject, strings.Join(lines, "\n")
}

// textOf spells a JSON value for reading. Null is empty.
func textOf(value any) string {
	switch value := value.(type) {
	case nil:
		return ""
	case string:
		return value
	}

	var text strings.Builder
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	if encoder.Encode(value) != nil {
		return fmt.Sprint(value)
	}
	return strings.TrimSpace(text.String())
}
