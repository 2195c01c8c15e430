package wire

import "strings"

// ForgetRequest names one thing to forget: a text in any case, a run, or every run of a task.
type ForgetRequest struct {
	Text string `json:"text,omitempty" maxLength:"4096"`
	Run  string `json:"run,omitempty" maxLength:"256"`
	Task string `json:"task,omitempty" maxLength:"256"`
	// Without Confirm nothing is deleted, and the reply says what would be.
	Confirm bool `json:"confirm,omitempty"`
}

// Trimmed drops the spaces that come along when a text or an id is copied.
func (r ForgetRequest) Trimmed() ForgetRequest {
	r.Text = strings.TrimSpace(r.Text)
	r.Run = strings.TrimSpace(r.Run)
	r.Task = strings.TrimSpace(r.Task)
	return r
}

// Forgotten says what was deleted, or would be.
type Forgotten struct {
	Deleted  bool     `json:"deleted"`
	Runs     []string `json:"runs"`
	Patterns []string `json:"patterns"`
	// Rows counts by table.
	Rows map[string]int `json:"rows"`
	// Remains lists the places that the server cannot reach.
	Remains []string `json:"remains"`
}
