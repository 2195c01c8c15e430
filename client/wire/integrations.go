package wire

// ImportedPattern is another tool's advice. It is served only once runs support it or a person approves it.
type ImportedPattern struct {
	NewPattern
	// SourceID is its id in that tool.
	SourceID string `json:"sourceId" maxLength:"512"`
}
