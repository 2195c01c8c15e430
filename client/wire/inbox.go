package wire

// Inbox is what waits for a person.
type Inbox struct {
	// Total counts all that waits, of which Items has at most 50 of each kind.
	Total int         `json:"total"`
	Items []InboxItem `json:"items"`
	// Dismissed are the items that a person has set aside.
	Dismissed []InboxItem `json:"dismissed"`
}

// InboxItem has exactly one of its optional fields.
type InboxItem struct {
	ID string `json:"id"`
	// Pattern is held. It leaves when it is approved or retired, and cannot be dismissed.
	Pattern *Pattern `json:"pattern,omitempty"`
	// NearMiss leaves when a lesson answers it. If it is dismissed, it comes back once it has come up in twice as many tasks.
	NearMiss *NearMiss `json:"nearMiss,omitempty"`
	// Branch waits for review. The server cannot see it merged, so it leaves only when it is dismissed.
	Branch *Branch `json:"branch,omitempty"`
}
