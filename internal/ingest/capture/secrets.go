package capture

import (
	"slices"
	"strings"

	"github.com/nightlearn/nightlearn/client/wire"
	"github.com/nightlearn/nightlearn/internal/ingest/redact"
	"github.com/nightlearn/nightlearn/internal/model"
)

// A value that is a secret in one place is one throughout its conversation. This file finds and hides such values.

// placeFields say where a run worked. They are left whole, since a run is found by them.
var placeFields = []string{"working_dir", "repository_root", "main_checkout", "conversation_id", "timestamp"}

// HideKnown hides the secrets that the rest of a run's conversation has shown.
func (p *Parsed) HideKnown(known *redact.Known) error {
	if known.IsEmpty() {
		return nil
	}

	record, err := Decode(p.Body)
	if err != nil || !hideInRecord(record, known.Hide) {
		return err
	}

	if p.Body, err = Encode(record); err != nil {
		return err
	}
	p.Record, err = decodeRecord(p.Body)
	return err
}

// hideInRecord changes the texts of a decoded record in place, apart from its ids, and reports whether any changed.
func hideInRecord(record map[string]any, hide func(string) string) (changed bool) {
	for field, value := range record {
		if !slices.Contains(idFields, field) && !slices.Contains(placeFields, field) {
			record[field] = hideIn(value, hide, &changed)
		}
	}
	return changed
}

// hideIn returns a decoded value with each of its texts passed through hide. Lists and objects are changed in place.
func hideIn(value any, hide func(string) string, changed *bool) any {
	switch v := value.(type) {
	case string:
		hidden := hide(v)
		*changed = *changed || hidden != v
		return hidden
	case []any:
		for i, item := range v {
			v[i] = hideIn(item, hide, changed)
		}
	case map[string]any:
		for key, item := range v {
			if !slices.Contains(placeFields, key) {
				v[key] = hideIn(item, hide, changed)
			}
		}
	}
	return value
}

// HideInTurn hides known secrets in a turn that has yet to be sent, and reports whether it had any.
func HideInTurn(turn *model.Record, known *redact.Known) (changed bool) {
	if known.IsEmpty() {
		return false
	}

	inValue := func(value any) any { return hideIn(value, known.HideBare, &changed) }
	inText := func(text *string) { *text = inValue(*text).(string) }

	inValue(turn.Execution.Input)
	turn.Execution.Output = inValue(turn.Execution.Output)
	for i := range turn.Context.Corrections {
		inText(&turn.Context.Corrections[i])
	}
	for i := range turn.Context.Remarks {
		inText(&turn.Context.Remarks[i].Text)
	}

	for i := range turn.Steps {
		step := &turn.Steps[i]
		step.Input, step.Output = inValue(step.Input), inValue(step.Output)
		inText(&step.Error)
		inText(&step.Correction)
		for j := range step.AddedLines {
			inText(&step.AddedLines[j].Text)
		}
	}
	return changed
}

// LearnFromCall notes the secrets in a call's arguments.
func LearnFromCall(known *redact.Known, input any) {
	arguments, _ := input.(map[string]any)

	for name, value := range arguments {
		if text, isText := value.(string); isText {
			if redact.IsSecretField(nameOf(name, arguments), text) {
				known.Add(text)
			}
			LearnFromEnds(known, text)
		}
	}
}

// LearnFromResult notes the secrets in what a command printed, or in a file for secrets that a tool has read.
func LearnFromResult(known *redact.Known, step wire.Step, output string) {
	arguments, _ := step.Input.(map[string]any)
	script := firstText(arguments, "command", "cmd")

	readsSecrets := secretFile.MatchString(fileOf(arguments)) || slices.ContainsFunc(strings.Fields(script), namesSecretFile) || strings.Contains(script, "env")
	if !readsSecrets {
		output, _ = step.Output.(string)
	}
	known.Learn(model.Shorten(output, MaxAddedBytes))
}

func namesSecretFile(word string) bool {
	return strings.ContainsAny(word, "./") && redact.MayNameSecret(word) && secretFile.MatchString(word)
}

// LearnFromEnds notes the secrets near the start and the end of a text, which bounds the time that a long one takes.
func LearnFromEnds(known *redact.Known, text string) {
	const edge = 4 << 10
	if len(text) <= 2*edge {
		known.Learn(text)
		return
	}

	known.Learn(text[:edge])
	known.Learn(text[len(text)-edge:])
}
