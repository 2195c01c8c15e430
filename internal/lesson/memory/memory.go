// Package memory keeps the notes that agents store under a key, and turns a note into a lesson on request.
package memory

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/nightlearn/nightlearn/client/wire"
	"github.com/nightlearn/nightlearn/internal/db"
	"github.com/nightlearn/nightlearn/internal/embedding"
	"github.com/nightlearn/nightlearn/internal/ingest/capture"
	"github.com/nightlearn/nightlearn/internal/lesson"
	"github.com/nightlearn/nightlearn/internal/lesson/lifecycle"
	"github.com/nightlearn/nightlearn/internal/model"
	"github.com/nightlearn/nightlearn/internal/project/access"
	"github.com/nightlearn/nightlearn/internal/project/table"
	"github.com/nightlearn/nightlearn/internal/project/tombstone"
)

const (
	// leastNoteSimilarity is the cosine from which a note is about a query.
	leastNoteSimilarity = 0.3
	// maxNoteText is how much of a note its meaning is taken from.
	maxNoteText = 1000
	// notesPerSearch is how many notes a search embeds, of those that have no vector from this embedder.
	notesPerSearch = 200

	// A note's lesson has the limits of a NewPattern.
	maxNoteDescription, maxNoteActions, maxNoteScope = 2000, 10, 100
)

// Service is safe for concurrent use.
type Service struct {
	Lessons  *lesson.Service
	Embedder *embedding.Cached
}

// Remember stores an agent's note, without its secrets. With Persist, it also makes a lesson of it.
func (s *Service) Remember(ctx context.Context, p *db.Project, m wire.Memory) (wire.Memory, error) {
	note := wire.Memory{AgentID: capture.CleanID(m.AgentID), Namespace: cmp.Or(m.Namespace, "private"), Persist: m.Persist}
	// Under its key, a value is redacted as any other field of that name would be.
	for key, value := range capture.CleanObject(map[string]any{m.Key: m.Value}) {
		note.Key, note.Value = key, value
	}

	value, err := capture.Encode(note.Value)
	if err != nil {
		return m, err
	}

	if err := tombstone.Refuse(ctx, p, note.AgentID, note.Namespace, note.Key, gjson.ParseBytes(value).String()); err != nil {
		return m, err
	}

	hadLesson, err := hasLessonFor(ctx, p, note)
	if err != nil {
		return m, err
	}
	if note.Persist || hadLesson {
		note, err = s.rememberWithLesson(ctx, p, note, value)
	} else {
		note, err = saveNote(ctx, p, note, value)
	}

	if err != nil {
		return m, err
	}
	return note, s.embedNotes(ctx, p, 1)
}

// rememberWithLesson stores a note, and brings its lesson in line with it. A note that cannot be a lesson is kept all the same.
func (s *Service) rememberWithLesson(ctx context.Context, p *db.Project, m wire.Memory, value []byte) (stored wire.Memory, err error) {
	var advice *model.Lesson
	var refusal error
	if m.Persist {
		advice, refusal = s.adviceIn(ctx, p, value)
	}
	if refusal != nil && !errors.Is(refusal, model.ErrInvalid) {
		return m, refusal
	}

	caller, _ := access.CallerOf(ctx)
	note := lifecycle.Note{ID: model.Hash(m.Namespace, m.AgentID, m.Key), AgentID: m.AgentID, MayCurate: caller.May(p.Name, wire.ScopeCurate)}

	err = s.Lessons.Edit(ctx, p, func(e lesson.Editing) error {
		l, errNote := e.FollowNote(note, advice, e.Night)
		if l != nil {
			m.PatternID = l.ID
		}

		stored, err = saveNote(ctx, e.Tx, m, value)
		stored.Notice = noticeOf(l, cmp.Or(refusal, errNote))
		return err
	})
	return stored, err
}

func noticeOf(l *model.Lesson, refusal error) string {
	switch {
	case refusal != nil:
		return "The note is stored, but it is no lesson: " + refusal.Error() + "."
	case l == nil:
		return ""
	case l.Status.Served():
		return fmt.Sprintf("Recall serves it as lesson %s, whose status is %s.", l.ID, l.Status)
	default:
		return fmt.Sprintf("It is lesson %s, whose status is %s, so recall does not serve it until a person says so.", l.ID, l.Status)
	}
}

// adviceIn reads a note's value as a lesson: a text, or the fields of a new lesson.
func (s *Service) adviceIn(ctx context.Context, p *db.Project, value []byte) (*model.Lesson, error) {
	var n wire.NewPattern
	if json.Unmarshal(value, &n.Description) != nil && json.Unmarshal(value, &n) != nil {
		return nil, model.Errorf(model.ErrInvalid, "its value must be a text, or an object with the text description or the lists actions and avoid")
	}
	if len(n.Description) > maxNoteDescription || max(len(n.Actions), len(n.Avoid)) > maxNoteActions || max(len(n.AgentTypes), len(n.TaskTypes)) > maxNoteScope {
		return nil, model.Errorf(model.ErrInvalid, "a lesson has at most %d bytes of description, %d actions and %d types", maxNoteDescription, maxNoteActions, maxNoteScope)
	}

	if err := s.Lessons.Spellings.RespellScope(ctx, p, n); err != nil {
		return nil, err
	}
	return lesson.Draft(n)
}

// Memories lists the notes that an agent may read.
func (s *Service) Memories(ctx context.Context, p *db.Project, w db.Window, q wire.MemoryQuery) (wire.Page[wire.Memory], error) {
	if !q.ByMeaning || strings.TrimSpace(q.Text) == "" {
		return listNotes(ctx, p, w, q)
	}

	if err := s.embedNotes(ctx, p, notesPerSearch); err != nil {
		return wire.Page[wire.Memory]{}, err
	}
	vector, err := s.Embedder.One(ctx, model.Shorten(q.Text, maxNoteText))
	if err != nil {
		return wire.Page[wire.Memory]{}, err
	}
	return db.Whole(findNearNotes(ctx, p, w.Limit, q, s.Embedder.Name(), vector, leastNoteSimilarity))
}

func (s *Service) embedNotes(ctx context.Context, p *db.Project, limit int) error {
	notes, err := unembeddedNotes(ctx, p, s.Embedder.Name(), limit)
	if err != nil || len(notes) == 0 {
		return err
	}

	var texts []string
	for _, note := range notes {
		texts = append(texts, textOfNote(note))
	}

	vectors, err := s.Embedder.Embed(ctx, texts)
	if err != nil {
		return fmt.Errorf("embed the notes: %w", err)
	}
	return saveNoteVectors(ctx, p, notes, s.Embedder.Name(), func(note Note) []float32 { return vectors[textOfNote(note)] })
}

// textOfNote gives a note's words without the syntax of JSON.
func textOfNote(note Note) string {
	value := gjson.ParseBytes(note.Value).String()
	words := strings.FieldsFunc(note.Key+" "+model.Shorten(value, maxNoteText), func(r rune) bool { return strings.ContainsRune(`{}[]"_/ `, r) })
	return cmp.Or(strings.Join(words, " "), note.Key)
}

// Tables says how export, forget, reset and the sweep treat this package's rows.
var Tables = table.Set{
	{Name: "memories", Forgotten: table.HasText},
}
