package transcript

import "time"

// Origin is where a conversation came from, as far as its own log says.
type Origin struct {
	Conversation string
	// Parent is the conversation that started or was forked into this one, if the log names it.
	Parent string
	// Opening identifies the first prompt. A fork that does not name its parent still repeats that.
	Opening string
	// Began is when the log was started.
	Began time.Time
}

// Lineage holds the parent of each conversation that has one.
type Lineage map[string]string

// NewLineage relates conversations to each other. Of those with one opening, the earliest is the parent of the others.
func NewLineage(origins []Origin) Lineage {
	earliest := map[string]Origin{}
	for _, origin := range origins {
		first, known := earliest[origin.Opening]
		if origin.Opening != "" && (!known || origin.precedes(first)) {
			earliest[origin.Opening] = origin
		}
	}

	lineage := Lineage{}
	for _, origin := range origins {
		parent := origin.Parent
		if parent == "" {
			parent = earliest[origin.Opening].Conversation
		}
		if origin.Conversation != "" && parent != "" && parent != origin.Conversation {
			lineage[origin.Conversation] = parent
		}
	}

	return lineage
}

func (o Origin) precedes(other Origin) bool {
	if o.Began.Equal(other.Began) {
		return o.Conversation < other.Conversation
	}
	return o.Began.Before(other.Began)
}

// Root returns the conversation that a family began with, and how many generations lie between.
func (l Lineage) Root(conversation string) (root string, generations int) {
	root = conversation
	// The bound ends a circle, which only damaged logs can make.
	for l[root] != "" && generations < len(l) {
		root = l[root]
		generations++
	}
	return root, generations
}
