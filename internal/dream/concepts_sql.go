package dream

import (
	"context"

	"github.com/jackc/pgx/v5"
	"github.com/pgvector/pgvector-go"

	"github.com/nightlearn/nightlearn/client/wire"
	"github.com/nightlearn/nightlearn/internal/db"
	"github.com/nightlearn/nightlearn/internal/model"
)

// LoadGraph returns the concept graph, in a fixed order.
func LoadGraph(ctx context.Context, p *db.Project) ([]model.Concept, []model.Edge, error) {
	concepts, err := db.Collect(ctx, p, "read graph", pgx.RowToStructByPos[model.Concept], `
		SELECT id, type, content, activation FROM concepts WHERE project = $1 ORDER BY id COLLATE "C"`)
	if err != nil {
		return nil, nil, err
	}
	edges, err := db.Collect(ctx, p, "read graph", pgx.RowToStructByPos[model.Edge], `
		SELECT source, target, type, weight, evidence, signal, variance FROM concept_edges WHERE project = $1`)
	return concepts, edges, err
}

// conceptVectors returns, by concept id, the vectors that this embedder made.
func conceptVectors(ctx context.Context, p *db.Project, embedder string) (map[string][]float32, error) {
	return p.Vectors(ctx, "read concept vectors", `SELECT id, embedding FROM concepts WHERE project = $1 AND embedder = $2`, embedder)
}

// saveConcepts adds concepts, or gives known ones new vectors, which are keyed by content.
func saveConcepts(ctx context.Context, p *db.Project, concepts []model.Concept, embedder string, vectors map[string][]float32) error {
	return db.ExecEach(ctx, p, "save concepts", `
		INSERT INTO concepts (project, id, type, content, embedder, embedding) VALUES ($1, $2, $3, $4, $5, $6)
		ON CONFLICT (project, id) DO UPDATE SET embedder = excluded.embedder, embedding = excluded.embedding`,
		concepts, func(c model.Concept) []any {
			return []any{c.ID, c.Type, c.Content, embedder, pgvector.NewVector(vectors[c.Content])}
		})
}

// deleteConcepts removes concepts with their edges.
func deleteConcepts(ctx context.Context, p *db.Project, ids []string) error {
	return p.Exec(ctx, "delete concepts", `DELETE FROM concepts WHERE project = $1 AND id = ANY($2)`, ids)
}

// saveActivations records where a dream left each concept.
func saveActivations(ctx context.Context, p *db.Project, concepts []model.Concept) error {
	return p.Exec(ctx, "save activations", `
		UPDATE concepts c SET activation = a.level FROM unnest($2::text[], $3::float8[]) AS a(id, level)
		WHERE c.project = $1 AND c.id = a.id AND c.activation <> a.level`,
		db.Column(concepts, func(c model.Concept) string { return c.ID }), db.Column(concepts, func(c model.Concept) float64 { return c.Activation }))
}

// saveEdges writes the edges that changed, and deletes those that were pruned.
func saveEdges(ctx context.Context, p *db.Project, changed, pruned []model.Edge) error {
	err := db.ExecEach(ctx, p, "save edges", `DELETE FROM concept_edges WHERE project = $1 AND source = $2 AND target = $3 AND type = $4`,
		pruned, func(e model.Edge) []any { return []any{e.Source, e.Target, e.Type} })
	if err != nil {
		return err
	}

	return db.ExecEach(ctx, p, "save edges", `
		INSERT INTO concept_edges VALUES ($1, $2, $3, $4, $5, $6, $7, $8) ON CONFLICT (project, source, target, type) DO UPDATE
		SET weight = excluded.weight, evidence = excluded.evidence, signal = excluded.signal, variance = excluded.variance`,
		changed, func(e model.Edge) []any {
			return []any{e.Source, e.Target, e.Type, e.Weight, e.Evidence, e.Signal, e.Variance}
		})
}

func conceptJSON(alias string) string {
	return `json_build_object('id', ` + alias + `.id, 'type', ` + alias + `.type, 'content', ` + alias + `.content, 'activationLevel', ` + alias + `.activation)`
}

// Neighbourhood finds a concept by its id, else by its content or a part of it, and returns it with its neighbours.
func Neighbourhood(ctx context.Context, p *db.Project, name string) (wire.Neighbourhood, error) {
	return db.One[wire.Neighbourhood](ctx, p, "concept", `
		SELECT json_build_object('concept', `+conceptJSON("c")+`, 'neighbours', (
			SELECT coalesce(json_agg(json_build_object('concept', `+conceptJSON("n")+`, 'edge', e.type, 'weight', weight, 'evidence', evidence)
				ORDER BY weight DESC, n.id), '[]')
			FROM concept_edges e JOIN concepts n ON n.project = $1 AND n.id = CASE WHEN source = c.id THEN target ELSE source END
			WHERE e.project = $1 AND c.id IN (source, target)))
		FROM concepts c WHERE project = $1 AND (id = $2 OR strpos(lower(content), lower($2)) > 0)
		ORDER BY id = $2 DESC, length(content), id LIMIT 1`, name)
}
