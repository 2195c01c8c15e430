package wire

import "time"

// Conversation is a coding agent's conversation, or any other task that asked for advice under one id.
type Conversation struct {
	ID        string    `json:"id"`
	AgentType string    `json:"agentType"`
	Began     time.Time `json:"began"`
	// Told and Withheld count patterns.
	Told     int `json:"told"`
	Withheld int `json:"withheld"`
}

// ConversationAdvice says what the agent was told in a conversation, what was kept from it, and what it made of that.
type ConversationAdvice struct {
	ID        string `json:"id"`
	AgentType string `json:"agentType,omitempty"`
	// Task is the first prompt, and Turns counts those that are stored so far.
	Task  string `json:"task,omitempty"`
	Turns int    `json:"turns"`
	// Control is set if the conversation was drawn to get no learned advice at all.
	Control bool `json:"control,omitempty"`
	// Items has each pattern once. Its steps are counted over the turns from the one in which it came up.
	Items []Told `json:"items"`
}
