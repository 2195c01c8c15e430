package claudecode

import (
	"strings"

	"github.com/nightlearn/nightlearn/internal/ingest/transcript"
)

// Each line of Claude Code names the line before it. A user who rewinds goes on from an earlier line, and the lines
// that they left stay in the log. Parallel results, hooks and compactions branch too, but only within a turn,
// so the tree that matters is that of the turns: a turn was rewound if the last one does not descend from it.

// claudeTree is the tree of the main thread's turns.
type claudeTree struct {
	// turnOf holds the turn that each line is a part of, which is nil for a line before the first.
	turnOf map[string]*transcript.Turn
	// earlier holds the turn that each one goes on from, which is nil at the start of the conversation.
	earlier map[*transcript.Turn]*transcript.Turn
	inOrder []*transcript.Turn
	// isLinked is set once a line has named its parent, since a log without links has no branches.
	isLinked bool
}

// place notes the turn that a line is a part of, once the line has been read. Before is the turn that was open until then.
func (tree *claudeTree) place(line *claudeLine, before, open *transcript.Turn) {
	if _, isRepeated := tree.turnOf[line.uuid]; isRepeated || line.uuid == "" || line.isSidechain {
		return
	}

	turn, hasParent := tree.turnOf[line.parent]
	_, isPlaced := tree.earlier[open]

	switch {
	case open != before && open != nil && !isPlaced:
		open.FollowsUnseen = line.parent != "" && !hasParent

		startsOver := line.parent == "" && tree.isLinked && before != nil && before.Context.ConversationID == line.session
		if !hasParent && !startsOver {
			turn = before
		}
		tree.earlier[open] = turn
		tree.inOrder = append(tree.inOrder, open)
		turn = open
	case line.kind == "assistant", !hasParent:
		turn = open
	}

	tree.turnOf[strings.Clone(line.uuid)] = turn
	tree.isLinked = tree.isLinked || hasParent
}

// markRewound marks the turns that the conversation has left behind.
// Only a turn that the agent answered moves the conversation, since a command such as /context may branch off anywhere.
func (tree *claudeTree) markRewound() {
	last := len(tree.inOrder) - 1
	for last >= 0 && (!tree.inOrder[last].Answered || tree.inOrder[last].Discarded) {
		last--
	}
	if last < 0 {
		return
	}

	stands := map[*transcript.Turn]bool{}
	for turn := tree.inOrder[last]; turn != nil; turn = tree.earlier[turn] {
		stands[turn] = true
	}

	for _, turn := range tree.inOrder[:last] {
		if !stands[turn] {
			turn.Rewind()
		}
	}
}
