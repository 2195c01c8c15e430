// Package tombstone knows a forgotten text, run or task again, without keeping it.
package tombstone

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"slices"
	"strings"

	"github.com/nightlearn/nightlearn/client/wire"
	"github.com/nightlearn/nightlearn/internal/db"
	"github.com/nightlearn/nightlearn/internal/model"
	"github.com/nightlearn/nightlearn/internal/sys/lazyregexp"
)

// Kind says what was forgotten.
type Kind string

// The kinds.
const (
	Run  Kind = "run"
	Task Kind = "task"
	Text Kind = "text"
)

const (
	multiplier = 16777619
	// Only the checksum's top bits are kept. That spares most places the digest, and says little about the text.
	droppedBits = 20
)

// Stone stands for one forgotten thing.
type Stone struct {
	Kind   Kind
	Digest string
	// Length and Checksum are a text's, by which it is searched for.
	Length, Checksum int
	// Salt is the name that the project had when the digest was made. It is empty for the present name.
	Salt string
}

// For returns the stones of what a request names.
func For(project string, r wire.ForgetRequest) []Stone {
	switch {
	case r.Text != "":
		return ForText(project, r.Text)
	case r.Task != "":
		return []Stone{ForID(project, Task, r.Task)}
	default:
		return []Stone{ForID(project, Run, r.Run)}
	}
}

// ForID returns the stone of a run or a task.
func ForID(project string, kind Kind, id string) Stone {
	return Stone{Kind: kind, Digest: model.Hash(project, id)}
}

// ForText returns a stone for each spelling of a text.
func ForText(project, text string) (stones []Stone) {
	for _, spelling := range casesOf(text) {
		var sum uint32
		for i := range len(spelling) {
			sum = (sum + uint32(spelling[i])) * multiplier
		}
		stones = append(stones, Stone{Kind: Text, Digest: model.Hash(project, spelling), Length: len(spelling), Checksum: int(sum >> droppedBits)})
	}
	return stones
}

// casesOf returns the spellings of a text in small letters. A Greek word ends in one small sigma if it was written so,
// and in another if it was written in capitals.
func casesOf(text string) []string {
	small := strings.ToLower(text)
	medial := strings.ReplaceAll(small, "ς", "σ")
	final := sigmaAtWordEnd.ReplaceAllString(medial, "ς$1")
	return model.Set(slices.Concat(Spellings(small), Spellings(medial), Spellings(final))...)
}

var sigmaAtWordEnd = lazyregexp.New(`σ(\PL|$)`)

// Spellings returns a text as it stands in a JSON string, and in JSON that is itself in a string.
func Spellings(text string) []string {
	once := escape(text)
	return model.Set(once, escape(once))
}

func escape(text string) string {
	var quoted bytes.Buffer
	encoder := json.NewEncoder(&quoted)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(text); err != nil {
		panic(err) // Every string can be encoded, and a buffer takes every write.
	}
	return quoted.String()[1 : quoted.Len()-len("\"\n")]
}

// Set holds a project's stones.
type Set struct {
	project string
	count   int
	ids     map[Stone]bool
	// salts are those of the ids.
	salts []string
	texts []Stone
}

// NewSet gathers stones.
func NewSet(project string, stones []Stone) Set {
	s := Set{project: project, count: len(stones), ids: map[Stone]bool{}}
	for _, stone := range stones {
		if stone.Kind == Text {
			s.texts = append(s.texts, stone)
		} else {
			s.ids[Stone{Kind: stone.Kind, Digest: stone.Digest}] = true
			s.salts = model.Set(append(s.salts, cmp.Or(stone.Salt, project))...)
		}
	}

	return s
}

// Len returns the number of stones.
func (s Set) Len() int { return s.count }

// Covers reports whether a run is forgotten, or is of a forgotten task, or has a forgotten text in its JSON.
func (s Set) Covers(runID, taskID string, encoded []byte) bool {
	hasID := slices.ContainsFunc(s.salts, func(salt string) bool { return s.ids[ForID(salt, Run, runID)] || s.ids[ForID(salt, Task, taskID)] })
	return hasID || s.HasText(encoded)
}

// HasTexts reports whether any text is forgotten.
func (s Set) HasTexts() bool { return len(s.texts) > 0 }

// otherEscapes are those that some encoders use and Spellings does not.
var otherEscapes = strings.NewReplacer(`\\`, `\\`, `\u003c`, "<", `\u003e`, ">", `\u0026`, "&")

// HasText reports whether some JSON holds a forgotten text, in any case, other than in the name of one of Nightlearn's fields.
func (s Set) HasText(encoded []byte) bool {
	if !s.HasTexts() {
		return false
	}

	lower := otherEscapes.Replace(strings.ToLower(string(encoded)))
	for _, stone := range s.texts {
		if s.finds(stone, lower) && s.finds(stone, anyField().ReplaceAllString(lower, "")) {
			return true
		}
	}
	return false
}

// HasTextIn reports whether one of some plain texts holds a forgotten one.
func (s Set) HasTextIn(texts ...string) bool {
	return s.HasTexts() && slices.ContainsFunc(texts, func(text string) bool { return s.HasText([]byte(escape(text))) })
}

// finds rolls the checksum along the text, as Rabin and Karp's search does.
func (s Set) finds(stone Stone, text string) bool {
	leaving := uint32(1)
	for range stone.Length {
		leaving *= multiplier
	}

	var sum uint32
	for end := 1; end <= len(text); end++ {
		start := end - stone.Length
		if start > 0 {
			sum -= leaving * uint32(text[start-1])
		}
		sum = (sum + uint32(text[end-1])) * multiplier

		if start >= 0 && int(sum>>droppedBits) == stone.Checksum && model.Hash(cmp.Or(stone.Salt, s.project), text[start:end]) == stone.Digest {
			return true
		}
	}

	return false
}

// ErrHoldsForgotten refuses a text that would bring back a forgotten one.
var ErrHoldsForgotten = model.Errorf(model.ErrConflict, "this holds a text that the project has forgotten; leave that text out")

// Refuse returns an error if one of the texts that a caller wants stored holds a forgotten one.
func Refuse(ctx context.Context, p *db.Project, texts ...string) error {
	forgotten, err := LoadTextsAndTasks(ctx, p)
	if err == nil && forgotten.HasTextIn(texts...) {
		return ErrHoldsForgotten
	}
	return err
}
