package transcript

import "strings"

// Each line of Claude Code names the line before it. A user who rewinds goes on from an earlier line, and the lines
// that they left stay in the log. Parallel results, hooks and compactions branch too, but only within a turn,
// so the tree that matters is that of the turns: one was rewound when a later turn follows the same turn as it does.

// claudeTree is the tree of the main thread's turns.
type claudeTree struct {
	// turnOf holds the turn that each line is a part of, which is nil for a line before the first.
	turnOf map[string]*Turn
	// next holds the latest turn that follows each. Under nil is the conversation's first.
	next map[*Turn]*Turn
	// isLinked is set once a line has named its parent, since a log without links has no branches.
	isLinked bool
}

// place notes the turn that a line is a part of, once the line has been read. Before is the turn that was open until then.
func (tree *claudeTree) place(line *claudeLine, before, open *Turn) {
	if _, isRepeated := tree.turnOf[line.uuid]; isRepeated || line.uuid == "" || line.isSidechain {
		return
	}

	turn, hasParent := tree.turnOf[line.parent]
	beginsTurn := open != before && open != nil && !open.isPlaced

	switch {
	case beginsTurn:
		open.isPlaced = true
		open.FollowsUnseen = line.parent != "" && !hasParent

		startsOver := line.parent == "" && tree.isLinked && before != nil && before.Context.ConversationID == line.session
		if !hasParent && !startsOver {
			turn = before
		}
		tree.follow(turn, open)
		turn = open
	case line.kind == "assistant", !hasParent:
		turn = open
	}

	tree.turnOf[strings.Clone(line.uuid)] = turn
	tree.isLinked = tree.isLinked || hasParent
}

// follow makes a turn the one after an earlier turn, and marks those that had followed it until now.
func (tree *claudeTree) follow(earlier, turn *Turn) {
	for left := tree.next[earlier]; left != nil && !left.Context.Rewound; left = tree.next[left] {
		left.rewind()
	}
	tree.next[earlier] = turn
}
