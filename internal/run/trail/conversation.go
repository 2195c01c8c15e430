package trail

import (
	"cmp"
	"slices"
	"strings"

	"github.com/nightlearn/nightlearn/internal/model"
)

// Conversation is the deeds of one task in the order that they were done, with those of its subagents in their places.
type Conversation struct {
	Task  string
	Deeds []Placed
	// Trails are its runs, oldest first.
	Trails []*Trail
}

// Placed is a deed with its run. Its file is relative to the repository.
type Placed struct {
	Deed
	Run *Trail
}

// Conversations joins trails by their tasks, and returns the latest first.
func Conversations(trails []*Trail) []Conversation {
	var conversations []Conversation
	for task, own := range model.GroupBy(trails, func(t *Trail) string { return t.Task }) {
		slices.SortStableFunc(own, func(a, b *Trail) int { return a.Began.Compare(b.Began) })

		c := Conversation{Task: task, Trails: own}
		children, isChild := nest(own)
		for _, t := range own {
			if isChild[t] {
				continue
			}

			c.add(t, children)
			end := Deed{Kind: Finish, Step: t.Steps}
			if t.Interrupted {
				end.Kind = Interruption
			}
			c.Deeds = append(c.Deeds, Placed{end, t})
		}
		conversations = append(conversations, c)
	}

	slices.SortFunc(conversations, func(a, b Conversation) int {
		return cmp.Or(b.Trails[0].Began.Compare(a.Trails[0].Began), cmp.Compare(a.Task, b.Task))
	})
	return conversations
}

// nest finds the runs of subagents. Such a run begins during a run of another context of the same task.
func nest(oldestFirst []*Trail) (children map[*Trail][]*Trail, isChild map[*Trail]bool) {
	children, isChild = map[*Trail][]*Trail{}, map[*Trail]bool{}
	var open []*Trail
	for _, t := range oldestFirst {
		open = slices.DeleteFunc(open, func(earlier *Trail) bool { return earlier.Ended.Before(t.Began) })
		if at := slices.IndexFunc(open, func(earlier *Trail) bool { return earlier.Conversation != t.Conversation }); at >= 0 {
			children[open[at]] = append(children[open[at]], t)
			isChild[t] = true
		} else {
			open = append(open, t)
		}
	}
	return children, isChild
}

// add puts each subagent's deeds after the call that started it. Steps have no times, so the two are matched by their order.
func (c *Conversation) add(t *Trail, children map[*Trail][]*Trail) {
	waiting := children[t]
	delegations := len(model.Filter(t.Deeds, func(deed Deed) bool { return deed.Kind == Delegation }))

	for _, deed := range Within(c.rootOf(t), t.Deeds) {
		if deed.Kind != Delegation {
			c.Deeds = append(c.Deeds, Placed{deed, t})
			continue
		}

		// The last call takes all the runs that are left.
		delegations--
		for len(waiting) > 0 {
			c.add(waiting[0], nil)
			if waiting = waiting[1:]; delegations > 0 {
				break
			}
		}
	}

	for _, child := range waiting {
		c.add(child, nil)
	}
}

// rootOf returns the top of a run's repository. If that was not recorded, it is the outermost of the conversation's folders around the run's.
func (c *Conversation) rootOf(t *Trail) string {
	if t.Root != "" {
		return t.Root
	}

	root := t.Dir
	for _, other := range c.Trails {
		if other.Dir != "" && strings.HasPrefix(root, other.Dir+"/") {
			root = other.Dir
		}
	}
	return root
}
