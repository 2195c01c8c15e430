package client

import (
	"context"
	"errors"
	"io"
	"iter"
	"time"
)

// Memory is an agent's own note. Nothing is learned from it.
type Memory struct {
	AgentID string `json:"agentId" minLength:"1" maxLength:"256"`
	Key     string `json:"key" minLength:"1" maxLength:"512"`
	Value   any    `json:"value"`
	// Namespace "shared" lets the project's other agents read it.
	Namespace string    `json:"namespace,omitempty" enum:"private,shared"`
	UpdatedAt time.Time `json:"updatedAt,omitzero" required:"false"`
}

// MemoryQuery selects among an agent's private notes and everyone's shared ones.
type MemoryQuery struct {
	AgentID string `json:"agentId"`
	// Text must be a part of the key or the value.
	Text      string `json:"text,omitempty"`
	Namespace string `json:"namespace,omitempty"`
}

// Remember stores a note, in place of the agent's earlier one under that key and namespace.
func (c *Client) Remember(ctx context.Context, m Memory) (Memory, error) {
	return call[Memory](ctx, c, post("memories", m).safe())
}

// Memories lists notes, newest first.
func (c *Client) Memories(ctx context.Context, q MemoryQuery) iter.Seq2[Memory, error] {
	return list[Memory](ctx, c, "memories", "agentId", q.AgentID, "text", q.Text, "namespace", q.Namespace)
}

// ImportedPattern is another tool's advice. It is served only once runs support it or a person approves it.
type ImportedPattern struct {
	NewPattern
	// SourceID is its id in that tool.
	SourceID string `json:"sourceId" maxLength:"512"`
}

// ImportPatterns adds candidates.
func (c *Client) ImportPatterns(ctx context.Context, patterns []ImportedPattern) (Receipt, error) {
	return call[Receipt](ctx, c, post("imported-patterns", patterns).safe())
}

// ImportTraces sends one OTLP/JSON document. The receipt counts runs, of which a trace is one.
func (c *Client) ImportTraces(ctx context.Context, document []byte) (Receipt, error) {
	return call[Receipt](ctx, c, post("traces", document).safe())
}

// Snapshot returns the served patterns in the binary form that the hook reads while the server is away.
func (c *Client) Snapshot(ctx context.Context) ([]byte, error) {
	body, err := c.send(ctx, get("snapshot", nil), nil)
	if err != nil {
		return nil, err
	}
	snapshot, err := io.ReadAll(body)
	return snapshot, errors.Join(err, body.Close())
}
