package store

import (
	"context"

	"github.com/jackc/pgx/v5"
	"github.com/pgvector/pgvector-go"

	"github.com/nightlearn/nightlearn/client/wire"
	"github.com/nightlearn/nightlearn/internal/model"
)

// Graph returns the concept graph, in a fixed order.
func (p *Project) Graph(ctx context.Context) ([]model.Concept, []model.Edge, error) {
	concepts, err := collect(ctx, p, pgx.RowToStructByPos[model.Concept], `
		SELECT id, type, content, activation FROM concepts WHERE project = $1 ORDER BY id COLLATE "C"`)
	if err != nil {
		return nil, nil, err
	}
	edges, err := collect(ctx, p, pgx.RowToStructByPos[model.Edge], `
		SELECT source, target, type, weight, evidence, signal, variance FROM concept_edges WHERE project = $1`)
	return concepts, edges, err
}

// ConceptVectors returns, by concept id, the vectors that this embedder made.
func (p *Project) ConceptVectors(ctx context.Context, embedder string) (map[string][]float32, error) {
	return p.vectors(ctx, `SELECT id, embedding FROM concepts WHERE project = $1 AND embedder = $2`, embedder)
}

// SaveConcepts adds concepts, or gives known ones new vectors, which are keyed by content.
func (p *Project) SaveConcepts(ctx context.Context, concepts []model.Concept, embedder string, vectors map[string][]float32) error {
	return execEach(ctx, p, `
		INSERT INTO concepts (project, id, type, content, embedder, embedding) VALUES ($1, $2, $3, $4, $5, $6)
		ON CONFLICT (project, id) DO UPDATE SET embedder = excluded.embedder, embedding = excluded.embedding`,
		concepts, func(c model.Concept) []any {
			return []any{c.ID, c.Type, c.Content, embedder, pgvector.NewVector(vectors[c.Content])}
		})
}

// DeleteConcepts removes concepts with their edges.
func (p *Project) DeleteConcepts(ctx context.Context, ids []string) error {
	return p.exec(ctx, `DELETE FROM concepts WHERE project = $1 AND id = ANY($2)`, ids)
}

// SaveActivations records where a dream left each concept.
func (p *Project) SaveActivations(ctx context.Context, concepts []model.Concept) error {
	return p.exec(ctx, `
		UPDATE concepts c SET activation = a.level FROM unnest($2::text[], $3::float8[]) AS a(id, level)
		WHERE c.project = $1 AND c.id = a.id AND c.activation <> a.level`,
		column(concepts, func(c model.Concept) string { return c.ID }), column(concepts, func(c model.Concept) float64 { return c.Activation }))
}

// SaveEdges writes the edges that changed, and deletes those that were pruned.
func (p *Project) SaveEdges(ctx context.Context, changed, pruned []model.Edge) error {
	err := execEach(ctx, p, `DELETE FROM concept_edges WHERE project = $1 AND source = $2 AND target = $3 AND type = $4`,
		pruned, func(e model.Edge) []any { return []any{e.Source, e.Target, e.Type} })
	if err != nil {
		return err
	}

	return execEach(ctx, p, `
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
func (p *Project) Neighbourhood(ctx context.Context, name string) (wire.Neighbourhood, error) {
	return one[wire.Neighbourhood](ctx, p, "concept", `
		SELECT json_build_object('concept', `+conceptJSON("c")+`, 'neighbours', (
			SELECT coalesce(json_agg(json_build_object('concept', `+conceptJSON("n")+`, 'edge', e.type, 'weight', weight, 'evidence', evidence)
				ORDER BY weight DESC, n.id), '[]')
			FROM concept_edges e JOIN concepts n ON n.project = $1 AND n.id = CASE WHEN source = c.id THEN target ELSE source END
			WHERE e.project = $1 AND c.id IN (source, target)))
		FROM concepts c WHERE project = $1 AND (id = $2 OR strpos(lower(content), lower($2)) > 0)
		ORDER BY id = $2 DESC, length(content), id LIMIT 1`, name)
}
