package wire

// SharedLesson is one line of a repository's lessons file: the advice, when it is told, and the evidence. It names no run.
type SharedLesson struct {
	Description string `json:"description" minLength:"1" maxLength:"2000"`
	SharedClaim
	Kind       string   `json:"kind"`
	Actions    []string `json:"actions,omitempty" maxItems:"10"`
	Avoid      []string `json:"avoid,omitempty" maxItems:"10"`
	AgentTypes []string `json:"agentTypes,omitempty" maxItems:"100"`
	TaskTypes  []string `json:"taskTypes,omitempty" maxItems:"100"`
	Checks     []Check  `json:"checks,omitempty" maxItems:"10"`
	// When holds the conditions as Nightlearn wrote them.
	When map[string]any `json:"when,omitempty"`
	// Subject lets a project that finds the same lesson know it again.
	Subject string `json:"subject,omitempty" maxLength:"2000"`
	ID      string `json:"id" minLength:"1" maxLength:"64"`
}

// SharedClaim is what a file says of a lesson's evidence. It is someone else's word, and counts for nothing in a trial.
type SharedClaim struct {
	Status Status `json:"status" enum:"trial,proven"`
	// Tasks counts those that the lesson was learned from.
	Tasks int `json:"tasks,omitempty" minimum:"0"`
	// Trial is the comparison that proved it.
	Trial *Estimate `json:"trial,omitempty"`
}

// SharedLessons is the content of a lessons file.
type SharedLessons struct {
	Items []SharedLesson `json:"items" maxItems:"500"`
}

// SharedLoaded says what became of a file's lessons.
type SharedLoaded struct {
	OnTrial int `json:"onTrial"`
	Held    int `json:"held"`
	// Known counts those that the project has already, or has ruled out.
	Known int `json:"known"`
	// Withdrawn counts those that came from the file earlier, and are no longer in it.
	Withdrawn int `json:"withdrawn"`
	// Unaccepted are the file's lessons that a person has yet to accept, without the dangerous ones, which are approved one by one.
	Unaccepted []Pattern `json:"unaccepted,omitempty"`
}
