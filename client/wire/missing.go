package wire

// RunRef names a run, and optionally one content that was sent for it.
type RunRef struct {
	ID   string `json:"id"`
	Hash string `json:"hash,omitempty" doc:"The first 32 hex digits of the SHA-256 of the record, with sorted keys and no spacing."`
}

// MissingRequest asks which runs a project does not hold.
type MissingRequest struct {
	Runs []RunRef `json:"runs"`
}
