package dashboard

import (
	"cmp"
	"context"
	"net/http"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/nightlearn/nightlearn/client/wire"
	"github.com/nightlearn/nightlearn/internal/lesson"
	"github.com/nightlearn/nightlearn/internal/lesson/check"
	"github.com/nightlearn/nightlearn/internal/model"
	"github.com/nightlearn/nightlearn/internal/project/access"
)

// checkForm is one check as the editor has it. Its lists have a glob on each line.
type checkForm struct {
	// Kind is one of checkKinds. Without one, the form gives no check.
	Kind, Command, Paths, Adds, Edit, Before string
}

// checkKind is a choice in the editor.
type checkKind struct{ Name, Label string }

var checkKinds = []checkKind{
	{"", "No check"},
	{"never-run", "Never run a command"},
	{"never-edit", "Never edit some files, or add some lines"},
	{"must-run", "After an edit, run a command"},
	{"must-edit", "After an edit, also edit other files"},
}

func formOf(c wire.Check) checkForm {
	if never := c.Never; never != nil {
		kind := map[bool]string{true: "never-run", false: "never-edit"}[never.Command != ""]
		return checkForm{Kind: kind, Command: never.Command, Paths: strings.Join(never.Paths, "\n"), Adds: never.Adds}
	}

	owed := c.Require
	kind := map[bool]string{true: "must-run", false: "must-edit"}[owed.Command != ""]
	return checkForm{Kind: kind, Command: owed.Command, Paths: strings.Join(owed.Paths, "\n"), Edit: strings.Join(owed.Edit, "\n"), Before: string(owed.Before)}
}

// formsOf leaves out those of no kind. Each form sends all of its fields, also the hidden ones.
func formsOf(r *http.Request) (forms []checkForm) {
	for i, kind := range r.Form["kind"] {
		field := func(name string) string {
			if i >= len(r.Form[name]) {
				return ""
			}
			return r.Form[name][i]
		}

		if kind != "" {
			forms = append(forms, checkForm{kind, field("command"), field("paths"), field("adds"), field("edit"), field("before")})
		}
	}
	return forms
}

func checksOf(forms []checkForm) []wire.Check {
	checks := make([]wire.Check, len(forms))
	for i, f := range forms {
		switch f.Kind {
		case "never-run":
			checks[i].Never = &wire.Never{Command: f.Command}
		case "never-edit":
			checks[i].Never = &wire.Never{Paths: linesOf(f.Paths), Adds: f.Adds}
		case "must-run":
			checks[i].Require = &wire.Require{Paths: linesOf(f.Paths), Command: f.Command, Before: wire.Deadline(f.Before)}
		case "must-edit":
			checks[i].Require = &wire.Require{Paths: linesOf(f.Paths), Edit: linesOf(f.Edit), Before: wire.Deadline(f.Before)}
		}
	}
	return checks
}

// loadChecks shows the editor with the backtest of what it holds: a lesson's checks at first, and then what was typed. It stores nothing.
func loadChecks(ctx context.Context, p *scope, r *http.Request) (data, error) {
	d := data{"Kinds": checkKinds}
	forms := formsOf(r)

	var writtenAt *time.Time
	if id := r.PathValue("id"); id != "" {
		l, err := lesson.Show(ctx, p.Project, id)
		if err != nil {
			return nil, err
		}

		d["Lesson"], writtenAt = l, cmp.Or(l.File, &wire.RuleFile{}).WrittenAt
		for i := 0; i < len(l.Checks) && !r.Form.Has("kind"); i++ {
			forms = append(forms, formOf(l.Checks[i]))
		}
	}

	d["Forms"] = append(forms, make([]checkForm, min(1, max(0, check.MaxPerLesson-len(forms))))...)
	if len(forms) == 0 {
		return d, nil
	}

	checks := checksOf(forms)
	backtest, err := p.Rules.Try(ctx, p.Project, checks, writtenAt)
	d["Checks"], d["Backtest"] = checks, backtest
	return d, err
}

func saveChecks(ctx context.Context, p *scope, r *http.Request) (string, error) {
	version, err := versionOf(r)
	if err != nil {
		return "", err
	}

	changed, err := p.Lessons.Amend(ctx, p.Project, r.PathValue("id"), wire.PatternEdit{Checks: new(checksOf(formsOf(r))), IfVersion: version})
	return afterChange(r, changed), err
}

func addRule(ctx context.Context, p *scope, r *http.Request) (string, error) {
	draft := wire.NewPattern{Description: normalise(r.Form.Get("description")), Checks: checksOf(formsOf(r))}
	switch {
	case len(draft.Checks) == 0:
		return "", model.Errorf(model.ErrInvalid, "choose what the check is for")
	case utf8.RuneCountInString(draft.Description) > maxDescription:
		return "", model.Errorf(model.ErrInvalid, "the words may have at most %d characters", maxDescription)
	}

	added, err := p.Lessons.Add(ctx, p.Project, draft)
	access.NoteSubject(ctx, added.ID)
	return afterChange(r, added), err
}
