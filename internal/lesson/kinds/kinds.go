// Package kinds lists the kinds of lesson. Each has a package in this folder, which is its one home.
package kinds

import (
	"context"

	"github.com/nightlearn/nightlearn/internal/lesson/kinds/preference"

	"github.com/nightlearn/nightlearn/internal/lesson/backtest"
	"github.com/nightlearn/nightlearn/internal/lesson/kinds/contrast"
	"github.com/nightlearn/nightlearn/internal/lesson/kinds/correction"
	"github.com/nightlearn/nightlearn/internal/lesson/kinds/kind"
	"github.com/nightlearn/nightlearn/internal/lesson/kinds/practice"
	"github.com/nightlearn/nightlearn/internal/lesson/kinds/recovery"
	"github.com/nightlearn/nightlearn/internal/lesson/kinds/rule"
	"github.com/nightlearn/nightlearn/internal/model"
)

// all is in the order of the search. Practices come last, since what a recovery or a correction advises against is no practice.
var all = []struct {
	name model.Kind
	kind.Kind
}{
	{contrast.Name, contrast.Kind{}},
	{contrast.WarningName, contrast.Warning{}},
	{rule.Name, rule.Kind{}},
	{preference.Name, preference.Kind{}},
	{recovery.Name, recovery.Kind{}},
	{correction.Name, correction.Kind{}},
	{practice.Name, practice.Kind{}},
}

// Of returns the kind of a lesson.
func Of(l *model.Lesson) kind.Kind {
	for _, k := range all {
		if k.name == l.Kind {
			return k.Kind
		}
	}
	return kind.Usual{}
}

// FindAll lets each kind propose its findings to a search, and keeps those that pass the gate.
func FindAll(ctx context.Context, search *kind.Search) (err error) {
	if search.Gate, err = backtest.NewGate(ctx, search.Conversations(), search.MinSupport); err != nil {
		return err
	}

	for _, k := range all {
		earlier := len(search.Found)
		if err := k.Find(ctx, search); err != nil {
			return err
		}

		passed := model.Filter(search.Found[earlier:], func(l *model.Lesson) bool {
			verdict := k.Backtest(l, search.Gate)
			verdict.WriteInto(l)
			return verdict.Passes()
		})
		search.Found = append(search.Found[:earlier], passed...)
	}
	return nil
}

// Check returns an error unless a kind of that name is listed.
func Check(name string) error {
	for _, k := range all {
		if string(k.name) == name {
			return nil
		}
	}
	return model.Errorf(model.ErrInvalid, "kind: %q is no kind of lesson that this version knows", model.Shorten(name, 40))
}
