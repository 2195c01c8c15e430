package lifecycle

import (
	"bytes"
	"encoding/json"
	"errors"
	"slices"

	"github.com/nightlearn/nightlearn/internal/model"
)

// Baseline holds lessons, by id, as they were before a ledger changed them.
type Baseline map[string]baseLesson

type baseLesson struct {
	version int
	encoded json.RawMessage
}

// NewBaseline copies the lessons.
func NewBaseline(lessons []*model.Lesson) (Baseline, error) {
	baseline := make(Baseline, len(lessons))
	for _, l := range lessons {
		encoded, err := json.Marshal(l)
		if err != nil {
			return nil, err
		}
		baseline[l.ID] = baseLesson{version: l.Version, encoded: encoded}
	}
	return baseline, nil
}

// Rebase reconciles the ledger with lessons that someone else has stored since the baseline.
//
// A decision, which makes a new version, overrules what the ledger did to that lesson. Evidence, such as a vote, is kept
// together with the ledger's changes. It returns how many lessons were overruled.
func (g *Ledger) Rebase(baseline Baseline, stored []*model.Lesson) (overruled int, err error) {
	for _, theirs := range stored {
		ours := g.byID[theirs.ID]
		if ours == nil || !g.touched[ours] {
			continue
		}

		base, known := baseline[theirs.ID]
		if !known || base.version != theirs.Version {
			*ours = *theirs
			delete(g.touched, ours)
			g.Versions = slices.DeleteFunc(g.Versions, func(version *model.Lesson) bool { return version.ID == ours.ID })
			overruled++
			continue
		}

		merged, err := mergeLesson(base.encoded, ours, theirs)
		if err != nil {
			return overruled, err
		}
		*ours = merged
		g.touch(ours)
	}
	return overruled, nil
}

func mergeLesson(base json.RawMessage, ours, theirs *model.Lesson) (model.Lesson, error) {
	var merged model.Lesson

	encodedOurs, errOurs := json.Marshal(ours)
	encodedTheirs, errTheirs := json.Marshal(theirs)
	if err := errors.Join(errOurs, errTheirs); err != nil {
		return merged, err
	}

	encoded, err := mergeJSON(base, encodedOurs, encodedTheirs)
	if err != nil {
		return merged, err
	}
	err = json.Unmarshal(encoded, &merged)
	return merged, err
}

// mergeJSON takes each field from the side that changed it, and from theirs where both did. An absent value is nil.
func mergeJSON(base, ours, theirs json.RawMessage) (json.RawMessage, error) {
	if bytes.Equal(base, theirs) {
		return ours, nil
	}

	isObject := func(value json.RawMessage) bool { return bytes.HasPrefix(value, []byte("{")) }
	if !isObject(ours) || !isObject(theirs) {
		return theirs, nil
	}
	if !isObject(base) {
		base = json.RawMessage("{}")
	}

	var baseFields, ourFields, theirFields map[string]json.RawMessage
	err := errors.Join(json.Unmarshal(base, &baseFields), json.Unmarshal(ours, &ourFields), json.Unmarshal(theirs, &theirFields))
	if err != nil {
		return nil, err
	}

	merged := map[string]json.RawMessage{}
	for _, name := range slices.Concat(model.SortedKeys(ourFields), model.SortedKeys(theirFields)) {
		value, err := mergeJSON(baseFields[name], ourFields[name], theirFields[name])
		if err != nil {
			return nil, err
		}
		if value != nil {
			merged[name] = value
		}
	}

	return json.Marshal(merged)
}
