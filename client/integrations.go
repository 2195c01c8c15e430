package client

import (
	"context"
	"errors"
	"io"
)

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
