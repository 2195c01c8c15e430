package memory

import (
	"context"
	"encoding/json"

	"github.com/jackc/pgx/v5"
	"github.com/pgvector/pgvector-go"

	"github.com/nightlearn/nightlearn/client/wire"
	"github.com/nightlearn/nightlearn/internal/db"
)

const (
	memoryFields = `'agentId', agent_id, 'key', key, 'value', value, 'namespace', namespace, 'updatedAt', updated_at,
		'persist', pattern_id <> '', 'patternId', pattern_id`
	// These two take the agent as $3, the namespace as $4 and the text as $5.
	memoryReadable = `project = $1 AND (namespace = 'shared' OR agent_id = $3) AND $4 IN ('', namespace)`
	memoryHasText  = `strpos(lower(key || ' ' || value::text), lower($5)) > 0`
)

// saveNote stores a note. Its value is JSON text.
func saveNote(ctx context.Context, p *db.Project, m wire.Memory, value []byte) (stored wire.Memory, err error) {
	err = p.Row(ctx, "save the note", `
		WITH project AS (`+db.EnsureProject+`)
		INSERT INTO memories (project, namespace, agent_id, key, value, pattern_id) VALUES ($1, $2, $3, $4, $5, $6)
		ON CONFLICT (project, namespace, agent_id, key) DO UPDATE
		SET value = excluded.value, pattern_id = excluded.pattern_id, seq = excluded.seq, updated_at = now(), embedder = '', embedding = NULL
		RETURNING json_build_object(`+memoryFields+`)`, m.Namespace, m.AgentID, m.Key, value, m.PatternID).Scan(&stored)
	return stored, err
}

// hasLessonFor reports whether the note that is stored in a note's place stands for a lesson.
func hasLessonFor(ctx context.Context, p *db.Project, m wire.Memory) (has bool, err error) {
	err = p.Row(ctx, "look for the note's lesson", `SELECT EXISTS (SELECT FROM memories WHERE project = $1 AND namespace = $2 AND agent_id = $3 AND key = $4 AND pattern_id <> '')`,
		m.Namespace, m.AgentID, m.Key).Scan(&has)
	return has, err
}

// listNotes lists the notes that an agent may read.
func listNotes(ctx context.Context, p *db.Project, w db.Window, q wire.MemoryQuery) (wire.Page[wire.Memory], error) {
	return db.Page[wire.Memory](ctx, p, "read the notes", w, `SELECT seq, json_build_object(`+memoryFields+`) FROM memories WHERE `+memoryReadable+` AND `+memoryHasText,
		q.AgentID, q.Namespace, q.Text)
}

// findNearNotes returns the notes that have the query's text, and then those that are at least so similar to its meaning.
func findNearNotes(ctx context.Context, p *db.Project, limit int, q wire.MemoryQuery, embedder string, vector []float32, least float64) ([]wire.Memory, error) {
	return db.Collect(ctx, p, "search the notes", pgx.RowTo[wire.Memory], `
		SELECT json_build_object(`+memoryFields+`, 'similarity', round(similarity::numeric, 3)) FROM (
			SELECT *, `+memoryHasText+` AS has_text, CASE WHEN embedder = $6 THEN -(embedding <#> $7) END AS similarity
			FROM memories WHERE `+memoryReadable+`) m
		WHERE has_text OR similarity >= $8
		ORDER BY has_text DESC, similarity DESC NULLS LAST, seq DESC LIMIT $2`,
		limit, q.AgentID, q.Namespace, q.Text, embedder, pgvector.NewVector(vector), least)
}

// Note is one version of a note, which the next store under its key ends.
type Note struct {
	Seq   int64
	Key   string
	Value json.RawMessage
}

// unembeddedNotes returns the newest notes that have no vector from this embedder.
func unembeddedNotes(ctx context.Context, p *db.Project, embedder string, limit int) ([]Note, error) {
	return db.Collect(ctx, p, "read unembedded notes", pgx.RowToStructByPos[Note], `
		SELECT seq, key, value FROM memories WHERE project = $1 AND embedder <> $2 ORDER BY seq DESC LIMIT $3`, embedder, limit)
}

// saveNoteVectors gives notes their vectors, unless they have been replaced meanwhile.
func saveNoteVectors(ctx context.Context, p *db.Project, notes []Note, embedder string, vectorOf func(Note) []float32) error {
	for _, note := range notes {
		// One statement for each holds one row's lock at a time, so that two searches cannot deadlock.
		err := p.Exec(ctx, "save note vectors", `UPDATE memories SET embedder = $4, embedding = $5 WHERE project = $1 AND key = $2 AND seq = $3`,
			note.Key, note.Seq, embedder, pgvector.NewVector(vectorOf(note)))
		if err != nil {
			return err
		}
	}
	return nil
}
